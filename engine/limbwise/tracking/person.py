"""From one person's keyframes to their track: sides set right, gaps marked, and the user's poses taken in."""

from dataclasses import dataclass
from functools import cached_property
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
from limbwise.resampling import interpolate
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
    bystanders: tuple["Person", ...] = ()  # everyone else who was seen in this view
    cuts: tuple[int, ...] = ()  # the first played frame of each later shot

    def in_frame(self, frame: int) -> TrackedPose | None:
        """None unless it is a keyframe that shows them."""
        row, track = min(int(np.searchsorted(self.frames, frame)), len(self.frames) - 1), self.track
        if self.frames[row] != frame or not track.seen[row, 0]:
            return None
        mask, posed = self.masks[row], self._posed_rows
        fades = _fade(track.time_s[row] - track.time_s[posed])[:, None]
        overruled = (np.isfinite(track.pinned_px[posed, 0, :, 0]) * fades).max(0, initial=0)
        values = (each[row, 0] for each in (track.keypoints_px, track.confidence, track.depths, track.height_px))
        return TrackedPose._make([*values, mask.odds() if mask else None, overruled])

    @cached_property
    def _posed_rows(self) -> Array:
        return np.flatnonzero(np.isfinite(self.track.pinned_px[:, 0]).any((1, 2)))


def person_of(
    view: int,
    recording: Recording,
    keyframes: list[Keyframe],
    noise: NoiseModel,
    chosen_in: int,
    cuts: tuple[int, ...] = (),
) -> Person:
    """Keyframes within a long absence are dropped. One must show the person; `chosen_in` is a played frame."""
    keyframes, poses = _with_posed_frames(recording, keyframes), {pose.frame: pose for pose in recording.poses}
    time_s = recording.clock_s[[each.frame for each in keyframes]]
    seen = np.isfinite([each.height_px for each in keyframes])
    exact = np.array([each.frame in poses and poses[each.frame].exact for each in keyframes])
    kept, joined = rows_present(time_s, seen | exact)
    time_s, seen, exact = time_s[kept], seen[kept], exact[kept]
    frames, xy_px, confidence, xyz_m, scatter_px, height_px = (
        np.array([getattr(keyframes[index], name) for index in kept])
        for name in ("frame", "xy_px", "confidence", "xyz_m", "scatter_px", "height_px")
    )
    start = np.flatnonzero(seen)[np.abs(frames[seen] - chosen_in).argmin()]
    pinned_px, posed = np.full_like(xy_px, np.nan), np.flatnonzero(np.isin(frames, list(poses)) & (seen | exact))
    for row in posed:
        pinned_px[row] = poses[frames[row]].points_px()

    order, middle_px = np.tile(SIDE_SWAPS[0], (len(frames), 1)), known_mean(xy_px[:, LIMB_JOINTS], 1)[:, None]
    points, pins = ((each - middle_px) / height_px[:, None, None] for each in (xy_px, pinned_px))
    shots = np.searchsorted(cuts, frames, "right")
    for own in (seen & (shots == shot) for shot in np.unique(shots[seen])):
        order[own] = true_sides(time_s[own], points[own], 1.5 * noise.sigma(confidence[own]), pins[own])
    joined &= np.diff(shots, prepend=0) == 0
    rows, swapped = (np.arange(len(frames))[:, None], order), order[:, LIMB_JOINTS] != LIMB_JOINTS
    xyz_m[swapped.all(1)] *= (1, 1, -1)  # A body that was read back to front has its depths reversed.
    xy_px, confidence, depths = xy_px[rows], confidence[rows], noise.depths(xyz_m[rows])
    depths[swapped.any(1) & ~swapped.all(1)] = np.nan

    inside = Camera.typical(recording.source.size).contains(xy_px)
    sigmas = np.hypot(noise.sigma(confidence), scatter_px[rows] / height_px[:, None]) * np.where(
        inside, 1, _OUTSIDE_FACTOR
    )
    pinned_px[(np.linalg.norm(pinned_px - xy_px, axis=-1) < _AGREEMENT * height_px[:, None]) & ~exact[:, None]] = np.nan
    shifts_px = pinned_px[posed] - interpolate(time_s[posed], time_s[seen], xy_px[seen])
    xy_px = xy_px + _corrections_px(
        np.where(shots[:, None] == shots[posed], time_s[:, None] - time_s[posed], np.inf), shifts_px
    )
    pinned = np.isfinite(pinned_px[..., 0])
    xy_px[pinned], confidence = pinned_px[pinned], np.where(pinned, 1, np.nan_to_num(confidence) * inside)
    sigmas[pinned & np.isnan(sigmas)] = ROUGH_PIN_SIGMA
    height_px[exact & ~seen] = np.interp(time_s[exact & ~seen], time_s[seen], height_px[seen])
    pin_sigmas = np.where(exact, EXACT_PIN_SIGMA, ROUGH_PIN_SIGMA)
    by_view = xy_px, sigmas, confidence, depths, height_px, pinned_px, pin_sigmas, np.ones(len(frames), bool)
    track = Track(time_s, joined, *(values[:, None] for values in by_view))
    return Person(view, track, frames, [keyframes[index].mask for index in kept], int(frames[start]), cuts=cuts)


def _with_posed_frames(recording: Recording, keyframes: list[Keyframe]) -> list[Keyframe]:
    """An exact pose needs a keyframe, whether or not the network ran on its frame."""
    by_frame = {each.frame: each for each in keyframes}
    for pose in recording.poses:
        if pose.exact and recording.frames[0] <= pose.frame <= recording.frames[-1]:
            by_frame.setdefault(pose.frame, Keyframe.unseen(pose.frame))
    return [by_frame[frame] for frame in sorted(by_frame)]


def _corrections_px(since_s: Array, shifts_px: Array) -> Array:
    """[keyframe, marker, 2] from [keyframe, pose] and [pose, marker, 2].

    What misled the network in a posed frame misleads it around, so a correction fades out. The points of a hand, a foot
    or the face go with the joint that carries them.
    """
    shifts_px, fades = np.where(np.isnan(shifts_px), shifts_px[:, NEAREST_JOINTS], shifts_px), _fade(since_s)
    return np.tensordot(fades, np.nan_to_num(shifts_px), 1) / np.tensordot(fades, np.isfinite(shifts_px), 1).clip(1)


def _fade(since_s: Array) -> Array:
    return np.exp(-((since_s / _OVERRULED_FOR_S) ** 2) / 2)
