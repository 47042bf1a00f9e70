"""What is known of the person's proportions and of the camera before the person is looked at."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import AVERAGE_LENGTHS, SIZES, SPINE, TIPS
from limbwise.body.skeleton import LEFT_ANKLE, LEFT_KNEE
from limbwise.evidence.perspective import Perspective
from limbwise.trajectory.solver import Linear, Term
from limbwise.trajectory.state import FOCAL, LENGTHS, SHARED, SIZE_OF_BONE, UP, State, tangents

_FIRST_OF_SIZE = np.unique(SIZES, return_index=True)[1]
_LENGTH_SPREADS = np.array([0.05, 0.025, 0.025, 0.02, 0.02, 0.04, 0.03, 0.03, 0.025])
_STATURE = np.isin(range(len(SIZES)), [SPINE, *np.flatnonzero(np.isin(TIPS, (LEFT_KNEE, LEFT_ANKLE)))])
_STATURE_SPREAD = 0.005  # This alone sets the scale.


def _plain(residuals: Array, slopes: Array, weight: float) -> Term:
    scale = np.sqrt(weight)
    return Term(weight * residuals[None] @ residuals / 2, lambda: Linear(scale * residuals[None], scale * slopes[None]))


class Proportions:
    """Each length, and their sum from ankle to shoulder, against an average adult's of this height."""

    def __init__(self, height_m: float, weight: float) -> None:
        self._lengths_m, self._weight = AVERAGE_LENGTHS * height_m, weight

    def __call__(self, state: State) -> Term:
        stature_m = state.lengths_m @ _STATURE
        each = np.log(state.lengths_m / self._lengths_m)[_FIRST_OF_SIZE] / _LENGTH_SPREADS
        slopes = np.zeros((len(each) + 1, SHARED))
        slopes[:-1, LENGTHS] = np.diag(1 / _LENGTH_SPREADS)
        slopes[-1, LENGTHS] = (state.lengths_m * _STATURE) @ SIZE_OF_BONE / stature_m / _STATURE_SPREAD
        return _plain(
            np.append(each, np.log(stature_m / (self._lengths_m @ _STATURE)) / _STATURE_SPREAD), slopes, self._weight
        )


class Viewpoint:
    """The focal length and up, against the scene's perspective or the typical one."""

    def __init__(self, expected: Perspective, weight: float) -> None:
        self._expected, self._weight = expected, weight

    def __call__(self, state: State) -> Term:
        expected, slopes = self._expected, np.zeros((3, SHARED))
        slopes[0, FOCAL], slopes[1:, UP] = 1, tangents(state.up)[[0, 2]]
        misses = np.append(np.log(state.focal_px / expected.focal_px), (state.up - expected.up)[[0, 2]])
        return _plain(expected.whitener @ misses, expected.whitener @ slopes, self._weight)
