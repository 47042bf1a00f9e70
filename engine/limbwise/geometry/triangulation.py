"""Points from the rays of several views."""

from collections.abc import Sequence

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit

ROBUST_SCALE = 2.5
"""The distance of a ray from its point, in sigmas, at which its weight has halved."""
_ROUNDS = 4
_GUESS_SIGMA_M = 0.3


def ray_directions(cameras: Sequence[Camera], points_px: Array) -> Array:
    """[frame, view, point, 3] in the world, through [frame, view, point, 2]."""
    rays = [camera.unproject(points_px[:, view], 1.0) - camera.position_m for view, camera in enumerate(cameras)]
    return unit(np.stack(rays, 1))


def ray_distances_m(cameras: Sequence[Camera], directions: Array, points_m: Array) -> Array:
    """[frame, view, point] from each ray to its point [frame, point, 3]."""
    origins_m = np.array([camera.position_m for camera in cameras])
    return np.linalg.norm(np.cross(points_m[:, None] - origins_m[:, None], directions), axis=-1)


def triangulate(cameras: Sequence[Camera], directions: Array, sigmas_m: Array, guess_m: Array | None = None) -> Array:
    """[frame, point, 3] nearest to the rays, by iteratively reweighted least squares under Cauchy's loss.

    A point is NaN where fewer than two views see it, unless `guess_m` settles what the rays leave open.
    """
    origins_m, known = np.array([camera.position_m for camera in cameras]), np.isfinite(directions[..., 0] + sigmas_m)
    directions, sigmas_m = np.nan_to_num(directions), np.nan_to_num(sigmas_m, nan=1)
    across = np.eye(3) - directions[..., None] * directions[..., None, :]
    nearest_m = origins_m[:, None] - directions * (directions * origins_m[:, None]).sum(-1, keepdims=True)
    weights, prior = known / sigmas_m**2, 1e-6 if guess_m is None else _GUESS_SIGMA_M**-2
    for _ in range(_ROUNDS):
        matrix = np.einsum("kvj,kvjab->kjab", weights, across) + prior * np.eye(3)
        target = np.einsum("kvj,kvja->kja", weights, nearest_m) + prior * (0 if guess_m is None else guess_m)
        points_m = np.linalg.solve(matrix, target[..., None])[..., 0]
        weights = known / (sigmas_m**2 + (ray_distances_m(cameras, directions, points_m) / ROBUST_SCALE) ** 2)
    return np.where((known.sum(1) > 1)[..., None], points_m, np.nan) if guess_m is None else points_m
