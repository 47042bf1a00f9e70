"""Hands that move as one, as on a club, a bat or a weight."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LEFT_WRIST, RIGHT_WRIST, SHOULDERS
from limbwise.filters import windows
from limbwise.geometry.rotations import unit
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State
from limbwise.optimize.terms import Jacobians, Term, robust_term

_CLOSE_HEIGHTS, _SHORTEST_S = 0.085, 1.0
_DOUBT_SIGMAS = 2  # are taken off a gap, so that the guess at a hidden wrist does not part the hands
_LEAST_TURN_RAD = np.radians(55)
_MEDIAN_KEYFRAMES = 5
_SIGMA_HEIGHTS, _ROBUST_SCALE = 0.02, 50


def hands_joined(problem: Problem, state: State) -> Array:
    """[keyframe], for a lone view.

    From the side, two hands overlap however far apart they are. A gap would show as the trunk turns, so wrists that
    stay close in the picture through a turn are close in space.
    """
    track, joined = problem.track, np.zeros(len(problem.track.time_s), bool)
    gaps = np.linalg.norm(track.keypoints_px[:, 0, LEFT_WRIST] - track.keypoints_px[:, 0, RIGHT_WRIST], axis=1)
    sigmas = track.sigmas[:, 0, [LEFT_WRIST, RIGHT_WRIST]].max(1)
    gaps = np.nan_to_num(gaps / state.px_per_m[:, 0] / problem.height_m - _DOUBT_SIGMAS * sigmas, nan=np.inf)
    close = windows(gaps < _CLOSE_HEIGHTS, _MEDIAN_KEYFRAMES).mean(-1) > 0.5
    left, sight = unit(-np.diff(state.markers_m[:, SHOULDERS], axis=1)[:, 0]), state.view_directions[:, 0]
    turns_rad = np.arccos((left * sight).sum(1).clip(-1, 1))
    for rows in np.split(np.arange(len(close)), np.flatnonzero((close != np.roll(close, 1)) | ~track.joined)[1:]):
        joined[rows] = (
            close[rows[0]] and np.ptp(track.time_s[rows]) > _SHORTEST_S and np.ptp(turns_rad[rows]) > _LEAST_TURN_RAD
        )
    return joined


class HandsTogether:
    """(left wrist - right wrist) / sigma, in the keyframes in which they are joined."""

    def __init__(self, problem: Problem, joined: Array) -> None:
        self._sigma_m = _SIGMA_HEIGHTS * problem.height_m
        self._weights = (joined * problem.track.independence(problem.settings.keypoint_correlation_s))[:, None]

    def __call__(self, state: State) -> Term:
        def gap(values: Array) -> Array:
            return values[:, [LEFT_WRIST]] - values[:, [RIGHT_WRIST]]

        def jacobians() -> Jacobians:
            by_pose, by_sizes = map(gap, state.marker_jacobians)
            return by_pose, {"sizes": by_sizes}

        return robust_term(gap(state.markers_m), self._sigma_m, self._weights, _ROBUST_SCALE, jacobians)
