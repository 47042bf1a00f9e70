"""What the pictures say."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import AVERAGE_LENGTHS, BONES_FROM_JOINTS
from limbwise.geometry.camera import Camera
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS, PELVIS
from limbwise.tracking.track import Track
from limbwise.optimize.solver import Term, robust
from limbwise.optimize.state import FOCAL, LAG, PER_VIEW, SHIFT, TURN, State

_MIN_DEPTH_M = 0.1
# From joints' depths to deviations: each bone's own depth, and each limb joint's depth behind the pelvis.
_DEPTH_TERMS = np.vstack(
    [
        BONES_FROM_JOINTS / (0.45 * AVERAGE_LENGTHS[:, None]),
        (np.eye(len(JOINTS)) - np.eye(len(JOINTS))[PELVIS])[LIMB_JOINTS] / 0.09,
    ]
)
_LIFT_MEMORY_S, _LIFT_KNEE = 0.5, 0.9


class Reprojection:
    """(focal * xy / z - pixel) / spread in one view, for points that ride on joints at `offsets_m` [knot, joint, 3].

    Pixels are a pinhole's, from its principal point. They move at `speeds_px_s`, which tells the clock's lag.
    """

    def __init__(
        self, view: int, camera: Camera, points_px: Array, spreads_px: Array, weights: Array | float, knee: float,
        offsets_m: Array | float = 0, speeds_px_s: Array | float = 0,
    ) -> None:  # fmt: skip
        self._view, self._knee, self._offsets_m, self._speeds_px_s = view, knee, offsets_m, speeds_px_s
        self._points_px = np.nan_to_num(camera.rays(points_px) * camera.focal_px)
        self._weights = np.isfinite(points_px[..., 0] + spreads_px) * weights
        self._precision = 1 / np.nan_to_num(spreads_px, nan=1)[..., None]

    def __call__(self, state: State) -> Term:
        camera = state.cameras[self._view]
        seen_m = camera.from_world(state.joints_m + self._offsets_m)
        px_per_m = camera.focal_px / np.maximum(seen_m[..., 2:], _MIN_DEPTH_M)
        projected_px = seen_m[..., :2] * px_per_m

        def slopes() -> Array:
            lens = np.zeros((*projected_px.shape, 3))  # from a move in the camera's frame to one in the picture
            lens[..., :2], lens[..., 2] = np.eye(2), -projected_px / camera.focal_px
            lens *= (px_per_m * self._precision)[..., None]
            by_view = np.empty((*projected_px.shape, PER_VIEW))
            by_view[..., FOCAL], by_view[..., LAG] = (
                projected_px * self._precision,
                -self._speeds_px_s * self._precision,
            )
            by_view[..., TURN], by_view[..., SHIFT] = np.cross(seen_m[:, :, None], lens), lens
            return np.concatenate([lens @ camera.rotation @ state.joint_slopes, by_view], -1)

        misses_px = projected_px - self._points_px - self._speeds_px_s * state.lags_s[self._view]
        return robust(misses_px * self._precision, self._weights, self._knee, slopes, self._view)


class LiftedDepths:
    """Depths along a line of sight, against the two-stage model's, which alone has heard the network's own 3D."""

    def __init__(self, view: int, track: Track, state: State, height_m: float) -> None:
        self._sight, self._terms = state.sights[:, view], _DEPTH_TERMS / height_m
        depths = (track.lifted[:, view] @ state.cameras[view].rotation @ self._sight[..., None])[..., 0]
        self._targets = np.nan_to_num(depths) @ _DEPTH_TERMS.T
        known = np.isnan(depths) @ np.abs(_DEPTH_TERMS.T) == 0
        self._weights = known * track.shares(_LIFT_MEMORY_S)[:, None]

    def __call__(self, state: State) -> Term:
        residuals = (state.joints_m @ self._sight[..., None])[..., 0] @ self._terms.T - self._targets

        def slopes() -> Array:
            return (self._terms @ (self._sight[:, None, None] @ state.joint_slopes)[:, :, 0])[:, :, None]

        return robust(residuals[..., None], self._weights, _LIFT_KNEE, slopes)
