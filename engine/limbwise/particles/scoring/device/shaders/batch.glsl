// What every compute shader knows of a batch. Instance i is piece i / views in view i % views.
layout(local_size_x = GROUP_SIZE) in;

layout(std140, binding = 0) uniform Batch {
    int views;
    int bodies;  // whole ones, whose pieces come first
    int samples;  // 0 where the bodies themselves are scored
    bool alone;
};

// Each end has x, y, depth and radius in pixels, as in outlines.py.
struct Capsule {
    vec4 a, b;
};

struct Instance {
    Capsule one, other;  // the same twice, but for the torso
    ivec4 tag;  // its index, its layer of the cover, its bits there, and its part
};

layout(std430, binding = 3) restrict buffer Instances { Instance instances[]; };

const int TORSO = 0;

int first_capsule(int part) { return part == TORSO ? 0 : part + 1; }
int part_of(int capsule) { return max(capsule - 1, TORSO); }
int first_sample() { return bodies * PARTS * views; }
int instance_count() { return first_sample() + samples * views; }

Capsule capsule_of(int body, int capsule, int view) {
    int index = (body * PARTS + part_of(capsule)) * views + view;
    if (capsule == 1) return instances[index].other;
    return instances[index].one;
}
