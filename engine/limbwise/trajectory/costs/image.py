"""What the picture says."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import AVERAGE_LENGTHS, BONES_FROM_JOINTS
from limbwise.body.frames import unit
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS, PELVIS
from limbwise.trajectory.solver import Term, robust
from limbwise.trajectory.state import FOCAL, OWN, State
from limbwise.trajectory.track import Track

_MIN_DEPTH_M = 0.1
# From joints' depths to deviations: each bone's own depth, and each limb joint's depth behind the pelvis.
_DEPTH_TERMS = np.vstack(
    [
        BONES_FROM_JOINTS / (0.45 * AVERAGE_LENGTHS[:, None]),
        (np.eye(len(JOINTS)) - np.eye(len(JOINTS))[PELVIS])[LIMB_JOINTS] / 0.09,
    ]
)
_LIFT_MEMORY_S, _LIFT_KNEE = 0.3, 0.9


class Reprojection:
    """(focal * xy / z - pixel) / spread, for points that ride on the joints at `offsets_m` [knot, joint, 3]."""

    def __init__(
        self, points_px: Array, spreads_px: Array, weights: Array | float, offsets_m: Array | float, knee: float
    ) -> None:
        self._points_px, self._offsets_m, self._knee = np.nan_to_num(points_px), offsets_m, knee
        self._weights = np.isfinite(points_px[..., 0] + spreads_px) * weights
        self._precision = 1 / np.nan_to_num(spreads_px, nan=1)[..., None]

    def __call__(self, state: State) -> Term:
        points_m = state.joints_m + self._offsets_m
        px_per_m = state.focal_px / np.maximum(points_m[..., 2:], _MIN_DEPTH_M)
        projected_px = points_m[..., :2] * px_per_m

        def slopes() -> Array:
            moves = state.joint_slopes
            result = px_per_m[..., None] * (
                moves[:, :, :2] - (projected_px / state.focal_px)[..., None] * moves[:, :, 2:]
            )
            result[..., OWN + FOCAL] = projected_px
            return result * self._precision[..., None]

        return robust((projected_px - self._points_px) * self._precision, self._weights, self._knee, slopes)


class LiftedDepths:
    """Depths along the line of sight, against the two-stage model's, which alone has heard the network's own 3D."""

    def __init__(self, track: Track, state: State, height_m: float) -> None:
        self._sight, self._terms = unit(state.roots_m), _DEPTH_TERMS / height_m
        depths = (track.lifted @ self._sight[..., None])[..., 0]
        self._targets = np.nan_to_num(depths) @ _DEPTH_TERMS.T
        self._weights = (np.isnan(depths) @ np.abs(_DEPTH_TERMS.T) == 0) * track.shares(_LIFT_MEMORY_S)[:, None]

    def __call__(self, state: State) -> Term:
        residuals = (state.joints_m @ self._sight[..., None])[..., 0] @ self._terms.T - self._targets

        def slopes() -> Array:
            return (self._terms @ (self._sight[:, None, None] @ state.joint_slopes)[:, :, 0])[:, :, None]

        return robust(residuals[..., None], self._weights, _LIFT_KNEE, slopes)
