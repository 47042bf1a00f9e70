// The CostMaps of all views.
layout(binding = 0) uniform isampler2DArray evidence;
layout(binding = 1) uniform sampler2DArray colours;

const int SILHOUETTE = 0, CLUSTERS = 1, EDGES = 2, PLANES = EDGES + EDGE_DIRECTIONS;

int evidence_at(ivec2 pixel, int view, int plane) {
    return texelFetch(evidence, ivec3(pixel, view * PLANES + plane), 0).r;
}
