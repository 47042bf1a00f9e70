"""Capsules as a window sees them: their spans of pixels, and what they hide.

An outline is a column of an [8, n] array: x, y, depth and radius of one end, then of the other, all
in pixels. Depth is scaled like x and y at the person's distance, so that distances in all three compare.
"""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import CAPSULE_PARTS, Shape
from limbwise.compiled import HALF, HUGE, ONE, TINY, ZERO, Real, add, clamp, dot, inlined, kernel, placed, vector
from limbwise.geometry.camera import Camera
from limbwise.silhouettes.framing import PERSON_PX, WINDOW_PX

CAPSULES = len(CAPSULE_PARTS)
CENTRE_PX = np.float32((WINDOW_PX - 1) / 2)
SIDE_PX = np.float32(WINDOW_PX)
NO_PART = -1
_SPAN_PADDING = 16
NEAREST_M = np.float32(0.1)

Outline = tuple[Real, Real, Real, Real, Real, Real, Real, Real]
Box = tuple[Real, Real, Real, Real]  # left, top, right, bottom


def lens_of(camera: Camera, shape: Shape) -> Array:
    """[5, 3]: the rows of the camera's rotation, its translation, then its focal length and the scale of depth."""
    scales = camera.focal_px, PERSON_PX / shape.height_m, 0
    return np.vstack([camera.rotation, camera.translation_m, scales]).astype(np.float32)


@kernel
def project(states: Array, capsule_m: Array, lens: Array, outlines: Array) -> None:
    """Fill `outlines` [8, n] with one capsule [end, 4] in each of the states [7, n]."""
    right, down, forward, shift = vector(lens[0]), vector(lens[1]), vector(lens[2]), vector(lens[3])
    focal, depth_px_per_m = lens[4, 0], lens[4, 1]
    for end in range(2):
        local, radius_m = vector(capsule_m[end]), capsule_m[end, 3]
        x, y, depth, radius = outlines[4 * end], outlines[4 * end + 1], outlines[4 * end + 2], outlines[4 * end + 3]
        for n in range(states.shape[1]):
            point = placed(states, n, local)
            seen = add((dot(right, point), dot(down, point), dot(forward, point)), shift)
            px_per_m = focal / max(seen[2], NEAREST_M)
            x[n], y[n] = CENTRE_PX + seen[0] * px_per_m, CENTRE_PX + seen[1] * px_per_m
            depth[n], radius[n] = seen[2] * depth_px_per_m, radius_m * px_per_m


@kernel
def project_body(body: Array, capsules_m: Array, lens: Array) -> Array:
    """[capsule, 8, 1] outlines of a body [7, part]."""
    outlines, state = np.empty((CAPSULES, 8, 1), np.float32), np.empty((7, 1), np.float32)
    for capsule in range(CAPSULES):
        for row in range(7):
            state[row, 0] = body[row, CAPSULE_PARTS[capsule]]
        project(state, capsules_m[capsule], lens, outlines[capsule])
    return outlines


@inlined
def outline(outlines: Array, n: int) -> Outline:
    return (
        outlines[0, n], outlines[1, n], outlines[2, n], outlines[3, n],
        outlines[4, n], outlines[5, n], outlines[6, n], outlines[7, n],
    )  # fmt: skip


@inlined
def box(capsule: Outline) -> Box:
    ax, ay, _, ar, bx, by, _, br = capsule
    return min(ax - ar, bx - br), min(ay - ar, by - br), max(ax + ar, bx + br), max(ay + ar, by + br)


@kernel
def box_around(outlines: Array) -> Box:
    """Of all of [capsule, 8, n]."""
    left, top, right, bottom = HUGE, HUGE, -HUGE, -HUGE
    for capsule in range(len(outlines)):
        for n in range(outlines.shape[2]):
            one = box(outline(outlines[capsule], n))
            left, top, right, bottom = min(left, one[0]), min(top, one[1]), max(right, one[2]), max(bottom, one[3])
    return left, top, right, bottom


@inlined
def overlap(a: Box, b: Box) -> bool:
    return bool(a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3])


@inlined
def first_pixel(coordinate: Real) -> Real:
    """The first pixel centre at or after a coordinate, within the window."""
    return clamp(np.ceil(coordinate), ZERO, SIDE_PX)


@inlined
def hides(capsule: Outline, x: Real, y: Real, depth: Real) -> bool:
    """Whether a point lies inside the capsule or behind it."""
    ax, ay, az, ar, bx, by, bz, br = capsule
    dx, dy = bx - ax, by - ay
    along = clamp(((x - ax) * dx + (y - ay) * dy) * (ONE / (dx * dx + dy * dy + HALF)), ZERO, ONE)
    off_x, off_y = x - ax - along * dx, y - ay - along * dy
    ahead, radius = max(az + along * (bz - az) - depth, ZERO), ar + along * (br - ar)
    return bool(off_x * off_x + off_y * off_y + ahead * ahead < radius * radius)


@inlined
def flank(capsule: Outline, side: Real) -> tuple[Real, Real, Real, Real]:
    """The straight side of a capsule on its left (-1) or right (1): top x, top y, bottom y, and x per y."""
    ax, ay, _, ar, bx, by, _, br = capsule
    dx, dy = bx - ax, by - ay
    length2 = dx * dx + dy * dy + TINY
    taper, tangent = ar - br, np.sqrt(max(length2 - (ar - br) * (ar - br), ZERO))
    across = side * tangent if dy >= ZERO else -side * tangent
    normal_x, normal_y = (dx * taper + dy * across) / length2, (dy * taper - dx * across) / length2
    x0, y0, x1, y1 = ax + ar * normal_x, ay + ar * normal_y, bx + br * normal_x, by + br * normal_y
    slope = (x1 - x0) / (y1 - y0) if abs(y1 - y0) > TINY else ZERO
    bottom = max(y0, y1) if tangent > ZERO else -HUGE  # one end lies within the other
    return (x0 if y0 < y1 else x1), min(y0, y1), bottom, slope


@inlined
def span(capsule: Outline, left_flank: Box, right_flank: Box, y: Real) -> tuple[Real, Real]:
    """Where a row enters and leaves the capsule; it enters after it leaves where it misses."""
    ax, ay, _, ar, bx, by, _, br = capsule
    a2, b2 = ar * ar - (y - ay) * (y - ay), br * br - (y - by) * (y - by)
    half_a = np.sqrt(max(a2, ZERO)) if a2 > ZERO else -HUGE
    half_b = np.sqrt(max(b2, ZERO)) if b2 > ZERO else -HUGE
    left, right = min(ax - half_a, bx - half_b), max(ax + half_a, bx + half_b)
    x, top, bottom, slope = left_flank
    left = min(left, x + (y - top) * slope if (y >= top) & (y <= bottom) else HUGE)
    x, top, bottom, slope = right_flank
    return left, max(right, x + (y - top) * slope if (y >= top) & (y <= bottom) else -HUGE)


@kernel
def part_spans(outlines: Array, n: int, starts: Array, stops: Array) -> tuple[int, int]:
    """Write the pixel spans of one part, [capsule, 8, n], from index 0. Returns its first row and how many it has.

    The torso's two capsules overlap, so one span a row holds both.
    """
    one, other = outline(outlines[0], n), outline(outlines[len(outlines) - 1], n)
    top = first_pixel(min(box(one)[1], box(other)[1]))
    rows = int(first_pixel(max(box(one)[3], box(other)[3])) - top)
    # Whole vectors of rows spare the compiler's slow loop over a remainder.
    padded = (rows + _SPAN_PADDING - 1) // _SPAN_PADDING * _SPAN_PADDING
    for capsule in range(len(outlines)):
        shape = outline(outlines[capsule], n)
        left_flank, right_flank = flank(shape, -ONE), flank(shape, ONE)
        for row in range(padded):
            left, right = span(shape, left_flank, right_flank, top + np.float32(np.int32(row)))
            start, stop = np.int32(first_pixel(left)), np.int32(first_pixel(right))
            starts[row] = min(start, starts[row]) if capsule else start
            stops[row] = max(stop, stops[row]) if capsule else stop
    return int(top), rows


@inlined
def span_buffer() -> Array:
    return np.empty(WINDOW_PX + _SPAN_PADDING, np.int32)


@inlined
def capsules_of(part: int) -> tuple[int, int]:
    """The part's first capsule, and the one after its last."""
    return (0 if part == 0 else part + 1), part + 2


@kernel
def cover(body_outlines: Array, without: int, covered: Array) -> None:
    """Mark in `covered` [row, column] the pixels of every part but `without`."""
    starts, stops = span_buffer(), span_buffer()
    for part in range(CAPSULES - 1):
        if part != without:
            first, last = capsules_of(part)
            top, rows = part_spans(body_outlines[first:last], 0, starts, stops)
            for row in range(rows):
                for column in range(np.uint32(starts[row]), np.uint32(stops[row])):
                    covered[top + row, column] = True


def outlines_of(body: Array, shape: Shape, camera: Camera) -> Array:
    """[capsule, 8, 1] in a window."""
    return project_body(body, shape.capsules_m, lens_of(camera, shape))


def silhouette_of(body: Array, shape: Shape, camera: Camera) -> Array:
    """[row, column]: the pixels of a window that a body covers."""
    covered = np.zeros((WINDOW_PX, WINDOW_PX), bool)
    cover(outlines_of(body, shape, camera), NO_PART, covered)
    return covered
