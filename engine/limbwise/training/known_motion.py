"""Motion that is known exactly, as a result that can be measured."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.angles import angles_deg
from limbwise.body.bones import AVERAGE_LENGTHS, STATURE, bones_of
from limbwise.body.inverse_kinematics import pose_through
from limbwise.body.pose import Pose
from limbwise.measures.stretch import UP
from limbwise.result import Result, View


def known_result(time_s: Array, pose: Pose, markers_m: Array, height_m: float) -> Result:
    """With Y up. Every joint is seen, and has no error."""
    xyz_m = markers_m[:, : len(sk.RESULT_JOINTS)]
    angles = angles_deg(pose, xyz_m, UP, time_s)
    view = View("cam1", (0, 0), {}, np.full((*xyz_m.shape[:2], 2), np.nan), np.isfinite(xyz_m[..., 0]))
    bounds_deg, run = {name: 0 * track for name, track in angles.items()}, {"options": {"height_m": height_m}}
    return Result(time_s, xyz_m, 0 * xyz_m[..., 0], angles, [view], {}, [], run, angles90_deg=bounds_deg)


def captured_result(time_s: Array, joints_m: Array) -> Result:
    """From the 17 joints of motion capture. Heels, hands and nose stand where the model has them."""
    lengths_m = np.nanmedian(np.linalg.norm(bones_of(joints_m), axis=-1), 0)
    pose, height_m = pose_through(joints_m), float(lengths_m @ STATURE / (AVERAGE_LENGTHS @ STATURE))
    markers_m = pose.markers_m(model.average_sizes_m(height_m))
    markers_m += (joints_m - markers_m[:, : len(sk.JOINTS)])[:, model.NEAREST_JOINTS]
    return known_result(time_s, pose, markers_m, height_m)
