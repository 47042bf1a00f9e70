// A sample takes the cost of each of its pixels that no other part covers.
layout(binding = 2) uniform isampler2DArray cover;
layout(std430, binding = 0) restrict coherent buffer Covered { int covered[]; };

flat in ivec3 tag;  // instance, layer, the other parts' bits

void main() {
    int word = texelFetch(cover, ivec3(gl_FragCoord.xy, tag.y), 0).r;
    if ((word & tag.z) == 0) atomicAdd(covered[tag.x], word >> BODIES_PER_LAYER);
}
