"""The points at which a part reads edges and colours. The egl scorer lays the same ones in probes.glsl."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import CAPSULE_PARTS
from limbwise.compiled import HALF, HUGE, ONE, TINY, TWO, ZERO, Real, clamp, inlined, kernel
from limbwise.particles.scoring.scorer import STATIONS, CostMaps
from limbwise.silhouettes.framing import WINDOW_PX
from limbwise.silhouettes.outlines import SIDE_PX, hides, outline

PROBES = 3 * STATIONS
"""On one capsule: along the axis, then along each outline."""
FLESH_STEPS = 3 * STATIONS
X, Y, DEPTH, COST = range(4)
_TAN_22 = np.float32(np.tan(np.pi / 8))
_PLANE = np.float32(WINDOW_PX * WINDOW_PX)


@inlined
def _direction(dx: Real, dy: Real) -> Real:
    """Which multiple of 45 degrees a line is nearest to."""
    diagonal = ONE if dx * dy > ZERO else TWO + ONE
    return ZERO if abs(dy) < _TAN_22 * abs(dx) else TWO if abs(dx) < _TAN_22 * abs(dy) else diagonal


@kernel
def lay_probes(outlines: Array, first_capsule: int, maps: CostMaps) -> Array:
    """[4, probe, n]: x, y, depth and cost of each probe on a part [capsule, 8, n].

    A probe stands for its share of the outline's length or of the capsule's area, so a part that is
    seen end-on earns little.
    """
    count = outlines.shape[2]
    probes = np.empty((4, len(outlines) * PROBES, count), np.float32)
    pixels = np.empty(count, np.int32)
    edges, clusters = maps.edges.ravel(), maps.clusters.ravel()
    for capsule in range(len(outlines)):
        for index in range(PROBES):
            station, probe = index % STATIONS, capsule * PROBES + index
            side = ZERO if index < STATIONS else ONE if index < 2 * STATIONS else -ONE
            x, y, depth, cost = probes[X, probe], probes[Y, probe], probes[DEPTH, probe], probes[COST, probe]
            _place(outlines[capsule], np.float32((station + 0.5) / STATIONS), side, x, y, depth, cost, pixels)
            if index < STATIONS:
                colours = maps.colours[first_capsule + capsule, station]
                for n in range(count):
                    cost[n] *= colours[clusters[np.uint32(pixels[n])]]
                continue
            for n in range(count):
                cost[n] *= np.float32(edges[np.uint32(pixels[n])])
            if len(outlines) == 2:  # Where the torso's capsules overlap there is no outline.
                sibling = outlines[1 - capsule]
                for n in range(count):
                    cost[n] = ZERO if hides(outline(sibling, n), x[n], y[n], HUGE) else cost[n]
    return probes


@inlined
def _place(
    outlines: Array, along: Real, side: Real, x: Array, y: Array, depth: Array, weight: Array, pixels: Array
) -> None:
    on_outline = abs(side)
    for n in range(len(x)):
        ax, ay, az, ar, bx, by, bz, br = outline(outlines, n)
        dx, dy, radius = bx - ax, by - ay, ar + along * (br - ar)
        length = np.sqrt(dx * dx + dy * dy + TINY)
        reach = side * radius / length
        x[n], y[n] = ax + along * dx - reach * dy, ay + along * dy + reach * dx
        depth[n] = az + along * (bz - az) - (ONE - on_outline) * radius
        share = on_outline * length + (ONE - on_outline) * TWO * radius * (length + radius)
        weight[n] = share * np.float32(1 / STATIONS)
        column, row = (
            clamp(np.floor(x[n] + HALF), ZERO, SIDE_PX - ONE),
            clamp(np.floor(y[n] + HALF), ZERO, SIDE_PX - ONE),
        )
        pixels[n] = np.int32(on_outline * _direction(dx, dy) * _PLANE + row * SIDE_PX + column)


@kernel
def seen_flesh(body_outlines: Array) -> tuple[Array, Array]:
    """A grid of points [capsule, step, across, 2] well inside each capsule, and which of them can be seen."""
    points = np.empty((len(body_outlines), FLESH_STEPS, 5, 2), np.float32)
    seen = np.empty(points.shape[:3], np.bool_)
    for capsule in range(len(body_outlines)):
        ax, ay, az, ar, bx, by, bz, br = outline(body_outlines[capsule], 0)
        length = np.hypot(bx - ax, by - ay) + TINY
        for step in range(FLESH_STEPS):
            along = (step + 0.5) / FLESH_STEPS
            radius = ar + along * (br - ar)
            for across in range(5):
                reach = (across - 2) / 4 * radius / length
                x, y = ax + along * (bx - ax) - reach * (by - ay), ay + along * (by - ay) + reach * (bx - ax)
                clear = 0 <= x < WINDOW_PX - 1 and 0 <= y < WINDOW_PX - 1
                for other in range(len(body_outlines)):
                    if CAPSULE_PARTS[other] != CAPSULE_PARTS[capsule]:
                        clear &= not hides(outline(body_outlines[other], 0), x, y, az + along * (bz - az) - radius)
                points[capsule, step, across], seen[capsule, step, across] = (x, y), clear
    return points, seen
