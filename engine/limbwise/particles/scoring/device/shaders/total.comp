// Each energy is the sum over a run of instances: a sample's views, or a body's parts in all views.
#include "batch.glsl"

layout(std430, binding = 0) restrict readonly buffer Covered { int covered[]; };
layout(std430, binding = 5) restrict readonly buffer Probed { float probed[]; };
layout(std430, binding = 6) restrict writeonly buffer Energies { float energies[]; };

void main() {
    int score = int(gl_GlobalInvocationID.x), run = samples > 0 ? views : PARTS * views;
    int first = (samples > 0 ? first_sample() : 0) + score * run;
    if (first >= instance_count()) return;
    // Which of a body's parts takes a shared pixel is chance. Whole numbers make the sum the same every time.
    int pixels = 0;
    float probes = 0.0;
    for (int index = first; index < first + run; index++) {
        pixels += covered[index];
        probes += probed[index];
    }
    energies[score] = (float(pixels) + probes) * ENERGY_PER_COUNT;
}
