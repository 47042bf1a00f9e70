"""From one person's keyframes to their track: sides set right, gaps marked, and the user's poses taken in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS, SIDE_SWAPS
from limbwise.detection.noise_model import HIDDEN_BELOW, NoiseModel
from limbwise.geometry.camera import Camera
from limbwise.inputs.initial_pose import InitialPose
from limbwise.inputs.recording import Recording
from limbwise.media.picture import Picture
from limbwise.missing import known_mean
from limbwise.tracking.keyframes import Keyframe, Mask
from limbwise.tracking.sides import true_sides
from limbwise.tracking.track import Track, rows_present
from limbwise.tracking.user_poses import ROUGH_PIN_SIGMA, fade, overruled, placed_px

_OUTSIDE_FACTOR = 3  # on the sigma of a keypoint beyond the picture's border
_STRAIGHT_S = 0.0425  # Over longer steps true motion bends too, so less of a bend counts as jitter.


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
        fades = fade(track.time_s[row] - track.time_s[posed])[:, None]
        shares = (np.isfinite(track.pinned_px[posed, 0, :, 0]) * fades).max(0, initial=0)
        values = (each[row, 0] for each in (track.keypoints_px, track.confidence, track.depths, track.height_px))
        return TrackedPose._make([*values, mask.odds() if mask else None, shares])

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
    users_px, exact = placed_px(recording.poses, frames)

    order, middle_px = np.tile(SIDE_SWAPS[0], (len(frames), 1)), known_mean(xy_px[:, LIMB_JOINTS], 1)[:, None]
    points, pins = ((each - middle_px) / height_px[:, None, None] for each in (xy_px, users_px))
    shots = np.searchsorted(cuts, frames, "right")
    for own in (seen & (shots == shot) for shot in np.unique(shots[seen])):
        order[own] = true_sides(time_s[own], points[own], 1.5 * noise.sigma(confidence[own]), pins[own], exact[own])
    rows, swapped = (np.arange(len(frames))[:, None], order), order[:, LIMB_JOINTS] != LIMB_JOINTS
    xyz_m[swapped.all(1)] *= (1, 1, -1)  # A body that was read back to front has its depths reversed.
    xy_px, confidence, depths = xy_px[rows], confidence[rows], noise.depths(xyz_m[rows])
    depths[swapped.any(1) & ~swapped.all(1)] = np.nan

    inside = Camera.typical(recording.source.size).contains(xy_px)
    scatter = np.hypot(scatter_px[rows], noise.jitter_share * _jitter_px(time_s, joined, xy_px)) / height_px[:, None]
    sigmas = np.hypot(noise.sigma(confidence), scatter) * np.where(inside, 1, _OUTSIDE_FACTOR)
    no_pins = np.full_like(xy_px, np.nan), np.full(len(frames), ROUGH_PIN_SIGMA)
    by_view = xy_px, sigmas, np.nan_to_num(confidence) * inside, depths, height_px, *no_pins, np.ones(len(frames), bool)
    track = Track(time_s, joined, *(values[:, None] for values in by_view))
    person = Person(view, track, frames, [keyframes[index].mask for index in kept], int(frames[start]), cuts=cuts)
    return with_poses(person, recording.poses) if recording.poses else person


def with_poses(person: Person, poses: Sequence[InitialPose], carried: bool = False) -> Person:
    """The user's joints overrule the keypoints. They fade out around them, unless they are exact and were `carried`."""
    track = overruled(person.track, person.frames, person.shots_of(person.frames), poses, carried)
    return replace(person, track=track, detected=person.track)


def rows_kept(recording: Recording, frames: Array, seen: Array, cuts: tuple[int, ...]) -> tuple[Array, Array]:
    """As `rows_present`, but an exact pose shows the person too, and nothing is joined across a cut."""
    exact = np.isin(frames, [pose.frame for pose in recording.poses if pose.exact])
    kept, joined = rows_present(recording.clock_s[frames], seen | exact)
    return kept, joined & (np.diff(np.searchsorted(cuts, frames[kept], "right"), prepend=0) == 0)


def _jitter_px(time_s: Array, joined: Array, xy_px: Array) -> Array:
    """[keyframe, marker]: the distance from the line between its neighbours. The ends of a run take the next one's."""
    steps_s = np.where(joined[1:], np.diff(time_s), np.nan)[:, None]
    before_s, after_s, moves_px = steps_s[:-1], steps_s[1:], np.diff(xy_px, axis=0)
    off_px = np.linalg.norm(after_s[..., None] * moves_px[:-1] - before_s[..., None] * moves_px[1:], axis=-1)
    padded_px = np.full((len(xy_px) + 2, xy_px.shape[1]), np.nan)
    padded_px[2:-2] = off_px / (before_s + after_s) / np.maximum(1, before_s * after_s / _STRAIGHT_S**2)
    own_px = padded_px[1:-1]
    return np.nan_to_num(np.where(np.isnan(own_px), np.fmax(padded_px[:-2], padded_px[2:]), own_px))


def _with_posed_frames(recording: Recording, keyframes: list[Keyframe]) -> list[Keyframe]:
    """An exact pose needs a keyframe, whether or not the network ran on its frame."""
    by_frame = {each.frame: each for each in keyframes}
    for pose in recording.poses:
        if pose.exact and recording.frames[0] <= pose.frame <= recording.frames[-1]:
            by_frame.setdefault(pose.frame, Keyframe.unseen(pose.frame))
    return [by_frame[frame] for frame in sorted(by_frame)]
