"""The result's world in the axes that other programs expect. Only turns and shifts: nothing is mirrored."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body.skeleton import LEFT_HIP, RIGHT_HIP
from limbwise.result import Result

_HEADING_S = 1.0  # about one stride, over which the hips' swing cancels


class Transform(NamedTuple):
    rotation: Array
    shift_m: Array

    def apply(self, xyz_m: Array) -> Array:
        return xyz_m @ self.rotation.T + self.shift_m


def y_up(result: Result) -> Transform:
    """The shortest turn that puts Y up, with the floor at y = 0."""
    turn, _ = Rotation.align_vectors([0, 1, 0], result.up)
    return Transform(turn.as_matrix(), np.array([0, -result.floor_m, 0]))


def opensim_axes(result: Result) -> Transform:
    """Y up, and X forward and Z right of the person as they set out."""
    upright, right_m = y_up(result), result.xyz_m[:, RIGHT_HIP] - result.xyz_m[:, LEFT_HIP]
    known = np.isfinite(right_m).all(1)
    x, _, z = upright.rotation @ right_m[known & (result.time_s <= result.time_s[known.argmax()] + _HEADING_S)].sum(0)
    return Transform(Rotation.from_euler("y", -np.arctan2(x, z)).as_matrix() @ upright.rotation, upright.shift_m)
