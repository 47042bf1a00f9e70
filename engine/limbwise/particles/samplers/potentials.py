"""What holds the parts together as a body, whatever the image shows. Each returns energy: -log of a potential."""

from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import CAPSULE_PARTS, JOINT_PARTS, PART_KINDS, PART_ORIGINS, PART_PARENTS, Shape
from limbwise.compiled import (
    HALF,
    ONE,
    TINY,
    ZERO,
    Real,
    Vector,
    add,
    clamp,
    dot,
    inlined,
    kernel,
    orientation,
    placed,
    position,
    rotate,
    scale,
    subtract,
    vector,
)
from limbwise.particles.joint_preferences import CONES

# The gap at a part's origin that costs 1 at full stiffness, in body heights. Shoulders ride on the collar bones.
_GAPS_BY_KIND = np.array([1, 0.005, 0.009, 0.004, 0.005, 0.004, 0.004])
_PENETRATION_HEIGHTS = 0.02  # the depth that costs 1
_FLESH_GIVE = np.float32(0.75)  # share of two radii by which axes must stay apart
_CONE_PARTS, _PARENT_AXES, _PART_AXES, _MIN_COSINES, _CONE_WEIGHTS = CONES

JOINT, POINT, CAMERA, ACROSS, ALONG, CEILING = 0, 1, 4, 7, 8, 9


def anchors(
    camera_m: Array, points_m: Array, across_m: Array | float, along_m: Array | float, ceiling: Array | float
) -> Array:
    """[anchor, 10]: robust springs from the joints to `points_m` [joint, 3], but for those that are NaN.

    A residual of `across_m` from the camera's ray through the point, or of `along_m` along it, costs about 1.
    However far the joint is, each costs less than `ceiling`.
    """
    count = len(points_m)
    columns = [np.broadcast_to(value, count) for value in (np.power(across_m, -2.0), np.power(along_m, -2.0), ceiling)]
    table = np.column_stack([np.arange(count), points_m, np.tile(camera_m, (count, 1)), *columns]).astype(np.float32)
    return table[np.isfinite(table).all(1) & (table[:, CEILING] > 0)]


class Potentials(NamedTuple):
    offsets_m: Array  # [joint, 3]
    capsules_m: Array  # [capsule, end, 4]
    gaps_m: Array  # [part]; the torso has no joint, and its place holds the depth of penetration that costs 1
    anchors: Array

    @classmethod
    def of(cls, shape: Shape, *anchor_sets: Array) -> "Potentials":
        gaps = np.append(_PENETRATION_HEIGHTS, _GAPS_BY_KIND[PART_KINDS[1:]])
        anchor_table = np.concatenate([np.empty((0, CEILING + 1), np.float32), *anchor_sets])
        return cls(shape.offsets_m, shape.capsules_m, (gaps * shape.height_m).astype(np.float32), anchor_table)


@kernel
def part_energy(
    body: Array, part: int, samples: Array, stiffness: float, linked: bool,
    offsets_m: Array, capsules_m: Array, gaps_m: Array, anchor_table: Array,
) -> Array:  # fmt: skip
    """[sample]: every potential that involves one part; without `linked`, only those on that part alone."""
    energy = np.zeros(samples.shape[1], np.float32)
    _add_anchors(part, samples, offsets_m, anchor_table, energy)
    if linked:
        for other in range(len(PART_PARENTS)):
            if adjacent(part, other):
                add_joint(part, samples, other, body, other, np.float32(stiffness), offsets_m, gaps_m, energy)
        _add_penetration(body, part, samples, capsules_m, np.float32(np.sqrt(stiffness) / gaps_m[0] ** 2), energy)
    return energy


@kernel
def body_energy(bodies: Array, offsets_m: Array, capsules_m: Array, gaps_m: Array, anchor_table: Array) -> Array:
    """[body]: all potentials at full stiffness."""
    energy = np.zeros(len(bodies), np.float32)
    for n in range(len(bodies)):
        for part in range(len(PART_PARENTS)):
            state = np.ascontiguousarray(bodies[n, :, part : part + 1])
            # The mean of the two counts each term between two parts once, and each anchor once.
            for linked in (True, False):
                energy[n] += (
                    HALF
                    * part_energy(bodies[n], part, state, 1.0, linked, offsets_m, capsules_m, gaps_m, anchor_table)[0]
                )
    return energy


@inlined
def adjacent(part: int, other: int) -> bool:
    return bool(PART_PARENTS[part] == other or PART_PARENTS[other] == part)


@kernel
def add_joint(
    part: int, samples: Array, neighbour: int, states: Array, column: int, stiffness: Real,
    offsets_m: Array, gaps_m: Array, energy: Array,
) -> None:  # fmt: skip
    """Add the connection and angle potentials between samples and one state of a neighbouring part."""
    is_child = PART_PARENTS[part] == neighbour
    child = part if is_child else neighbour
    socket, origin = vector(offsets_m[PART_ORIGINS[child]]), (ZERO, ZERO, ZERO)
    own_end, other_end = origin if is_child else socket, placed(states, column, socket if is_child else origin)
    weight = stiffness / (gaps_m[child] * gaps_m[child])
    for n in range(len(energy)):
        gap = subtract(placed(samples, n, own_end), other_end)
        energy[n] += weight * dot(gap, gap)
    for cone in range(len(_CONE_PARTS)):
        if _CONE_PARTS[cone] == child:
            own_axis = vector(_PART_AXES[cone] if is_child else _PARENT_AXES[cone])
            other_axis = rotate(
                orientation(states, column), vector(_PARENT_AXES[cone] if is_child else _PART_AXES[cone])
            )
            min_cosine, cone_weight = _MIN_COSINES[cone], _CONE_WEIGHTS[cone]
            for n in range(len(energy)):
                excess = max(min_cosine - dot(rotate(orientation(samples, n), own_axis), other_axis), ZERO)
                energy[n] += cone_weight * excess * excess


@kernel
def _add_penetration(body: Array, part: int, samples: Array, capsules_m: Array, weight: Real, energy: Array) -> None:
    ends = np.empty((6, len(energy)), np.float32)
    for own in range(len(CAPSULE_PARTS)):
        if CAPSULE_PARTS[own] != part:
            continue
        near, far = vector(capsules_m[own, 0]), vector(capsules_m[own, 1])
        for n in range(len(energy)):
            ends[0, n], ends[1, n], ends[2, n] = placed(samples, n, near)
            ends[3, n], ends[4, n], ends[5, n] = rotate(orientation(samples, n), subtract(far, near))
        for capsule in range(len(CAPSULE_PARTS)):
            other = CAPSULE_PARTS[capsule]
            if other == part or adjacent(part, other):
                continue
            start = placed(body, other, vector(capsules_m[capsule, 0]))
            axis = subtract(placed(body, other, vector(capsules_m[capsule, 1])), start)
            radii = (
                capsules_m[own, 0, 3] + capsules_m[own, 1, 3] + capsules_m[capsule, 0, 3] + capsules_m[capsule, 1, 3]
            )
            clearance = _FLESH_GIVE * HALF * radii
            for n in range(len(energy)):
                apart = _segment_distance(position(ends, n), (ends[3, n], ends[4, n], ends[5, n]), start, axis)
                depth = max(clearance - apart, ZERO)
                energy[n] += weight * depth * depth


@inlined
def _segment_distance(start_a: Vector, axis_a: Vector, start_b: Vector, axis_b: Vector) -> Real:
    between = subtract(start_a, start_b)
    aa, bb, ab = dot(axis_a, axis_a), dot(axis_b, axis_b), dot(axis_a, axis_b)
    on_a, on_b = dot(axis_a, between), dot(axis_b, between)
    along_a = clamp((ab * on_b - bb * on_a) / max(aa * bb - ab * ab, TINY), ZERO, ONE)
    along_b = clamp((ab * along_a + on_b) / bb, ZERO, ONE)
    along_a = clamp((ab * along_b - on_a) / aa, ZERO, ONE)
    gap = add(between, subtract(scale(axis_a, along_a), scale(axis_b, along_b)))
    return np.sqrt(dot(gap, gap))


@kernel
def _add_anchors(part: int, samples: Array, offsets_m: Array, anchor_table: Array, energy: Array) -> None:
    for anchor in anchor_table:
        joint = int(anchor[JOINT])
        if JOINT_PARTS[joint] != part and PART_ORIGINS[part] != joint:
            continue
        local = vector(offsets_m[joint]) if JOINT_PARTS[joint] == part else (ZERO, ZERO, ZERO)
        camera = vector(anchor[CAMERA:])
        point = subtract(vector(anchor[POINT:]), camera)
        range_m = np.sqrt(dot(point, point))
        ray, across_weight, along_weight, ceiling = (
            scale(point, ONE / range_m),
            anchor[ACROSS],
            anchor[ALONG],
            anchor[CEILING],
        )
        for n in range(len(energy)):
            at = subtract(placed(samples, n, local), camera)
            along_m = max(dot(at, ray), TINY)
            # Measured at the anchor's range, so that a residual does not shrink by moving toward the camera.
            residual = subtract(scale(at, range_m / along_m), point)
            across, along = across_weight * dot(residual, residual), along_weight * (along_m - range_m) ** 2
            energy[n] += ceiling * (across / (across + ceiling) + along / (along + ceiling))
