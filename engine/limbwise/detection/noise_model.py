"""How BlazePose's output relates to true joint centres, measured on lifelike renders by `training/calibrate.py`."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LEFT_SHOULDER, LEFT_WRIST

PATH = Path(__file__).with_name("calibration.npz")
CONFIDENCES = np.array([0.1, 0.35, 0.65, 0.88, 0.97, 1.0])
_OFFSET_SHARE, _SHOULDER_RISE_SHARE = 0.6, 0.4
HIDDEN_BELOW = 0.2
"""The confidence under which a keypoint is a guess."""


@dataclass(frozen=True)
class Calibration:
    """Lengths are in body heights. Depths are counted from the pelvis along the line of sight."""

    offsets: Array  # [joint, 3] from a joint to its keypoint, in the frame of the part that carries it
    spreads: Array  # [joint]: deviation of a keypoint along each axis of the picture, when it is plainly seen
    doubt: Array  # factor on that at each of `CONFIDENCES`
    depth_reading: Array  # [joint * 3 + 1, joint] from the network's 3D points, and 1, to true depths
    depth_slopes: Array  # [joint, joint]: the depths so read are true depths @ this, plus noise
    depth_noise: Array  # [joint, joint] covariance

    def spread(self, confidence: Array) -> Array:
        """[..., joint]."""
        return self.spreads * np.interp(confidence, CONFIDENCES, self.doubt)

    def depths(self, xyz_m: Array) -> Array:
        """[..., joint] from a detection's points [..., joint, 3]."""
        return xyz_m.reshape(*xyz_m.shape[:-2], -1) @ self.depth_reading[:-1] + self.depth_reading[-1]


@cache
def calibration(landmark_model: str) -> Calibration:
    with np.load(PATH, allow_pickle=False) as arrays:
        measured = Calibration(*(arrays[f"{landmark_model}.{name}"] for name in Calibration.__annotations__))
    # Rendered rigs are not people: their shoulders and elbows, above all, lie below the anatomical centres.
    # So what they show is granted only in part.
    offsets = _OFFSET_SHARE * measured.offsets
    offsets[LEFT_SHOULDER:LEFT_WRIST, 1] *= _SHOULDER_RISE_SHARE / _OFFSET_SHARE
    return replace(measured, offsets=offsets)
