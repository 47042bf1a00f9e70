"""The range of each joint, as cones.

A cone holds an axis of a segment within some angle of an axis of its parent. Leaving it costs
weight * (cos(limit) - cos(angle))^2. The whole-clip fit and the samplers share these.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.model import mirrors
from limbwise.body.skeleton import without_side
from limbwise.geometry.rotations import unit

Axis = tuple[float, float, float]
LEFT, UP, DOWN, FORWARD = (1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1)


class Cone(NamedTuple):
    """On the body's left side."""

    parent_axis: Axis
    own_axis: Axis
    limit_deg: float
    weight: float = 60


JOINT_LIMITS = {
    "trunk": [Cone((0, 0.94, 0.34), UP, 60), Cone(LEFT, LEFT, 60)],
    "neck": [Cone(UP, UP, 45)],
    "head": [Cone(UP, UP, 65), Cone(FORWARD, FORWARD, 85)],
    "clavicle": [Cone((1, 0.15, 0), LEFT, 25)],
    "upper_arm": [Cone((0.7, -0.05, 0.7), DOWN, 115), Cone((0.5, 0.3, 0.6), (1, 0, 1), 120)],
    "forearm": [Cone((0, -0.26, 0.97), DOWN, 80), Cone(LEFT, LEFT, 35, 15)],
    "hand": [Cone(DOWN, DOWN, 80), Cone(FORWARD, FORWARD, 110)],
    "thigh": [Cone((0.3, -0.65, 0.7), DOWN, 88), Cone(LEFT, LEFT, 65)],
    "shin": [Cone((0, -0.26, -0.97), DOWN, 81, 180), Cone(LEFT, LEFT, 10, 120)],
    "foot": [Cone(FORWARD, FORWARD, 50), Cone(LEFT, LEFT, 30)],
}


class Cones(NamedTuple):
    owner: Array  # [cone]
    parent_axis: Array  # [cone, 3]
    own_axis: Array  # [cone, 3]
    min_cosine: Array  # [cone]
    weight: Array  # [cone]

    @classmethod
    def of(cls, names: tuple[str, ...], table: Mapping[str, Sequence[Cone]]) -> "Cones":
        """For the segments or parts with these names, on both sides."""
        rows = [(owner, *cone) for owner, name in enumerate(names) for cone in table.get(without_side(name), ())]
        owner, parent_axis, own_axis, limit_deg, weight = (np.array(column) for column in zip(*rows, strict=True))
        sided = (mirrors(names)[owner] * unit(axis) for axis in (parent_axis, own_axis))
        return cls(owner, *(column.astype(np.float32) for column in (*sided, np.cos(np.radians(limit_deg)), weight)))

    def residuals(self, local: Array) -> Array:
        """[..., cone], whose squares are the costs, from each owner's rotation on its parent [..., owner, 3, 3]."""
        cosine = np.einsum("ci,...cij,cj->...c", self.parent_axis, local[..., self.owner, :, :], self.own_axis)
        return np.sqrt(self.weight) * np.maximum(self.min_cosine - cosine, 0)
