// Mark a whole body's pixels in the cover. The first fragment to set a bit takes the pixel's cost.
layout(r32i, binding = 0) restrict coherent uniform iimage2DArray cover;
layout(std430, binding = 0) restrict coherent buffer Covered { int covered[]; };

flat in ivec3 tag;  // instance, layer, bit

void main() {
    int word = imageAtomicOr(cover, ivec3(gl_FragCoord.xy, tag.y), tag.z);
    if ((word & tag.z) == 0) atomicAdd(covered[tag.x], word >> BODIES_PER_LAYER);
}
