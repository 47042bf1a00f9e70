"""What the pictures say."""

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import cross
from limbwise.optimize.state import State
from limbwise.optimize.terms import Jacobians, Term, robust_term

_NEAREST_M = 0.1


class Reprojection:
    """(f xy / z - pixel - speed * lag) / sigma in one view, for points that ride on the markers at `offsets_m`.

    Pixels are undistorted, and counted from the principal point. Arrays are [keyframe, marker, ...].
    """

    def __init__(
        self, view: int, camera: Camera, points_px: Array, sigmas_px: Array, weights: Array | float,
        robust_scale: float, offsets_m: Array | None = None, speeds_px_s: Array | None = None,
    ) -> None:  # fmt: skip
        known = np.isfinite(points_px[..., 0] + sigmas_px)
        self._view, self._robust_scale, self._markers = view, robust_scale, np.flatnonzero(known.any(0))
        self._points_px = np.nan_to_num(camera.rays(points_px[:, self._markers]) * camera.focal_px)
        self._weights, self._sigmas_px = (
            (known * weights)[:, self._markers],
            np.where(known, sigmas_px, 1)[:, self._markers],
        )
        self._offsets_m = 0 if offsets_m is None else offsets_m[:, self._markers]
        self._speeds_px_s = 0 * self._points_px if speeds_px_s is None else speeds_px_s[:, self._markers]

    def __call__(self, state: State) -> Term:
        view, camera, path = self._view, state.cameras[self._view], state.paths[self._view]
        seen_m = path.from_world(state.markers_m[:, self._markers] + self._offsets_m)
        px_per_m = camera.focal_px / np.maximum(seen_m[..., 2:], _NEAREST_M)
        projected_px = seen_m[..., :2] * px_per_m

        def jacobians() -> Jacobians:
            by_seen = np.zeros((*projected_px.shape, 3))  # from a move in the camera's frame to one in the picture
            by_seen[..., :2], by_seen[..., 2] = (
                np.eye(2),
                -projected_px / camera.focal_px * (seen_m[..., 2:] > _NEAREST_M),
            )
            by_seen *= px_per_m[..., None]
            by_world = (by_seen @ path.rotations[:, None]).astype(np.float32)
            by_pose, by_sizes = (by_world @ each[:, self._markers] for each in state.marker_jacobians)
            return by_pose, {
                "sizes": by_sizes,
                ("focal", view): projected_px[..., None],
                ("rotation", view): cross(seen_m[:, :, None], by_seen),
                ("translation", view): by_seen,
                ("lag", view): -self._speeds_px_s[..., None],
            }

        errors_px = projected_px - self._points_px - self._speeds_px_s * state.lags_s[view]
        return robust_term(errors_px, self._sigmas_px, self._weights, self._robust_scale, jacobians)
