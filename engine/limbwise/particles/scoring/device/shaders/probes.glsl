// The probes of probes.py. A set of one capsule's probes is a mask, with a bit for each.
//
// What hides a probe is tested on the capsules, at the probe's exact place. A depth buffer would round it to a
// pixel, and one probe on the torso stands for hundreds of those.
#include "evidence.glsl"

const uint ALL_PROBES = (1u << PROBES) - 1u, ON_AXIS = (1u << STATIONS) - 1u;
const float TAN_22 = 0.41421356;

float length_of(Capsule capsule) {
    vec2 axis = capsule.b.xy - capsule.a.xy;
    return sqrt(dot(axis, axis) + 1e-9);
}

vec2 across(Capsule capsule) {
    return vec2(capsule.a.y - capsule.b.y, capsule.b.x - capsule.a.x) / length_of(capsule);
}

vec4 station_on(Capsule capsule, int station) {
    return capsule.a + (float(station) + 0.5) / float(STATIONS) * (capsule.b - capsule.a);
}

bool hides(Capsule capsule, vec2 point, float depth) {
    vec4 axis = capsule.b - capsule.a;
    float along = clamp(dot(point - capsule.a.xy, axis.xy) * (1.0 / (dot(axis.xy, axis.xy) + 0.5)), 0.0, 1.0);
    vec4 nearest = capsule.a + along * axis;
    vec3 off = vec3(point - nearest.xy, max(nearest.z - depth, 0.0));
    return dot(off, off) < nearest.w * nearest.w;
}

// The probes of `owner` that lie inside `hider` or behind it, if they were `farther` away.
uint hidden(Capsule owner, Capsule hider, float farther) {
    uint mask = 0u;
    vec2 normal = across(owner);
    for (int station = 0; station < STATIONS; station++) {
        vec4 centre = station_on(owner, station) + vec4(0, 0, farther, 0);
        mask |= uint(hides(hider, centre.xy, centre.z - centre.w)) << station;
        mask |= uint(hides(hider, centre.xy + centre.w * normal, centre.z)) << (station + STATIONS);
        mask |= uint(hides(hider, centre.xy - centre.w * normal, centre.z)) << (station + 2 * STATIONS);
    }
    return mask;
}

// Where the torso's capsules overlap there is no outline.
uint laid(Capsule owner, Capsule sibling, int part) {
    return part == TORSO ? ON_AXIS | ALL_PROBES & ~hidden(owner, sibling, 1e9) : ALL_PROBES;
}

// The probes of a capsule of `part` that a body hides, without that part and one `absent` other.
uint hidden_by_body(Capsule owner, int part, int absent, int body, int view) {
    uint mask = 0u;
    for (int capsule = 0; capsule < CAPSULES; capsule++) {
        if (part_of(capsule) != part && part_of(capsule) != absent) {
            mask |= hidden(owner, capsule_of(body, capsule, view), 0.0);
        }
    }
    return mask;
}

float probe_cost(Capsule owner, int capsule, int probe, int view) {
    int station = probe % STATIONS;
    float side = probe < STATIONS ? 0.0 : probe < 2 * STATIONS ? 1.0 : -1.0;
    vec4 centre = station_on(owner, station);
    vec2 point = centre.xy + side * centre.w * across(owner), axis = owner.b.xy - owner.a.xy;
    ivec2 pixel = ivec2(clamp(floor(point + 0.5), 0.0, float(WINDOW_PX - 1)));
    if (probe < STATIONS) {
        ivec3 entry = ivec3(evidence_at(pixel, view, CLUSTERS), capsule * STATIONS + station, view);
        return texelFetch(colours, entry, 0).r * 2.0 * centre.w * (length_of(owner) + centre.w) / float(STATIONS);
    }
    int diagonal = axis.x * axis.y > 0.0 ? 1 : 3;
    int direction = abs(axis.y) < TAN_22 * abs(axis.x) ? 0 : abs(axis.x) < TAN_22 * abs(axis.y) ? 2 : diagonal;
    return float(evidence_at(pixel, view, EDGES + direction)) * length_of(owner) / float(STATIONS);
}

// Where `stand.comp` keeps the probes of a standing capsule, for the samples of one part.
int standing_at(int view, int sampled_part, int capsule) {
    return ((view * PARTS + sampled_part) * CAPSULES + capsule) * PROBES;
}
