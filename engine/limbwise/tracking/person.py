"""From one person's keyframes to their track: sides set right, gaps marked, and the user's pose taken in."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.model import NEAREST_JOINTS
from limbwise.body.skeleton import LIMB_JOINTS, SIDE_SWAPS
from limbwise.detection.noise_model import HIDDEN_BELOW, NoiseModel
from limbwise.geometry.camera import Camera
from limbwise.inputs.recording import Recording
from limbwise.media.picture import Picture
from limbwise.missing import known_mean
from limbwise.tracking.keyframes import Keyframe, Mask
from limbwise.tracking.sides import true_sides
from limbwise.tracking.track import Track, rows_present

_OUTSIDE_FACTOR = 3  # on the sigma of a keypoint beyond the picture's border
# A rough joint within this many body heights of its keypoint is taken as agreement, and the keypoint as the more exact.
_AGREEMENT = 0.035
_OVERRULED_FOR_S = 0.15
ROUGH_PIN_SIGMA, EXACT_PIN_SIGMA = 0.004, 0.0004


class TrackedPose(NamedTuple):
    """One row of a track."""

    xy_px: Array  # [marker, 2]
    confidence: Array  # [marker]
    depths: Array  # [marker] in body heights
    height_px: float
    mask: Picture | None  # log-odds that a pixel is the person's
    overruled: Array  # [marker] from 1, where the user placed it in this frame, to 0 long before and after

    @property
    def observed(self) -> Array:
        """[marker]: the keypoint is more than a guess."""
        return self.confidence > HIDDEN_BELOW


@dataclass(frozen=True, eq=False)
class Person:
    """One person in one view."""

    view: int
    track: Track  # on that view's own clock
    frames: Array  # [keyframe]: the played frame
    masks: list[Mask | None]  # [keyframe]
    start_frame: int  # in which they were chosen

    def in_frame(self, frame: int) -> TrackedPose | None:
        """None unless it is a keyframe that shows them."""
        row, track = min(int(np.searchsorted(self.frames, frame)), len(self.frames) - 1), self.track
        if self.frames[row] != frame or not track.seen[row, 0]:
            return None
        mask, start = self.masks[row], np.searchsorted(self.frames, self.start_frame)
        overruled = np.isfinite(track.pinned_px[start, 0, :, 0]) * _fade(track.time_s[row] - track.time_s[start])
        values = (each[row, 0] for each in (track.keypoints_px, track.confidence, track.depths, track.height_px))
        return TrackedPose._make([*values, mask.odds() if mask else None, overruled])


def person_of(view: int, recording: Recording, keyframes: list[Keyframe], noise: NoiseModel, chosen_in: int) -> Person:
    """Keyframes within a long absence are dropped. One must show the person; `chosen_in` is a played frame."""
    time_s, seen = (
        recording.clock_s[[each.frame for each in keyframes]],
        np.isfinite([each.height_px for each in keyframes]),
    )
    kept, joined = rows_present(time_s, seen)
    time_s, seen, pose = time_s[kept], seen[kept], recording.initial_pose
    frames, xy_px, confidence, xyz_m, scatter_px, height_px, moving = (
        np.array([getattr(keyframes[index], name) for index in kept])
        for name in ("frame", "xy_px", "confidence", "xyz_m", "scatter_px", "height_px", "camera_moving")
    )
    start = np.flatnonzero(seen)[np.abs(frames[seen] - chosen_in).argmin()]
    pinned_px = np.full_like(xy_px, np.nan)
    if pose:
        pinned_px[frames == pose.frame] = pose.points_px()

    order, middle_px = np.tile(SIDE_SWAPS[0], (len(frames), 1)), known_mean(xy_px[:, LIMB_JOINTS], 1)[:, None]
    points, pins = (((each - middle_px) / height_px[:, None, None])[seen] for each in (xy_px, pinned_px))
    order[seen] = true_sides(time_s[seen], points, 1.5 * noise.sigma(confidence[seen]), pins)
    rows, swapped = (np.arange(len(frames))[:, None], order), order[:, LIMB_JOINTS] != LIMB_JOINTS
    xyz_m[swapped.all(1)] *= (1, 1, -1)  # A body that was read back to front has its depths reversed.
    xy_px, confidence, depths = xy_px[rows], confidence[rows], noise.depths(xyz_m[rows])
    depths[swapped.any(1) & ~swapped.all(1)] = np.nan

    inside = Camera.typical(recording.source.size).contains(xy_px)
    sigmas = np.hypot(noise.sigma(confidence), scatter_px[rows] / height_px[:, None]) * np.where(
        inside, 1, _OUTSIDE_FACTOR
    )
    exact = bool(pose and pose.exact)
    if not exact:
        pinned_px[np.linalg.norm(pinned_px - xy_px, axis=-1) < _AGREEMENT * height_px[:, None]] = np.nan
    xy_px = xy_px + _corrections_px(time_s - time_s[start], pinned_px[start] - xy_px[start])
    pinned = np.isfinite(pinned_px[..., 0]) & seen[:, None]
    xy_px[pinned], confidence = pinned_px[pinned], np.where(pinned, 1, np.nan_to_num(confidence) * inside)
    pin_sigmas = np.full(len(frames), EXACT_PIN_SIGMA if exact else ROUGH_PIN_SIGMA)
    by_view = xy_px, sigmas, confidence, depths, height_px, pinned_px, pin_sigmas, ~moving
    track = Track(time_s, joined, *(values[:, None] for values in by_view))
    return Person(view, track, frames, [keyframes[index].mask for index in kept], int(frames[start]))


def _corrections_px(since_s: Array, shifts_px: Array) -> Array:
    """[keyframe, marker, 2]. What misled the network in the posed frame misleads it around, so a correction fades out.

    The points of a hand, a foot or the face go with the joint that carries them.
    """
    shifts_px = np.where(np.isnan(shifts_px), shifts_px[NEAREST_JOINTS], shifts_px)
    return _fade(since_s)[:, None, None] * np.nan_to_num(shifts_px)


def _fade(since_s: Array) -> Array:
    return np.exp(-((since_s / _OVERRULED_FOR_S) ** 2) / 2)
