"""The range of each joint, as cones.

A cone holds an axis of a part within some angle of an axis of its parent. Leaving it costs
weight * (cos(limit) - cos(angle))^2. Wide cones with a heavy weight are anatomy's limits; those
with no width and a light weight settle what a picture leaves open, such as a limb's twist.
"""

from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import KINDS, PART_KINDS, PARTS

_LEFT, _UP, _DOWN, _FORWARD = (1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1)
_LIMIT, _HABIT = 60.0, 1.0

# The parent's axis, the part's axis, the limit in degrees and the weight, for the body's left side.
_Axis = tuple[float, float, float]
_CONES: dict[str, list[tuple[_Axis, _Axis, float, float]]] = {
    "head": [(_UP, _UP, 45, _LIMIT), (_UP, _UP, 0, 20 * _HABIT), (_FORWARD, _FORWARD, 0, 2 * _HABIT)],
    "upper_arm": [((0.7, -0.2, 0.7), _DOWN, 115, _LIMIT), ((0.5, 0.3, 0.6), (1, 0, 1), 110, _LIMIT)],
    "forearm": [((0, -0.26, 0.97), _DOWN, 78, _LIMIT), (_LEFT, _LEFT, 35, _LIMIT / 4)],
    "thigh": [((0.3, -0.65, 0.7), _DOWN, 85, _LIMIT), (_LEFT, _LEFT, 60, _LIMIT), (_LEFT, _LEFT, 0, 3 * _HABIT)],
    "shin": [((0, -0.26, -0.97), _DOWN, 77, 3 * _LIMIT), (_LEFT, _LEFT, 10, 2 * _LIMIT)],
    "foot": [(_FORWARD, _FORWARD, 50, _LIMIT), (_LEFT, _LEFT, 25, _LIMIT), (_FORWARD, _FORWARD, 0, 5 * _HABIT)],
}


class Cones(NamedTuple):
    part: Array  # [cone]
    parent_axis: Array  # [cone, 3]
    part_axis: Array  # [cone, 3]
    min_cosine: Array  # [cone]
    weight: Array  # [cone]


def _cones() -> Cones:
    rows = [(part, *cone) for part, kind in enumerate(PART_KINDS) for cone in _CONES.get(KINDS[kind], [])]
    part, parent_axis, part_axis, limit_deg, weight = (np.array(column) for column in zip(*rows, strict=True))
    mirror = np.array([(-1 if PARTS[index].startswith("right") else 1, 1, 1) for index in part])
    axes = [mirror * axis / np.linalg.norm(axis, axis=1, keepdims=True) for axis in (parent_axis, part_axis)]
    return Cones(part, *(column.astype(np.float32) for column in (*axes, np.cos(np.radians(limit_deg)), weight)))


CONES = _cones()


def range_residuals(relative: Array) -> Array:
    """[..., cone], whose squares are the cones' costs, from [..., part, 3, 3] turns on the parents."""
    cosine = np.einsum("ci,...cij,cj->...c", CONES.parent_axis, relative[..., CONES.part, :, :], CONES.part_axis)
    return np.sqrt(CONES.weight) * np.maximum(CONES.min_cosine - cosine, 0)


# An easy stance, as rotation vectors of the left side's parts, and how far each axis tends to stray from it (rad).
_STANCE = np.array([(0, 0, 0), (0, 0, 0), (-0.2, 0, 0.2), (-0.7, 0, 0), (-0.25, 0, 0.05), (0.4, 0, 0), (0, 0, 0)])
_SPREAD = np.array(
    [(9, 9, 9), (0.3, 0.3, 0.2), (0.6, 0.6, 0.7), (0.9, 0.1, 0.1), (0.5, 0.25, 0.25), (0.6, 0.1, 0.05), (0.2, 0.1, 0.1)]
)
STANCE = _STANCE[PART_KINDS] * np.array([(1, -1, -1) if name.startswith("right") else (1, 1, 1) for name in PARTS])
SPREAD = _SPREAD[PART_KINDS]
