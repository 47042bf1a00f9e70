// Move each vertex of the ring to the point of the part that lies farthest in its direction.
// That makes a convex polygon, whose triangles cover each pixel once, so instances need no tiles of their own.
layout(location = 0) in vec2 ring;  // x is along the part
layout(location = 1) in vec4 ends[4];
layout(location = 5) in ivec4 instance_tag;

flat out ivec3 tag;

void main() {
    vec2 axis = ends[1].xy + ends[3].xy - ends[0].xy - ends[2].xy;
    float span = length(axis);
    axis = span > 1e-3 ? axis / span : vec2(1, 0);
    // Lean with the taper, so that one edge of the ring lies along each straight side.
    float taper = clamp(2.0 * (ends[0].w - ends[1].w) / max(span, 1e-3), -0.3, 0.3);
    vec2 direction = normalize((ring.x + taper) * axis + ring.y * vec2(-axis.y, axis.x));
    vec2 corner = ends[0].xy + SWELL * ends[0].w * direction;
    for (int end = 1; end < 4; end++) {
        vec2 rival = ends[end].xy + SWELL * ends[end].w * direction;
        if (dot(rival - corner, direction) > 0.0) corner = rival;
    }
    gl_Position = vec4((corner + 0.5) * (2.0 / float(WINDOW_PX)) - 1.0, 0, 1);  // GL puts pixel centres at halves.
    tag = instance_tag.xyz;
}
