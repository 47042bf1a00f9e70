"""Joints from the rays of several views, and the vote on a view that disagrees with the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.body.skeleton import LIMB_JOINTS, READINGS
from limbwise.tracking.track import Track

_KNEE, _ROUNDS = 2.5, 4  # in spreads
_GUESS_SPREAD = 0.3  # body heights
# Losses of one view at one knot, summed over its limb joints.
_SUSPECT, _EXCHANGE_COST, _DISMISSAL_COST = 6.0, 2.5, 18.0


def triangulate(cameras: Sequence[Camera], points_px: Array, spreads: Array, guess_m: Array | None = None) -> Array:
    """[knot, joint, 3] nearest to the rays through [knot, view, joint, 2]; NaN where fewer than two see a joint.

    With `guess_m`, which settles what the rays leave open, every joint has an answer.
    """
    return _intersect(cameras, _directions(cameras, points_px), spreads, guess_m)


def misses_heights(cameras: Sequence[Camera], track: Track, joints_m: Array) -> Array:
    """[knot, view, joint] between keypoints and joints, as the pictures show it."""
    projected_px = np.stack([camera.project(joints_m) for camera in cameras], 1)
    return np.linalg.norm(projected_px - track.keypoints_px, axis=-1) / track.height_px[..., None]


def outvoted(cameras: Sequence[Camera], track: Track, height_m: float, dismiss: bool = True) -> Track:
    """With a view's sides exchanged where the others say so, and a view dismissed where two others agree against it."""
    directions, spreads = _directions(cameras, track.keypoints_px), height_m * track.spreads
    origins_m = np.array([camera.position_m for camera in cameras])
    order = np.broadcast_to(READINGS[0], spreads.shape).copy()
    dismissed = np.zeros(track.seen.shape, bool)

    def losses(knots: Array, view: int, reading: Array | None) -> Array:
        rays, spread = directions[knots], spreads[knots]
        rays[:, view], spread[:, view] = (
            (np.nan, np.nan) if reading is None else (rays[:, view, reading], spread[:, view, reading])
        )
        rays, spread = rays[:, :, LIMB_JOINTS], spread[:, :, LIMB_JOINTS]
        squares = _distances(origins_m, rays, _intersect(cameras, rays, spread, None)) ** 2 / (_KNEE * spread) ** 2
        return np.nansum(np.log1p(squares), (1, 2))

    for view in np.argsort(-np.nan_to_num(track.spreads).sum((0, 2)) / np.maximum(track.seen.sum(0), 1)):
        knots = np.flatnonzero(track.seen[:, view])
        knots = knots[losses(knots, view, READINGS[0]) > _SUSPECT]
        options = [losses(knots, view, reading) + _EXCHANGE_COST * bool(n) for n, reading in enumerate(READINGS)]
        outnumbered = dismiss & ((track.seen & ~dismissed)[knots].sum(1) > 2)
        options.append(np.where(outnumbered, losses(knots, view, None) + _DISMISSAL_COST, np.inf))
        choices = np.argmin(options, 0)
        dismissed[knots, view] = choices == len(READINGS)
        order[knots, view] = READINGS[choices % len(READINGS)]
        directions[:, view] = np.take_along_axis(directions[:, view], order[:, view, :, None], 1)
        spreads[:, view] = np.take_along_axis(spreads[:, view], order[:, view], 1)
        directions[dismissed] = np.nan
    blank, exchanged = np.where(dismissed, np.nan, 1)[..., None], (order != READINGS[0]).any(-1)
    return replace(
        track,
        keypoints_px=np.take_along_axis(track.keypoints_px, order[..., None], 2) * blank[..., None],
        spreads=np.take_along_axis(track.spreads, order, 2) * blank,
        observed=np.take_along_axis(track.observed, order, 2) & ~dismissed[..., None],
        lifted=np.where((exchanged | dismissed)[..., None, None], np.nan, track.lifted),
    )


def _directions(cameras: Sequence[Camera], points_px: Array) -> Array:
    rays = [camera.unproject(points_px[:, view], 1.0) - camera.position_m for view, camera in enumerate(cameras)]
    return unit(np.stack(rays, 1))


def _distances(origins_m: Array, directions: Array, points_m: Array) -> Array:
    return np.linalg.norm(np.cross(points_m[:, None] - origins_m[:, None], directions), axis=-1)


def _intersect(cameras: Sequence[Camera], directions: Array, spreads_m: Array, guess_m: Array | None) -> Array:
    origins_m, known = np.array([camera.position_m for camera in cameras]), np.isfinite(directions[..., 0] + spreads_m)
    directions, spreads_m = np.nan_to_num(directions), np.nan_to_num(spreads_m, nan=1)
    across = np.eye(3) - directions[..., None] * directions[..., None, :]
    pulls_m = origins_m[:, None] - directions * (directions * origins_m[:, None]).sum(-1, keepdims=True)
    weights, leaning = known / spreads_m**2, 1e-6 if guess_m is None else _GUESS_SPREAD**-2
    for _ in range(_ROUNDS):
        matrix = np.einsum("kvj,kvjab->kjab", weights, across) + leaning * np.eye(3)
        target = np.einsum("kvj,kvja->kja", weights, pulls_m) + leaning * (0 if guess_m is None else guess_m)
        points_m = np.linalg.solve(matrix, target[..., None])[..., 0]
        weights = known / (spreads_m**2 + (_distances(origins_m, directions, points_m) / _KNEE) ** 2)
    return np.where((known.sum(1) > 1)[..., None], points_m, np.nan) if guess_m is None else points_m
