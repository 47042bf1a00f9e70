"""Planted feet stay where they are, on one floor."""

from collections.abc import Hashable

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import ANKLE_HEIGHT, REST_MARKERS
from limbwise.geometry.rotations import tangents
from limbwise.optimize.costs.smoothness import difference_jacobians, differences
from limbwise.optimize.problem import Problem
from limbwise.optimize.solver import Term, robust_term
from limbwise.optimize.state import State

FEET = sk.markers("ankle", "toe")
FOOT_HEIGHTS = ANKLE_HEIGHT + REST_MARKERS[FEET, 1] - REST_MARKERS[sk.LEFT_ANKLE, 1]
"""Over the floor when planted, in body heights."""


class Planted:
    """speed / sigma of the points of the feet that stand still in the picture."""

    def __init__(self, problem: Problem, stillness: Array) -> None:
        """`stillness` [keyframe, point of `FEET`] runs from 0 to 1."""
        steps_s, self._settings = problem.track.steps_s[:, None], problem.settings
        self._factors = np.array([-1, 1]) / steps_s
        independence = np.minimum(steps_s / self._settings.acceleration_correlation_s, 1)
        self._weights = self._settings.contact_weight * np.minimum(stillness[1:], stillness[:-1]) * independence

    def __call__(self, state: State) -> Term:
        speeds, settings = differences(state, FEET, self._factors), self._settings
        return robust_term(
            speeds, settings.slip_m_s, self._weights, settings.slip_robust_scale,
            lambda: difference_jacobians(state, FEET, self._factors),
        )  # fmt: skip


class OnFloor:
    """height / sigma of planted feet, unless they are clearly on something else, and of any foot that sinks."""

    def __init__(self, problem: Problem, stillness: Array, robust_scale: float) -> None:
        track, settings = problem.track, problem.settings
        weights = settings.contact_weight * track.independence(settings.floor_correlation_s) * track.still_camera[:, 0]
        in_view = track.observed[..., FEET].any((0, 1))
        self._weights = weights[:, None] * np.hstack([stillness, settings.sinking_weight * in_view + 0 * stillness])
        self._heights_m, self._sigma_m = (
            FOOT_HEIGHTS * problem.height_m,
            settings.floor_sigma_heights * problem.height_m,
        )
        self._robust_scale = robust_scale

    def __call__(self, state: State) -> Term:
        feet_m = state.markers_m[:, FEET]
        gaps_m = feet_m @ state.up - state.floor_m - self._heights_m
        sunk = gaps_m < -self._sigma_m

        def both(jacobian: Array) -> Array:
            return np.hstack([jacobian, jacobian * sunk[..., None]])[:, :, None]

        def jacobians() -> tuple[list[Array], dict[Hashable, Array]]:
            by_pose, by_sizes = (both(state.up @ each[:, FEET]) for each in state.marker_jacobians)
            return [by_pose], {
                "sizes": by_sizes,
                "up": both(feet_m @ tangents(state.up)),
                "floor": both(-np.ones((*sunk.shape, 1))),
            }

        errors_m = np.hstack([gaps_m, (gaps_m + self._sigma_m) * sunk])[..., None]
        return robust_term(errors_m, self._sigma_m, self._weights, self._robust_scale, jacobians)
