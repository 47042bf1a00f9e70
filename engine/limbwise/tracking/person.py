"""From one person's keyframes to their track: sides set right, gaps marked, and the user's poses taken in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.model import NEAREST_JOINTS
from limbwise.body.skeleton import LIMB_JOINTS, MARKERS, SIDE_SWAPS
from limbwise.detection.noise_model import HIDDEN_BELOW, NoiseModel
from limbwise.geometry.camera import Camera
from limbwise.inputs.initial_pose import InitialPose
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
    detected: Track | None = None  # `track` before it took in the user's joints, if there are any
    outlined: tuple[tuple[int, int], ...] = ()  # the first and last played frames in which AMDMC stood in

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

    def shots_of(self, frames: Array | int) -> Array:
        """Numbered from 0, for played frames."""
        return np.searchsorted(self.cuts, frames, "right")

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
    keyframes = _with_posed_frames(recording, keyframes)
    frames, seen = np.array([each.frame for each in keyframes]), np.isfinite([each.height_px for each in keyframes])
    kept, joined = rows_kept(recording, frames, seen, cuts)
    frames, seen, time_s = frames[kept], seen[kept], recording.clock_s[frames[kept]]
    xy_px, confidence, xyz_m, scatter_px, height_px = (
        np.array([getattr(keyframes[index], name) for index in kept])
        for name in ("xy_px", "confidence", "xyz_m", "scatter_px", "height_px")
    )
    start = np.flatnonzero(seen)[np.abs(frames[seen] - chosen_in).argmin()]
    placed_px, exact = _placed_px(recording.poses, frames)

    order, middle_px = np.tile(SIDE_SWAPS[0], (len(frames), 1)), known_mean(xy_px[:, LIMB_JOINTS], 1)[:, None]
    points, pins = ((each - middle_px) / height_px[:, None, None] for each in (xy_px, placed_px))
    shots = np.searchsorted(cuts, frames, "right")
    for own in (seen & (shots == shot) for shot in np.unique(shots[seen])):
        order[own] = true_sides(time_s[own], points[own], 1.5 * noise.sigma(confidence[own]), pins[own], exact[own])
    rows, swapped = (np.arange(len(frames))[:, None], order), order[:, LIMB_JOINTS] != LIMB_JOINTS
    xyz_m[swapped.all(1)] *= (1, 1, -1)  # A body that was read back to front has its depths reversed.
    xy_px, confidence, depths = xy_px[rows], confidence[rows], noise.depths(xyz_m[rows])
    depths[swapped.any(1) & ~swapped.all(1)] = np.nan

    inside = Camera.typical(recording.source.size).contains(xy_px)
    sigmas = np.hypot(noise.sigma(confidence), scatter_px[rows] / height_px[:, None]) * np.where(
        inside, 1, _OUTSIDE_FACTOR
    )
    no_pins = np.full_like(xy_px, np.nan), np.full(len(frames), ROUGH_PIN_SIGMA)
    by_view = xy_px, sigmas, np.nan_to_num(confidence) * inside, depths, height_px, *no_pins, np.ones(len(frames), bool)
    track = Track(time_s, joined, *(values[:, None] for values in by_view))
    person = Person(view, track, frames, [keyframes[index].mask for index in kept], int(frames[start]), cuts=cuts)
    return with_poses(person, recording.poses) if recording.poses else person


def with_poses(person: Person, poses: Sequence[InitialPose], carried: bool = False) -> Person:
    """The user's joints overrule the keypoints. They fade out around them, unless they are exact and were `carried`."""
    track, seen, shots = person.track, person.track.seen[:, 0], person.shots_of(person.frames)
    time_s, xy_px, height_px = track.time_s, track.keypoints_px[:, 0], track.height_px[:, 0]
    pinned_px, exact = _placed_px(poses, person.frames)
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
    posed_track = replace(track, **{name: values[:, None] for name, values in by_view.items()})
    return replace(person, track=posed_track, detected=track)


def rows_kept(recording: Recording, frames: Array, seen: Array, cuts: tuple[int, ...]) -> tuple[Array, Array]:
    """As `rows_present`, but an exact pose shows the person too, and nothing is joined across a cut."""
    exact = np.isin(frames, [pose.frame for pose in recording.poses if pose.exact])
    kept, joined = rows_present(recording.clock_s[frames], seen | exact)
    return kept, joined & (np.diff(np.searchsorted(cuts, frames[kept], "right"), prepend=0) == 0)


def _placed_px(poses: Sequence[InitialPose], frames: Array) -> tuple[Array, Array]:
    """The user's joints [keyframe, marker, 2], and [keyframe] whether they are exact."""
    placed_px, exact = np.full((len(frames), len(MARKERS), 2), np.nan), np.zeros(len(frames), bool)
    for pose in poses:
        placed_px[frames == pose.frame], exact[frames == pose.frame] = pose.points_px(), pose.exact
    return placed_px, exact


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
