// For each part that may be sampled: the cost of each standing probe, or 0 if it is hidden without that part.
#include "batch.glsl"
#include "probes.glsl"

layout(std430, binding = 4) restrict writeonly buffer Standing { float standing[]; };

void main() {
    int index = int(gl_GlobalInvocationID.x), view = int(gl_GlobalInvocationID.y);
    if (index >= PARTS * CAPSULES) return;
    int sampled_part = index / CAPSULES, capsule = index % CAPSULES, part = part_of(capsule);
    Capsule owner = capsule_of(0, capsule, view), sibling = capsule_of(0, capsule == 0 ? 1 : 0, view);
    uint seen = laid(owner, sibling, part) & ~hidden_by_body(owner, part, sampled_part, 0, view);
    for (int probe = 0; probe < PROBES; probe++) {
        float cost = (seen >> probe & 1u) != 0u ? probe_cost(owner, capsule, probe, view) : 0.0;
        standing[standing_at(view, sampled_part, capsule) + probe] = cost;
    }
}
