"""The user's joints in a track: they overrule the keypoints of their frames, and shift those around."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.model import NEAREST_JOINTS
from limbwise.body.skeleton import MARKERS
from limbwise.inputs.initial_pose import InitialPose
from limbwise.resampling import interpolate
from limbwise.tracking.track import Track

# A rough joint within this many body heights of its keypoint is taken as agreement, and the keypoint as the more exact.
_AGREEMENT = 0.035
_OVERRULED_FOR_S = 0.15
ROUGH_PIN_SIGMA, EXACT_PIN_SIGMA = 0.004, 0.0004


def overruled(track: Track, frames: Array, shots: Array, poses: Sequence[InitialPose], carried: bool) -> Track:
    """One view, given each keyframe's frame and shot. Exact poses that were `carried` shift no other keyframe."""
    seen = track.seen[:, 0]
    time_s, xy_px, height_px = track.time_s, track.keypoints_px[:, 0], track.height_px[:, 0]
    pinned_px, exact = placed_px(poses, frames)
    agreed = np.linalg.norm(pinned_px - xy_px, axis=-1) < _AGREEMENT * height_px[:, None]
    pinned_px[(agreed | ~seen[:, None]) & ~exact[:, None]] = np.nan
    pinned = np.isfinite(pinned_px[..., 0])
    posed = np.flatnonzero(pinned.any(1) & ~(exact & carried))
    since_s = np.where(shots[:, None] == shots[posed], time_s[:, None] - time_s[posed], np.inf)
    xy_px = xy_px + _corrections_px(since_s, pinned_px[posed] - interpolate(time_s[posed], time_s[seen], xy_px[seen]))
    by_view = {
        "keypoints_px": np.where(pinned[..., None], pinned_px, xy_px),
        "sigmas": np.where(pinned & ~seen[:, None], ROUGH_PIN_SIGMA, track.sigmas[:, 0]),
        "confidence": np.where(pinned, 1, track.confidence[:, 0]),
        "height_px": np.where(exact, np.interp(time_s, time_s[seen], height_px[seen]), height_px),
        "pinned_px": pinned_px,
        "pin_sigmas": np.where(exact, EXACT_PIN_SIGMA, ROUGH_PIN_SIGMA),
    }
    return replace(track, **{name: values[:, None] for name, values in by_view.items()})


def placed_px(poses: Sequence[InitialPose], frames: Array) -> tuple[Array, Array]:
    """The user's joints [keyframe, marker, 2], and [keyframe] whether they are exact."""
    xy_px, exact = np.full((len(frames), len(MARKERS), 2), np.nan), np.zeros(len(frames), bool)
    for pose in poses:
        xy_px[frames == pose.frame], exact[frames == pose.frame] = pose.points_px(), pose.exact
    return xy_px, exact


def _corrections_px(since_s: Array, shifts_px: Array) -> Array:
    """[keyframe, marker, 2] from [keyframe, pose] and [pose, marker, 2].

    What misled the network in a posed frame misleads it around, so a correction fades out. The points of a hand, a foot
    or the face go with the joint that carries them.
    """
    shifts_px, fades = np.where(np.isnan(shifts_px), shifts_px[:, NEAREST_JOINTS], shifts_px), fade(since_s)
    return np.tensordot(fades, np.nan_to_num(shifts_px), 1) / np.tensordot(fades, np.isfinite(shifts_px), 1).clip(1)


def fade(since_s: Array) -> Array:
    return np.exp(-((since_s / _OVERRULED_FOR_S) ** 2) / 2)
