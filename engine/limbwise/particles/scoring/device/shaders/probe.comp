// Each scored instance's visible probes; for a sample, less the standing ones that it hides.
#include "batch.glsl"
#include "probes.glsl"

layout(std430, binding = 4) restrict readonly buffer Standing { float standing[]; };
layout(std430, binding = 5) restrict writeonly buffer Probed { float probed[]; };

float own_cost(Capsule owner, Capsule sibling, int capsule, int body, int view) {
    int part = part_of(capsule);
    uint seen = laid(owner, sibling, part);
    if (!alone) seen &= ~hidden_by_body(owner, part, part, body, view);
    float cost = 0.0;
    for (int probe = 0; probe < PROBES; probe++) {
        if ((seen >> probe & 1u) != 0u) cost += probe_cost(owner, capsule, probe, view);
    }
    return cost;
}

float cost_hidden_by(Instance hider, int view) {
    int part = hider.tag.w;
    float cost = 0.0;
    for (int capsule = 0; capsule < CAPSULES; capsule++) {
        if (part_of(capsule) == part) continue;
        Capsule owner = capsule_of(0, capsule, view);
        uint mask = hidden(owner, hider.one, 0.0);
        if (part == TORSO) mask |= hidden(owner, hider.other, 0.0);
        for (; mask != 0u; mask &= mask - 1u) cost += standing[standing_at(view, part, capsule) + findLSB(mask)];
    }
    return cost;
}

void main() {
    int index = int(gl_GlobalInvocationID.x) + (samples > 0 ? first_sample() : 0);
    if (index >= instance_count()) return;
    Instance instance = instances[index];
    int part = instance.tag.w, view = index % views, body = samples > 0 ? 0 : index / views / PARTS;
    float cost = 0.0;
    for (int capsule = first_capsule(part); capsule <= part + 1; capsule++) {
        Capsule owner = capsule == 1 ? instance.other : instance.one;
        Capsule sibling = capsule == 1 ? instance.one : instance.other;
        cost += own_cost(owner, sibling, capsule, body, view);
    }
    if (samples > 0 && !alone) cost -= cost_hidden_by(instance, view);
    probed[index] = cost;
}
