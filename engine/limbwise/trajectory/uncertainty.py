"""From the posterior's deviations to radii that hold the true joint nine times in ten.

The posterior knows neither the network's lasting errors nor the skeleton's, so its deviation is scaled by how
badly the keypoints fit. Two more errors join it: reach in depth is known only in proportion, and a joint's
centre only roughly.
"""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.frames import unit
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS
from limbwise.trajectory.state import State
from limbwise.trajectory.track import Track

_PER_DEVIATION, _PER_MISFIT_HEIGHT, _UNSEEN_MISFIT_HEIGHTS = 0.9, 200, 0.03
_PER_DEPTH = 0.166
_CENTRE_HEIGHTS = {
    "pelvis": 0.002, "neck": 0.03, "head": 0.04, "shoulder": 0.038, "elbow": 0.025, "wrist": 0.025,
    "hip": 0.013, "knee": 0.02, "ankle": 0.03, "toe": 0.035,
}  # fmt: skip
_CENTRES = np.array([_CENTRE_HEIGHTS[name.split("_")[-1]] for name in JOINTS])


def misfits(track: Track, state: State, height_m: float) -> Array:
    """[knot, joint] between keypoints and joints, in body heights."""
    misses_m = state.joints_m[..., :2] - track.keypoints_px / state.focal_px * state.joints_m[..., 2:]
    return np.linalg.norm(misses_m, axis=-1) / height_m


def radii90_m(track: Track, state: State, deviations_m: Array, height_m: float) -> Array:
    """[knot, joint], relative to the pelvis."""
    misfit = np.nan_to_num(misfits(track, state, height_m)[:, LIMB_JOINTS], nan=_UNSEEN_MISFIT_HEIGHTS).mean()
    reach_m = ((state.joints_m - state.roots_m[:, None]) * unit(state.roots_m)[:, None]).sum(-1)
    scaled_m = np.hypot(_PER_DEVIATION, _PER_MISFIT_HEIGHT * misfit) * deviations_m
    return np.sqrt(scaled_m**2 + (_PER_DEPTH * reach_m) ** 2 + (_CENTRES * height_m) ** 2)
