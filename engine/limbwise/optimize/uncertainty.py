"""From the posterior's deviations to radii that hold the true joint nine times in ten.

The posterior knows neither the network's lasting errors nor the skeleton's, so its deviation is scaled by how
badly the keypoints fit. Two more errors join it: reach in depth is known only in proportion, and a joint's
centre only roughly.
"""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS
from limbwise.missing import known_mean
from limbwise.tracking.track import Track
from limbwise.optimize.state import State

_PER_DEVIATION, _PER_MISFIT_HEIGHT, _UNSEEN_MISFIT_HEIGHTS = 0.9, 200, 0.03
_PER_DEPTH, _MEASURED_CENTRE_SHARE = 0.166, 0.65
_CENTRE_HEIGHTS = {
    "pelvis": 0.002, "neck": 0.03, "head": 0.04, "shoulder": 0.037, "elbow": 0.024, "wrist": 0.024,
    "hip": 0.012, "knee": 0.019, "ankle": 0.029, "toe": 0.035,
}  # fmt: skip
_CENTRES = np.array([_CENTRE_HEIGHTS[name.split("_")[-1]] for name in JOINTS])


def misfits(track: Track, state: State, height_m: float) -> Array:
    """[knot, view, joint] between keypoints and joints, in body heights."""
    return np.linalg.norm(state.joints_px - track.keypoints_px, axis=-1) / (height_m * state.px_per_m[..., None])


def radii90_m(track: Track, state: State, deviations_m: Array, height_m: float) -> Array:
    """[knot, joint], relative to the pelvis."""
    misfit = known_mean(misfits(track, state, height_m)[..., LIMB_JOINTS], 1)
    misfit = np.nan_to_num(misfit, nan=_UNSEEN_MISFIT_HEIGHTS).mean()
    unmeasured = state.unmeasured(track.seen)[:, None]
    sight = state.sights[np.arange(len(unmeasured)), track.seen.argmax(1), None]
    reach_m = unmeasured * ((state.joints_m - state.roots_m[:, None]) * sight).sum(-1)
    scaled_m = np.hypot(_PER_DEVIATION, _PER_MISFIT_HEIGHT * misfit) * deviations_m
    centres_m = _CENTRES * height_m * np.interp(unmeasured, (0, 1), (_MEASURED_CENTRE_SHARE, 1))
    return np.sqrt(scaled_m**2 + (_PER_DEPTH * reach_m) ** 2 + centres_m**2)
