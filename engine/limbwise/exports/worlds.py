"""The result's world in the axes that other programs expect. Only turns and shifts: nothing is mirrored."""

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body.skeleton import LEFT_HIP, RIGHT_HIP
from limbwise.result import Result

_HEADING_S = 1.0  # about one stride, over which the hips' swing cancels


def y_up(result: Result) -> Array:
    """[frame, joint, 3] after the shortest turn that puts Y up, with the floor at y = 0."""
    turn, _ = Rotation.align_vectors([0, 1, 0], result.up)
    return result.xyz_m @ turn.as_matrix().T - (0, result.floor_m, 0)


def opensim_axes(result: Result) -> Array:
    """[frame, joint, 3] with Y up, and X forward and Z right of the person as they set out."""
    xyz_m = y_up(result)
    right_m = xyz_m[:, RIGHT_HIP] - xyz_m[:, LEFT_HIP]
    known = np.isfinite(right_m).all(1)
    x, _, z = right_m[known & (result.time_s <= result.time_s[known.argmax()] + _HEADING_S)].sum(0)
    return xyz_m @ Rotation.from_euler("y", -np.arctan2(x, z)).as_matrix().T
