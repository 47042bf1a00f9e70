"""How bodies move: smoothly."""

from collections.abc import Hashable

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State
from limbwise.optimize.terms import (
    Jacobians,
    Term,
    acceleration_stencil,
    robust_term,
    stencilled,
)

# Each marker's usual acceleration, relative to the pelvis's. There are enough of them to hold every turn.
_ACCELERATION_SCALES = {
    "pelvis": 1, "lumbar": 1, "ear": 1.8, "nose": 1.8, "shoulder": 1.2, "elbow": 2, "wrist": 3, "index_knuckle": 5,
    "pinky_knuckle": 5, "hip": 1.1, "knee": 2.2, "ankle": 3, "big_toe": 5, "small_toe": 5,
}  # fmt: skip
_MARKERS = sk.markers(*_ACCELERATION_SCALES)
_FACTORS = np.array([_ACCELERATION_SCALES[sk.without_side(sk.MARKERS[marker])] for marker in _MARKERS])


def difference_jacobians(state: State, markers: list[int], stencil: Array) -> tuple[Array, dict[Hashable, Array]]:
    """Of some markers' differences between keyframes."""
    by_pose, by_sizes = (each[:, markers] for each in state.marker_jacobians)
    return by_pose, {"sizes": stencilled(by_sizes, stencil)}


class Smoothness:
    """Accelerations are penalised, less so where the 2D keypoints move fast."""

    def __init__(self, problem: Problem, scales: Array, state: State) -> None:
        """`scales` [keyframe, marker] are those of `acceleration_scales`."""
        steps_s, settings = problem.track.steps_s, problem.settings
        linked = np.isfinite(steps_s[:-1] + steps_s[1:])
        before_s, after_s = np.where(linked, steps_s[:-1], 1), np.where(linked, steps_s[1:], 1)
        span_s = (before_s + after_s) / 2
        self._stencil = acceleration_stencil(before_s, after_s)
        self._sigmas = settings.acceleration_m_s2 * _FACTORS * scales[1:-1, _MARKERS]
        self._weights = (linked * np.minimum(span_s / settings.acceleration_correlation_s, 1))[:, None]
        self._robust_scale = settings.acceleration_robust_scale
        self._focal_px = state.cameras[0].focal_px if len(state.cameras) == 1 and not state.path else None

    def __call__(self, state: State) -> Term:
        accelerations = stencilled(state.markers_m[:, _MARKERS], self._stencil)
        # A shorter lens brings the person nearer and shrinks their motion in depth. Undoing that for the pelvis keeps
        # this cost from favouring short lenses.
        excess, of_pelvis = (
            self._focal_px / state.cameras[0].focal_px - 1 if self._focal_px else 0,
            accelerations[:, :1, 2].copy(),
        )
        accelerations[..., 2] += excess * of_pelvis

        def jacobians() -> Jacobians:
            by_pose, shared = difference_jacobians(state, _MARKERS, self._stencil)
            if self._focal_px:
                by_pose[:, :, 2, 2] *= 1 + excess
                shared["focal", 0] = np.zeros((*accelerations.shape, 1))
                shared["focal", 0][:, :, 2, 0] = -(1 + excess) * of_pelvis
            return by_pose, shared

        return robust_term(accelerations, self._sigmas, self._weights, self._robust_scale, jacobians, self._stencil)
