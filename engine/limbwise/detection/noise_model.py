"""How a network's keypoints relate to the body's markers. `training/detector_noise.py` measures BlazePose's."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import OFFSETS
from limbwise.detection.keypoints import DERIVED, completed

PATH = Path(__file__).with_name("noise_model.npz")
CONFIDENCES = np.array([0.1, 0.35, 0.65, 0.88, 0.97, 1.0])
HIDDEN_BELOW = 0.2
"""The confidence under which a keypoint is a guess."""
# Rendered rigs are not people: their shoulders and elbows, above all, lie below the anatomical centres. So the offsets
# that they show are granted only in part.
_OFFSET_SHARE, _SHOULDER_RISE_SHARE = 0.6, 0.4
_JITTER_SHARE = 0.35  # Every other crop is mirrored, so jitter shows what test-time augmentation would.
# A heat map's peak is about 0.8 for a point that is plainly seen, where BlazePose's visibility is 1.
_HEAT_MAP_FACTORS = np.array([5, 2.2, 1.25, 1, 1, 1])


@dataclass(frozen=True)
class NoiseModel:
    """Lengths are in body heights. Depths are counted from the pelvis along the line of sight."""

    offsets: Array  # [marker, 3] from a marker to its keypoint, in the frame of the segment that carries it
    sigmas: Array  # [marker] along each axis of the picture, when the keypoint is plainly seen
    factors: Array  # on those, at each of `CONFIDENCES`
    depth_regression: Array  # [marker * 3 + 1, result joint] from the network's 3D points, and 1, to true depths
    depth_response: Array  # [result joint, result joint]: the regressed depths are true depths @ this, plus noise
    depth_covariance: Array  # of that noise
    jitter_share: float = 0  # of a keypoint's distance from the line between its neighbours in time, added to its sigma

    def sigma(self, confidence: Array) -> Array:
        """[..., marker], NaN for the keypoints that are no measurements of their own."""
        sigmas = self.sigmas * np.interp(confidence, CONFIDENCES, self.factors)
        sigmas[..., DERIVED] = np.nan
        return sigmas

    def depths(self, xyz_m: Array) -> Array:
        """[..., marker] from a detection's points [..., marker, 3]. Only the result's joints have one."""
        flat = np.nan_to_num(xyz_m).reshape(*xyz_m.shape[:-2], -1)
        depths = np.full(xyz_m.shape[:-1], np.nan)
        depths[..., : len(sk.RESULT_JOINTS)] = flat @ self.depth_regression[:-1] + self.depth_regression[-1]
        return depths + 0 * xyz_m[..., sk.PELVIS, :1]


@cache
def blazepose_noise() -> NoiseModel:
    with np.load(PATH, allow_pickle=False) as arrays:
        measured = NoiseModel(**arrays)
    offsets = _OFFSET_SHARE * measured.offsets
    offsets[sk.markers("shoulder", "elbow"), 1] *= _SHOULDER_RISE_SHARE / _OFFSET_SHARE
    return replace(measured, offsets=offsets, jitter_share=_JITTER_SHARE)


@cache
def generic_noise() -> NoiseModel:
    """For a network that was not measured: as exact as BlazePose, with its keypoints on the markers."""
    tips = np.where(np.isin(range(len(sk.MARKERS)), sk.TOES)[:, None], np.nan, OFFSETS)
    offsets = np.zeros_like(OFFSETS)
    offsets[sk.TOES] = (completed(tips) - OFFSETS)[sk.TOES]
    return replace(blazepose_noise(), offsets=offsets, factors=_HEAT_MAP_FACTORS, jitter_share=0)
