"""The incremental scorer.

While one part is sampled the others stand still. So their cover and their visible probes are found
once, and a sample costs only its own rows and probes: the exact change in the whole image's energy.
"""

import platform
from collections.abc import Sequence

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import CAPSULE_PARTS, Shape
from limbwise.compiled import ZERO, kernel
from limbwise.geometry.camera import Camera
from limbwise.particles.scoring.probes import COST, DEPTH, X, Y, lay_probes
from limbwise.particles.scoring.scorer import ENERGY_PER_COUNT, CostMaps
from limbwise.silhouettes.framing import WINDOW_PX
from limbwise.silhouettes.outlines import (
    CAPSULES,
    NO_PART,
    Box,
    box,
    box_around,
    capsules_of,
    cover,
    first_pixel,
    hides,
    lens_of,
    outline,
    overlap,
    part_spans,
    project,
    project_body,
    span_buffer,
)


class CpuScorer:
    device = platform.machine()

    def set_views(self, views: Sequence[tuple[Camera, CostMaps]], shape: Shape) -> None:
        self._first, *self._others = [(shape.capsules_m, lens_of(camera, shape), *maps) for camera, maps in views]

    def batches(self, parts: Sequence[int]) -> list[list[int]]:
        """A call costs little, so each part may see the newest estimate of all the others."""
        return [[part] for part in parts]

    def score_parts(
        self, body: Array, parts: Sequence[int], samples: Sequence[Array], alone: bool = False
    ) -> Sequence[Array]:
        return [self._score(body, part, states, alone) for part, states in zip(parts, samples, strict=True)]

    def _score(self, body: Array, part: int, samples: Array, alone: bool) -> Array:
        energy = _score_part(body, part, samples, alone, *self._first)
        for view in self._others:
            energy += _score_part(body, part, samples, alone, *view)
        return energy

    def score_bodies(self, bodies: Array) -> Array:
        return np.sum([_score_bodies(bodies, *view) for view in (self._first, *self._others)], 0)


@kernel
def _score_part(
    body: Array, part: int, samples: Array, alone: bool, capsules_m: Array, lens: Array,
    silhouette: Array, edges: Array, clusters: Array, colours: Array,
) -> Array:  # fmt: skip
    maps = CostMaps(silhouette, edges, clusters, colours)
    first, last = capsules_of(part)
    sampled = np.empty((last - first, 8, samples.shape[1]), np.float32)
    for capsule in range(first, last):
        project(samples, capsules_m[capsule], lens, sampled[capsule - first])
    reach = box_around(sampled)
    others = project_body(body, capsules_m, lens)
    covered = np.zeros((WINDOW_PX, WINDOW_PX), np.bool_)
    own_probes = lay_probes(sampled, first, maps)
    if not alone:
        cover(others, part, covered)
        _drop_hidden(own_probes, reach, others, part, part)
    energy = _newly_covered(sampled, reach, silhouette, covered)
    for probe in range(own_probes.shape[1]):
        costs = own_probes[COST, probe]
        for n in range(len(energy)):
            energy[n] += costs[n]
    for other in range(0 if alone else CAPSULES - 1):
        first, last = capsules_of(other)
        bounds = box_around(others[first:last])
        if other != part and overlap(reach, bounds):
            probes = lay_probes(others[first:last], first, maps)
            _drop_hidden(probes, bounds, others, other, part)
            _subtract_hidden(probes, sampled, reach, energy)
    return energy * np.float32(ENERGY_PER_COUNT)


@kernel
def _newly_covered(sampled: Array, reach: Box, silhouette: Array, covered: Array) -> Array:
    """[sample]: the cost of the pixels that each sample covers and no other part does, by row prefix sums."""
    left, top = int(first_pixel(reach[0])), int(first_pixel(reach[1]))
    width, height = int(first_pixel(reach[2])) - left, int(first_pixel(reach[3])) - top
    sums = np.empty((height, width + 1), np.int16)
    for row in range(height):
        costs, taken, total = silhouette[top + row, left:], covered[top + row, left:], 0
        sums[row, 0] = 0
        for column in range(width):
            total += 0 if taken[column] else costs[column]
            sums[row, column + 1] = total
    energy = np.empty(sampled.shape[2], np.float32)
    starts, stops = span_buffer(), span_buffer()
    flat = sums.ravel()
    for n in range(len(energy)):
        first_row, rows = part_spans(sampled, n, starts, stops)
        total = 0
        for row in range(rows):
            origin = (first_row - top + row) * (width + 1)
            stop = min(max(stops[row] - left, 0), width)
            start = min(max(starts[row] - left, 0), stop)
            total += flat[np.uint32(origin + stop)] - flat[np.uint32(origin + start)]
        energy[n] = total
    return energy


@kernel
def _drop_hidden(probes: Array, bounds: Box, body_outlines: Array, owner: int, absent: int) -> None:
    """Zero the cost of the probes that the body hides, their owner and one absent part aside."""
    x, y, depth, cost = probes[X].ravel(), probes[Y].ravel(), probes[DEPTH].ravel(), probes[COST].ravel()
    for capsule in range(CAPSULES):
        shape = outline(body_outlines[capsule], 0)
        if CAPSULE_PARTS[capsule] != owner and CAPSULE_PARTS[capsule] != absent and overlap(bounds, box(shape)):
            for n in range(len(x)):
                cost[n] = ZERO if hides(shape, x[n], y[n], depth[n]) else cost[n]


@kernel
def _subtract_hidden(probes: Array, sampled: Array, reach: Box, energy: Array) -> None:
    """Take from each sample's energy the probes [4, probe, 1] of a standing part that it hides."""
    one, other = sampled[0], sampled[len(sampled) - 1]
    for probe in range(probes.shape[1]):
        x, y, depth, cost = probes[X, probe, 0], probes[Y, probe, 0], probes[DEPTH, probe, 0], probes[COST, probe, 0]
        if cost == ZERO or not overlap(reach, (x, y, x, y)):
            continue
        if len(sampled) == 1:
            for n in range(len(energy)):
                energy[n] -= cost if hides(outline(one, n), x, y, depth) else ZERO
        else:
            for n in range(len(energy)):
                energy[n] -= (
                    cost if hides(outline(one, n), x, y, depth) | hides(outline(other, n), x, y, depth) else ZERO
                )


@kernel
def _score_bodies(
    bodies: Array, capsules_m: Array, lens: Array,
    silhouette: Array, edges: Array, clusters: Array, colours: Array,
) -> Array:  # fmt: skip
    maps = CostMaps(silhouette, edges, clusters, colours)
    energy = np.zeros(len(bodies), np.float32)
    covered = np.zeros((WINDOW_PX, WINDOW_PX), np.bool_)
    for n in range(len(bodies)):
        outlines = project_body(bodies[n], capsules_m, lens)
        cover(outlines, NO_PART, covered)
        _, top, _, bottom = box_around(outlines)
        total = np.int32(0)
        for row in range(int(first_pixel(top)), int(first_pixel(bottom))):
            costs, taken = silhouette[row], covered[row]
            for column in range(WINDOW_PX):
                total += costs[column] * taken[column]
                taken[column] = False
        energy[n] = total
        for part in range(CAPSULES - 1):
            first, last = capsules_of(part)
            probes = lay_probes(outlines[first:last], first, maps)
            _drop_hidden(probes, box_around(outlines[first:last]), outlines, part, part)
            energy[n] += probes[COST].sum()
    return energy * np.float32(ENERGY_PER_COUNT)
