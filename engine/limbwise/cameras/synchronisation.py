"""Lining two views up in time, by how well the subject's motion in one explains that in the other."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.body.skeleton import HEAD, LIMB_JOINTS, MIRRORED
from limbwise.inputs.shot import MAX_OFFSET_S
from limbwise.metrics.reference import best_rotation
from limbwise.missing import known_mean
from limbwise.tracking.track import Track

_JOINTS = np.array([HEAD, *LIMB_JOINTS])
_STEP_S, _MOST_SAMPLES, _CHUNK = 1 / 30, 150, 64
_LEAST_OVERLAP = 0.2  # of the most that any offset gives
_SURE_OVERLAP_S, _RIVAL_APART_S, _RIVAL_SHARE = 1.0, 0.25, 0.9
_CLEAR_GAIN = 0.06  # nats a joint over a moment picked at random; someone who stands still gives none
_RAY_NOISE, _POSE_NOISE = 0.01, 0.03  # body heights

Misses = Callable[[Array, Array], Array]
"""[offset, sample, joint] in body heights, from one view's values [sample, ...] and the other's at each offset."""


class Alignment(NamedTuple):
    offset_s: float  # of the second view's clock
    miss_heights: float  # the median there
    score: float = 0  # of the motion's evidence for it; 0 where the motion tells nothing
    sure: bool = False  # no other offset comes near, and it rests on enough time


def align_rays(first: Track, second: Track, cameras: tuple[Camera, Camera], sided: bool) -> Alignment:
    """By how far a joint's two rays are from meeting. Without `sided`, left and right are not told apart."""
    baseline = unit(cameras[1].position_m - cameras[0].position_m)

    def rays(track: Track, camera: Camera) -> Array:
        """[knot, joint, 4]: each direction, and the person's angular height."""
        points_px = track.keypoints_px[:, 0]
        points_px = points_px if sided else (points_px + points_px[:, MIRRORED]) / 2
        heights = np.broadcast_to(track.height_px[..., None] / camera.focal_px, (*points_px.shape[:2], 1))
        return np.concatenate([unit(camera.unproject(points_px, 1.0) - camera.position_m), heights], -1)

    def misses(ours: Array, theirs: Array) -> Array:
        """Sampson's distance, with the second view's sides as named or exchanged, whichever fits."""
        normals, both = np.cross(baseline, ours[:, _JOINTS, :3]), []
        for their in (theirs[:, :, _JOINTS], theirs[:, :, MIRRORED[_JOINTS]]):
            slack = (normals**2).sum(-1) * their[..., 3] ** 2 + (1 - (their[..., :3] @ baseline) ** 2) * ours[
                :, :1, 3
            ] ** 2
            both.append(np.abs((normals * their[..., :3]).sum(-1)) / np.sqrt(slack + 1e-12))
        return np.where(both[1].sum(-1, keepdims=True) < 0.5 * both[0].sum(-1, keepdims=True), both[1], both[0])

    return _align(first, second, rays(first, cameras[0]), rays(second, cameras[1]), misses, _RAY_NOISE)


def align_poses(first: Track, second: Track) -> Alignment:
    """With no calibration: by how well one rotation takes one view's lifted poses to the other's."""

    def misses(ours: Array, theirs: Array) -> Array:
        turns = best_rotation(ours.reshape(-1, 3), np.nan_to_num(theirs).reshape(len(theirs), -1, 3))
        return np.linalg.norm(ours @ turns[:, None] - theirs, axis=-1) / np.sqrt(2)

    return _align(first, second, first.lifted[:, 0, _JOINTS], second.lifted[:, 0, _JOINTS], misses, _POSE_NOISE)


def _align(first: Track, second: Track, ours: Array, theirs: Array, misses: Misses, noise: float) -> Alignment:
    reachable = np.abs(first.time_s - first.time_s.clip(*second.time_s[[0, -1]])) < MAX_OFFSET_S
    knots = np.flatnonzero(first.seen[:, 0] & reachable)
    if not len(knots):
        return Alignment(0.0, np.inf)
    knots = np.unique(knots[np.linspace(0, len(knots) - 1, _MOST_SAMPLES).astype(int)])
    time_s = first.time_s[knots]
    low_s, high_s = np.clip(second.time_s[[0, -1]] - time_s[[-1, 0]], -MAX_OFFSET_S, MAX_OFFSET_S)
    offsets_s = _STEP_S * np.arange(np.floor(low_s / _STEP_S), np.ceil(high_s / _STEP_S) + 1)

    def misses_at(offsets_s: Array) -> Array:
        return misses(ours[knots], second.between(theirs, time_s + offsets_s[:, None]))

    chunks = np.array_split(offsets_s, -(-len(offsets_s) // _CHUNK))
    losses = np.concatenate([np.log1p((misses_at(chunk) / noise) ** 2).mean(-1) for chunk in chunks])
    overlaps = np.isfinite(losses).sum(1)
    if not overlaps.any():
        return Alignment(0.0, np.inf)
    # Against each sample's usual loss, joints at rest say nothing, and so do not reward a long overlap.
    gains = known_mean(known_mean(losses, 0) - losses, 1)
    possible = overlaps >= _LEAST_OVERLAP * overlaps.max()
    scores = np.where(possible, gains * np.sqrt(overlaps), -np.inf)
    moved = gains[scores.argmax()] > _CLEAR_GAIN
    # Of offsets that do about equally well, as in a motion that repeats itself, the smallest is taken.
    peaks = np.flatnonzero((scores >= np.roll(scores, 1)) & (scores >= np.roll(scores, -1)))
    rivals = peaks[scores[peaks] >= _RIVAL_SHARE * scores.max()] if moved else np.flatnonzero(possible)
    nearest_s = offsets_s[rivals[np.abs(offsets_s[rivals]).argmin()]]
    alike = rivals[np.abs(offsets_s[rivals] - nearest_s) < (_RIVAL_APART_S if moved else 1e-9)]
    best = alike[scores[alike].argmax()]
    offset_s = offsets_s[best]
    if moved and 0 < best < len(scores) - 1 and np.isfinite(scores[best - 1 : best + 2]).all():
        before, peak, after = scores[best - 1 : best + 2]
        offset_s += _STEP_S * (after - before) / (2 * (2 * peak - before - after) + 1e-12)
    found, shared_s = misses_at(np.array([offset_s])), overlaps[best] / len(knots) * np.ptp(time_s)
    sure = bool(moved and len(alike) == len(rivals) and shared_s > _SURE_OVERLAP_S)
    miss_heights = float(np.nanmedian(found)) if np.isfinite(found).any() else np.inf
    return Alignment(float(offset_s), miss_heights, float(moved * gains[best] * np.sqrt(shared_s)), sure)
