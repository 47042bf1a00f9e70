"""Lining two views up in time, by how well the subject's motion in one explains that in the other.

Every offset is scored on samples of the first view. With a calibration the residual is the epipolar distance, and
without one it is the distance between the two lifted poses after the best rotation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS, MIRRORED_MARKERS
from limbwise.geometry.camera import Camera
from limbwise.geometry.procrustes import best_rotation
from limbwise.geometry.rotations import unit
from limbwise.inputs.recording import MAX_OFFSET_S
from limbwise.missing import known_mean
from limbwise.tracking.track import Track

_CHUNK = 64


@dataclass(frozen=True)
class SynchronisationSettings:
    step_s: float = 1 / 30  # between the offsets that are tried
    most_samples: int = 150
    least_overlap: float = 0.2  # of the most that any offset gives
    sure_overlap_s: float = 1.0
    rival_apart_s: float = 0.25  # An offset this far away that scores `rival_share` as well leaves the best in doubt.
    rival_share: float = 0.9
    clear_gain: float = 0.06  # nats a joint over a moment picked at random; someone who stands still gives none
    ray_sigma: float = 0.01  # body heights
    pose_sigma: float = 0.03


_SETTINGS = SynchronisationSettings()


class Comparison(NamedTuple):
    """Two views of what may be one motion."""

    first: Track
    second: Track
    ours: Array  # [keyframe, ...] of the first
    theirs: Array
    residuals: Callable[[Array, Array], Array]  # [offset, sample, joint] from ours [sample] and theirs [offset, sample]
    sigma: float

    def at(self, rows: Array, offsets_s: Array) -> Array:
        """[offset, sample, joint] in body heights, for offsets [offset, 1] or [offset, sample]."""
        return self.residuals(self.ours[rows], self.second.between(self.theirs, self.first.time_s[rows] + offsets_s))

    def losses(self, rows: Array, offsets_s: Array) -> Array:
        """[offset, sample]: Cauchy's loss, as a mean over the joints; NaN where the second view has no picture."""
        chunks = np.array_split(offsets_s, -(-len(offsets_s) // _CHUNK))
        return np.concatenate([known_mean(np.log1p((self.at(rows, each) / self.sigma) ** 2), -1) for each in chunks])

    def samples(self, most: int) -> Array:
        """Rows of the first view, spread over all that the second may have seen."""
        reachable = np.abs(self.first.time_s - self.first.time_s.clip(*self.second.time_s[[0, -1]])) < MAX_OFFSET_S
        rows = np.flatnonzero(self.first.seen[:, 0] & reachable)
        return np.unique(rows[np.linspace(0, len(rows) - 1, most).astype(int)]) if len(rows) else rows


class Alignment(NamedTuple):
    offset_s: float  # of the second view's clock
    residual_heights: float  # the median there
    score: float = 0  # of the motion's evidence for it; 0 where the motion tells nothing
    sure: bool = False  # no other offset comes near, and it rests on enough time


def by_rays(first: Track, second: Track, cameras: tuple[Camera, Camera], sided: bool) -> Comparison:
    """By how far a joint's two rays are from meeting. Without `sided`, left and right are not told apart."""
    baseline, mirrored = unit(cameras[1].position_m - cameras[0].position_m), np.arange(len(LIMB_JOINTS)) ^ 1

    def rays(track: Track, camera: Camera) -> Array:
        """[keyframe, joint, 4]: each direction, and the person's angular height."""
        points_px = track.keypoints_px[:, 0]
        points_px = (points_px if sided else (points_px + points_px[:, MIRRORED_MARKERS]) / 2)[:, LIMB_JOINTS]
        heights = np.broadcast_to(track.height_px[..., None] / camera.focal_px, (*points_px.shape[:2], 1))
        return np.concatenate([unit(camera.unproject(points_px, 1.0) - camera.position_m), heights], -1)

    def residuals(ours: Array, theirs: Array) -> Array:
        """Sampson's distance, with the second view's sides as named or swapped, whichever fits."""
        normals, both = np.cross(baseline, ours[..., :3]), []
        for their in (theirs, theirs[:, :, mirrored]):
            variance = (normals**2).sum(-1) * their[..., 3] ** 2 + (1 - (their[..., :3] @ baseline) ** 2) * ours[
                ..., 3
            ] ** 2
            both.append(np.abs((normals * their[..., :3]).sum(-1)) / np.sqrt(variance + 1e-12))
        named, swapped = (known_mean(each, -1)[..., None] for each in both)
        return np.where(swapped < 0.5 * named, both[1], both[0])

    return Comparison(first, second, rays(first, cameras[0]), rays(second, cameras[1]), residuals, _SETTINGS.ray_sigma)


def by_poses(first: Track, second: Track, poses: tuple[Array, Array]) -> Comparison:
    """By how well one rotation takes one view's lifted poses [keyframe, joint, 3] to the other's."""

    def residuals(ours: Array, theirs: Array) -> Array:
        turns = best_rotation(ours.reshape(-1, 3), np.nan_to_num(theirs).reshape(len(theirs), -1, 3))
        return np.linalg.norm(ours @ turns[:, None] - theirs, axis=-1) / np.sqrt(2)

    return Comparison(
        first, second, poses[0][:, LIMB_JOINTS], poses[1][:, LIMB_JOINTS], residuals, _SETTINGS.pose_sigma
    )


def align(views: Comparison) -> Alignment:
    """The best constant offset. Of several that do about equally well, as in a motion that repeats, the smallest."""
    step_s, rows = _SETTINGS.step_s, views.samples(_SETTINGS.most_samples)
    if not len(rows):
        return Alignment(0.0, np.inf)
    time_s = views.first.time_s[rows]
    low_s, high_s = np.clip(views.second.time_s[[0, -1]] - time_s[[-1, 0]], -MAX_OFFSET_S, MAX_OFFSET_S)
    offsets_s = step_s * np.arange(np.floor(low_s / step_s), np.ceil(high_s / step_s) + 1)
    losses = views.losses(rows, offsets_s[:, None])
    overlaps = np.isfinite(losses).sum(1)
    if not overlaps.any():
        return Alignment(0.0, np.inf)
    # Against each sample's usual loss, joints at rest say nothing, and so do not reward a long overlap.
    gains = known_mean(known_mean(losses, 0) - losses, 1)
    possible = overlaps >= _SETTINGS.least_overlap * overlaps.max()
    scores = np.where(possible, gains * np.sqrt(overlaps), -np.inf)
    moved = gains[scores.argmax()] > _SETTINGS.clear_gain
    peaks = np.flatnonzero((scores >= np.roll(scores, 1)) & (scores >= np.roll(scores, -1)))
    rivals = peaks[scores[peaks] >= _SETTINGS.rival_share * scores.max()] if moved else np.flatnonzero(possible)
    nearest_s = offsets_s[rivals[np.abs(offsets_s[rivals]).argmin()]]
    alike = rivals[np.abs(offsets_s[rivals] - nearest_s) < (_SETTINGS.rival_apart_s if moved else 1e-9)]
    best = alike[scores[alike].argmax()]
    offset_s = offsets_s[best]
    if moved and 0 < best < len(scores) - 1 and np.isfinite(scores[best - 1 : best + 2]).all():
        before, peak, after = scores[best - 1 : best + 2]
        offset_s += step_s * (after - before) / (2 * (2 * peak - before - after) + 1e-12)
    found, shared_s = views.at(rows, np.array([[offset_s]])), overlaps[best] / len(rows) * np.ptp(time_s)
    sure = bool(moved and len(alike) == len(rivals) and shared_s > _SETTINGS.sure_overlap_s)
    residual = float(np.nanmedian(found)) if np.isfinite(found).any() else np.inf
    return Alignment(float(offset_s), residual, float(moved * gains[best] * np.sqrt(shared_s)), sure)
