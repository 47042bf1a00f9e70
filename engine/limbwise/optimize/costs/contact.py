"""Planted parts stay where they are, on one floor, and nothing sinks under it."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.support import SUPPORTS, underside_m
from limbwise.geometry.rotations import tangents
from limbwise.optimize.costs.smoothness import difference_jacobians
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State
from limbwise.optimize.terms import Jacobians, Term, robust_term, stencilled


class Planted:
    """speed / sigma of the parts that stand still."""

    def __init__(self, problem: Problem, planted: Array, sigma_m_s: float, robust_scale: float) -> None:
        """`planted` [keyframe, support] runs from 0 to 1."""
        steps_s, settings = problem.track.steps_s[:, None], problem.settings
        self._stencil, self._sigma_m_s, self._robust_scale = np.array([-1, 1]) / steps_s, sigma_m_s, robust_scale
        independence, used = np.minimum(steps_s / settings.acceleration_correlation_s, 1), planted.max(0) > 0.01
        self._markers = np.array(SUPPORTS)[used].tolist()
        self._weights = (settings.contact_weight * np.minimum(planted[1:], planted[:-1]) * independence)[:, used]

    def __call__(self, state: State) -> Term:
        return robust_term(
            stencilled(state.markers_m[:, self._markers], self._stencil), self._sigma_m_s, self._weights,
            self._robust_scale, lambda: difference_jacobians(state, self._markers, self._stencil), self._stencil,
        )  # fmt: skip


class OnFloor:
    """height / sigma over the floor. With `sinking`, only of what lies more than a sigma under it."""

    def __init__(self, problem: Problem, weights: Array, robust_scale: float, sinking: bool = False) -> None:
        """`weights` are [keyframe, support]."""
        track, settings = problem.track, problem.settings
        each = settings.contact_weight * track.independence(settings.floor_correlation_s) * track.still_camera[:, 0]
        self._weights, self._robust_scale, self._sinking = each[:, None] * weights, robust_scale, sinking
        self._height_m, self._sigma_m = problem.height_m, settings.floor_sigma_heights * problem.height_m

    def __call__(self, state: State) -> Term:
        gaps_m = (
            underside_m(state.markers_m, state.up, self._height_m) - state.floor_m + self._sinking * self._sigma_m / 2
        )
        weights = self._weights * (gaps_m < 0 if self._sinking else 1)
        used = np.append(0, 1 + np.flatnonzero(weights[:, 1:].max(0) > 1e-3))
        markers = np.array(SUPPORTS)[used]

        def jacobians() -> Jacobians:
            by_pose, by_sizes = (
                (state.up.astype(np.float32) @ each[:, markers])[:, :, None] for each in state.marker_jacobians
            )
            by_up = (state.markers_m[:, markers] @ tangents(state.up))[:, :, None]
            return by_pose, {"sizes": by_sizes, "up": by_up, "floor": -np.ones_like(by_up[..., :1])}

        return robust_term(gaps_m[:, used, None], self._sigma_m, weights[:, used], self._robust_scale, jacobians)
