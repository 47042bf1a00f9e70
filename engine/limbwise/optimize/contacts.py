"""Which parts of the body are at rest, and where the floor is. Arrays are [keyframe, support]."""

import numpy as np

from limbwise.arrays import Array, sigmoid
from limbwise.body import skeleton as sk
from limbwise.body.support import FEET, HANDS, SIDES, SUPPORTS, supports, underside_m
from limbwise.optimize.holds import SURE_HAND, holding_hands
from limbwise.optimize.keypoint_motion import keypoint_speeds_px_s, local_derivative, stillness
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State

_FLOOR_PERCENTILE, _LOWEST_PERCENTILE = 35, 4
# In body heights: a lower level that is a step of its own; how near the floor a part bears on it; and how far
# behind the heels a seat must be.
_STEP, _TOUCHING, _SEATED = 0.07, 0.022, 0.13
_DROP = 0.15  # likewise. To hold a body up from so far under the floor, the fit would push it off its keypoints.
_SLIDING_WIDTH_S, _SLIDING_SIGMA_M_S = 0.06, 0.05
_RESTING_M_S, _SPEED_WIDTH_S, _NEARBY_S = 0.3, 0.04, 1.0


def at_rest(problem: Problem, state: State) -> Array:
    """From 0 to 1, by the keypoints. A hidden hand is taken to rest while the other does."""
    track = problem.track
    still = stillness(track, keypoint_speeds_px_s(track, state), state.px_per_m)
    # From the front, a foot on a belt rests in the picture, and only the body's pose shows it go.
    velocities_m_s = local_derivative(track, state.markers_m[:, None], _SLIDING_WIDTH_S, 1)[:, 0]
    still *= sigmoid(
        (problem.settings.sliding_m_s - np.nan_to_num(np.linalg.norm(velocities_m_s, axis=-1))) / _SLIDING_SIGMA_M_S
    )
    wrists = sk.markers("wrist")
    hidden = track.confidence[..., wrists].max(1) < SURE_HAND
    still[:, wrists] = still[:, sk.markers("hand")] = np.maximum(still[:, wrists], hidden * still[:, wrists[::-1]])
    still[:, sk.PELVIS], still[:, sk.HEAD] = still[:, sk.HIPS].max(1), still[:, sk.markers("ear", "nose")].max(1)
    return still[:, SUPPORTS]


def gaps(problem: Problem, state: State) -> Array:
    """Over the floor, in body heights."""
    return (underside_m(state.markers_m, state.up, problem.height_m) - state.floor_m) / problem.height_m


def floor_under(problem: Problem, state: State, still: Array) -> float:
    """The usual height of the parts that rest and are the body's lowest; else that of its lowest part."""
    heights_m = underside_m(state.markers_m, state.up, problem.height_m)
    bearing = _bearing(problem, heights_m, still)
    return float(np.percentile(heights_m[bearing] if bearing.any() else heights_m.min(1), _FLOOR_PERCENTILE))


def lowest_level(problem: Problem, state: State, still: Array) -> float:
    """The floor, or the foot of the steps where the person also stands lower, or the bottom of a drop."""
    heights_m = underside_m(state.markers_m, state.up, problem.height_m)
    bearing = _bearing(problem, heights_m, still)
    reached_m = float(np.percentile(heights_m.min(1), _LOWEST_PERCENTILE))
    if not bearing.any():
        return reached_m
    stood_m = float(np.percentile(heights_m[bearing], _LOWEST_PERCENTILE))
    floor_m = stood_m if stood_m < state.floor_m - _STEP * problem.height_m else state.floor_m
    return reached_m if reached_m < floor_m - _DROP * problem.height_m else floor_m


def grounded(problem: Problem, state: State, still: Array) -> bool:
    return bool(_bearing(problem, underside_m(state.markers_m, state.up, problem.height_m), still).any())


def bearing_weight(problem: Problem, state: State, still: Array) -> Array:
    """On the floor, a belt, a step, a bar or a seat."""
    track, points_m, over = problem.track, state.markers_m[:, SUPPORTS], gaps(problem, state)
    velocities_m_s = np.nan_to_num(local_derivative(track, points_m[:, None], _SPEED_WIDTH_S, 1)[:, 0])
    resting = np.linalg.norm(velocities_m_s, axis=-1) < _RESTING_M_S
    # A foot on a belt slides, and no foot nearby in time rests.
    nearby = np.nan_to_num(local_derivative(track, 1.0 * resting[:, None, FEET].max(-1), _NEARBY_S, 0))
    on_belt = FEET & (nearby < 0.3) & (np.abs(velocities_m_s @ state.up) < _RESTING_M_S)
    on_step = FEET & resting & (still > 0.5) & (over < over.min(1, keepdims=True) + _TOUCHING)
    holding = HANDS & holding_hands(problem, state)[:, SIDES]
    behind = (
        ((state.markers_m[:, sk.markers("heel")] - state.pose.root_m[:, None]) * _ahead(state)[:, None]).sum(-1).min(1)
    )
    seated = supports("pelvis") & (still > 0.5) & (behind[:, None] > _SEATED * problem.height_m)
    upright, feet_seen = state.pose.rotations[:, 1, :, 1] @ state.up > 0.5, track.observed[..., sk.ANKLES].max((1, 2))
    seated &= (upright & feet_seen)[:, None]
    return ((over < _TOUCHING) & (resting | on_belt)) | on_step | holding | seated


def _ahead(state: State) -> Array:
    """[keyframe, 3]: the level direction that the hips face."""
    return np.cross(state.pose.pelvis[..., 0], state.up)


def _bearing(problem: Problem, heights_m: Array, still: Array) -> Array:
    lowest = heights_m < heights_m.min(1, keepdims=True) + _STEP * problem.height_m
    # What hangs lowest is on no floor while the feet are out of view.
    return (still > 0.5) & lowest & problem.track.observed[..., sk.ANKLES].any()
