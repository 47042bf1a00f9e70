// Start each word of the cover with the pixel's cost, above bits that say what covers it: nothing yet.
#include "batch.glsl"
#include "evidence.glsl"

layout(r32i, binding = 0) restrict writeonly uniform iimage2DArray cover;

void main() {
    ivec3 at = ivec3(gl_GlobalInvocationID);
    if (at.x >= WINDOW_PX) return;
    imageStore(cover, at, ivec4(evidence_at(at.xy, at.z % views, SILHOUETTE) << BODIES_PER_LAYER));
}
