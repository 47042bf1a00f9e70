"""How bodies move: smoothly, and with planted feet that stay where they are, on one floor."""

from collections.abc import Callable

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.tracking.track import Track
from limbwise.optimize.solver import Term, robust
from limbwise.optimize.state import FLOOR, FOCAL, OWN, PER_VIEW, UP, State, tangents

FEET = sk.ANKLES + sk.TOES
FOOT_HEIGHTS = np.array([0.045, 0.045, 0.012, 0.012])
"""Over the floor when planted, in body heights."""
# A joint's usual acceleration, in m/s^2.
_LIVELINESS = 2.5 * np.array([1, 1, 1.3, 1.2, 1.2, 2, 2, 3, 3, 1.1, 1.1, 2.2, 2.2, 3, 3, 3.5, 3.5])
_MEMORY_S, _SMOOTH_KNEE = 0.05, 2
_SLIP_M_S, _SLIP_KNEE = 0.15, 3
_FLOOR_MEMORY_S, _FLOOR_SPREAD_HEIGHTS, _SUNK_WEIGHT = 0.2, 0.008, 0.3


def _differences(state: State, joints: list[int] | slice, factors: Array) -> tuple[Array, Callable[[], Array]]:
    """The sum over consecutive knots of `factors` [group, knot] times the joints, and its slopes."""
    groups, span = factors.shape
    values = np.sum([factors[:, k, None, None] * state.joints_m[k : k + groups, joints] for k in range(span)], 0)

    def slopes() -> Array:
        parts = [factors[:, k, None, None, None] * state.joint_slopes[k : k + groups, joints] for k in range(span)]
        return np.concatenate([*(part[..., :OWN] for part in parts), sum(part[..., OWN:] for part in parts)], -1)

    return values, slopes


class Smoothness:
    """Each joint's acceleration, under a loss with heavy tails: impacts and throws are rare but real."""

    def __init__(self, track: Track, vigour: Array, focal_px: float | None) -> None:
        """`vigour` [knot, joint] scales the accelerations that are expected. `focal_px` is that of a lone view."""
        self._focal_px = focal_px
        before_s, after_s = track.steps_s[:-1], track.steps_s[1:]
        linked = np.isfinite(before_s + after_s)
        before_s, after_s = np.where(linked, before_s, 1), np.where(linked, after_s, 1)
        span_s = (before_s + after_s) / 2
        self._factors = np.column_stack([1 / before_s, -1 / before_s - 1 / after_s, 1 / after_s]) / span_s[:, None]
        self._precision = 1 / (_LIVELINESS * vigour[1:-1])[..., None]
        self._weights = (linked * np.minimum(span_s / _MEMORY_S, 1))[:, None]

    def __call__(self, state: State) -> Term:
        values, raw_slopes = _differences(state, slice(None), self._factors)
        if self._focal_px is None:
            precision = self._precision[..., None]
            return robust(values * self._precision, self._weights, _SMOOTH_KNEE, lambda: raw_slopes() * precision)
        # A shorter lens brings the person nearer and shrinks their motion in depth. Undoing that for
        # the pelvis keeps this cost from favouring short lenses.
        excess = self._focal_px / state.cameras[0].focal_px - 1
        pelvis = values[:, sk.PELVIS, 2:].copy()
        values[..., 2] += excess * pelvis

        def slopes() -> Array:
            result = np.pad(raw_slopes(), ((0, 0), (0, 0), (0, 0), (0, PER_VIEW)))
            result[:, :, 2] += excess * result[:, :1, 2]
            result[:, :, 2, FOCAL - PER_VIEW] -= (1 + excess) * pelvis
            return result * self._precision[..., None]

        return robust(values * self._precision, self._weights, _SMOOTH_KNEE, slopes, 0)


class Planted:
    """The speed of joints that stand still in the picture."""

    def __init__(self, track: Track, stillness: Array) -> None:
        """`stillness` [knot, joint] runs from 0 to 1."""
        self._joints = np.flatnonzero(stillness.any(0)).tolist()
        self._factors = np.array([-1, 1]) / (track.steps_s[:, None] * _SLIP_M_S)
        self._weights = (
            np.minimum(stillness[1:], stillness[:-1])[:, self._joints]
            * np.minimum(track.steps_s / _MEMORY_S, 1)[:, None]
        )

    def __call__(self, state: State) -> Term:
        values, slopes = _differences(state, self._joints, self._factors)
        return robust(values, self._weights, _SLIP_KNEE, slopes)


class OnFloor:
    """Planted feet lie on the floor, unless they are clearly on something else; and no foot sinks into it."""

    def __init__(self, track: Track, planted: Array, height_m: float, knee: float) -> None:
        """`planted` [knot, foot point] runs from 0 to 1."""
        self._shares = track.shares(_FLOOR_MEMORY_S)[:, None] * track.still_camera[:, :1]
        self._planted, self._heights_m = planted, FOOT_HEIGHTS * height_m
        self._knee, self._spread_m = knee, _FLOOR_SPREAD_HEIGHTS * height_m

    def __call__(self, state: State) -> Term:
        feet_m = state.joints_m[:, FEET]
        gaps = (feet_m @ state.up - state.floor_m - self._heights_m) / self._spread_m
        sunk = gaps < -1

        def slopes() -> Array:
            result = state.up @ state.joint_slopes[:, FEET]
            result[..., OWN:][..., UP], result[..., OWN + FLOOR] = feet_m @ tangents(state.up), -1
            return np.hstack([result, result * sunk[..., None]])[:, :, None] / self._spread_m

        weights = np.hstack([self._planted, np.full_like(self._planted, _SUNK_WEIGHT)]) * self._shares
        return robust(np.hstack([gaps, (gaps + 1) * sunk])[..., None], weights, self._knee, slopes)
