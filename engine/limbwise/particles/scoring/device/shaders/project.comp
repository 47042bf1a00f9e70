// Make an instance of each piece in each view.
#include "batch.glsl"

struct Lens {
    vec4 rows[3];  // of the rotation and the translation
    vec4 scales;  // the focal length, and pixels of depth to the metre
};

struct Piece {
    vec3 position;
    float part;
    vec4 orientation;
};

layout(std430, binding = 0) restrict writeonly buffer Covered { int covered[]; };
layout(std430, binding = 1) restrict readonly buffer Geometry { Capsule capsules_m[CAPSULES]; Lens lenses[]; };
layout(std430, binding = 2) restrict readonly buffer Pieces { Piece pieces[]; };

vec4 projected(vec4 end, Piece piece, Lens lens) {
    vec3 twice = 2.0 * cross(piece.orientation.xyz, end.xyz);
    vec4 point = vec4(piece.position + end.xyz + piece.orientation.w * twice + cross(piece.orientation.xyz, twice), 1);
    vec3 seen = vec3(dot(lens.rows[0], point), dot(lens.rows[1], point), dot(lens.rows[2], point));
    float px_per_m = lens.scales.x / max(seen.z, NEAREST_M);
    return vec4(float(WINDOW_PX - 1) / 2.0 + seen.xy * px_per_m, seen.z * lens.scales.y, end.w * px_per_m);
}

Capsule projected(Capsule capsule, Piece piece, Lens lens) {
    return Capsule(projected(capsule.a, piece, lens), projected(capsule.b, piece, lens));
}

void main() {
    int index = int(gl_GlobalInvocationID.x);
    if (index >= instance_count()) return;
    Piece piece = pieces[index / views];
    int part = int(piece.part), view = index % views, layer = view, bits;
    if (samples == 0) {  // A scored body marks a bit of its own.
        int body = index / views / PARTS;
        layer += body / BODIES_PER_LAYER * views;
        bits = 1 << body % BODIES_PER_LAYER;
    } else if (index < first_sample()) {  // The standing body marks a bit for each part,
        bits = 1 << part;
    } else {  // and a sample looks for those of the others.
        bits = alone ? 0 : (1 << PARTS) - 1 - (1 << part);
    }
    Lens lens = lenses[view];
    Capsule one = projected(capsules_m[first_capsule(part)], piece, lens);
    instances[index] = Instance(one, projected(capsules_m[part + 1], piece, lens), ivec4(index, layer, bits, part));
    covered[index] = 0;
}
