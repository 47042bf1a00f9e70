"""What is known of the person's proportions and of the cameras before the person is looked at."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import AVERAGE_LENGTHS, SIZES, STATURE
from limbwise.cameras.vanishing_points import Perspective
from limbwise.optimize.solver import Linear, Term
from limbwise.optimize.state import FOCAL, LAG, LENGTHS, PER_VIEW, SHARED, SIZE_OF_BONE, TURN, UP, State, tangents

_FIRST_OF_SIZE = np.unique(SIZES, return_index=True)[1]
_LENGTH_SPREADS = np.array([0.05, 0.025, 0.025, 0.02, 0.02, 0.04, 0.03, 0.03, 0.025])
_STATURE_SPREAD = 0.005  # Without calibrated cameras, this alone sets the scale.
_LAG_SPREAD_S = 0.05


def _plain(residuals: Array, slopes: Array, weight: float, view: int | None = None) -> Term:
    scale = np.sqrt(weight)
    return Term(
        weight * residuals[None] @ residuals / 2, lambda: Linear(scale * residuals[None], scale * slopes[None], view)
    )


class Proportions:
    """Each length, and their sum from ankle to shoulder, against an average adult's of this height."""

    def __init__(self, height_m: float, weight: float) -> None:
        self._lengths_m, self._weight = AVERAGE_LENGTHS * height_m, weight

    def __call__(self, state: State) -> Term:
        stature_m = state.lengths_m @ STATURE
        each = np.log(state.lengths_m / self._lengths_m)[_FIRST_OF_SIZE] / _LENGTH_SPREADS
        slopes = np.zeros((len(each) + 1, SHARED))
        slopes[:-1, LENGTHS] = np.diag(1 / _LENGTH_SPREADS)
        slopes[-1, LENGTHS] = (state.lengths_m * STATURE) @ SIZE_OF_BONE / stature_m / _STATURE_SPREAD
        return _plain(
            np.append(each, np.log(stature_m / (self._lengths_m @ STATURE)) / _STATURE_SPREAD), slopes, self._weight
        )


class Viewpoint:
    """One view's focal length and up, against the scene's perspective or the typical one."""

    def __init__(self, view: int, expected: Perspective, weight: float) -> None:
        self._view, self._expected, self._weight = view, expected, weight

    def __call__(self, state: State) -> Term:
        expected, camera = self._expected, state.cameras[self._view]
        up, slopes = camera.rotation @ state.up, np.zeros((3, SHARED + PER_VIEW))
        slopes[0, SHARED + FOCAL], slopes[1:, UP] = 1, (camera.rotation @ tangents(state.up))[[0, 2]]
        slopes[1:, SHARED:][:, TURN] = np.cross(up, np.eye(3))[[0, 2]]
        misses = np.append(np.log(camera.focal_px / expected.focal_px), (up - expected.up)[[0, 2]])
        return _plain(expected.whitener @ misses, expected.whitener @ slopes, self._weight, self._view)


class SteadyClock:
    """A view's lag stays small, also where the person moves too little to tell it."""

    def __init__(self, view: int) -> None:
        self._view = view

    def __call__(self, state: State) -> Term:
        slopes = np.eye(1, SHARED + PER_VIEW, SHARED + LAG)
        return _plain(state.lags_s[[self._view]], slopes, _LAG_SPREAD_S**-2, self._view)
