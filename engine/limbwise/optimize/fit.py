"""One body in smooth motion, fitted to a track: the costs, and the order in which they come in."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.optimize.costs.contact import FEET, FOOT_HEIGHTS, OnFloor, Planted
from limbwise.optimize.costs.hands import HandsTogether, hands_joined
from limbwise.optimize.costs.lifted import LiftedAngles, LiftedDepths
from limbwise.optimize.costs.limits import JointLimits, SpeedLimits
from limbwise.optimize.costs.pose_prior import PosePrior
from limbwise.optimize.costs.reprojection import Reprojection
from limbwise.optimize.costs.shared_priors import Proportions, SteadyClock, Viewpoint
from limbwise.optimize.costs.smoothness import Smoothness
from limbwise.optimize.initial import initial_state
from limbwise.optimize.keypoint_motion import acceleration_scales, keypoint_speeds_px_s, stillness
from limbwise.optimize.problem import Problem
from limbwise.optimize.solver import Term, solve
from limbwise.optimize.state import State

Cost = Callable[[State], Term]

# Steps of each round. The floor comes in once the feet are roughly in their places, at first for all of them.
_FREE_FEET_STEPS, _GROUNDING_STEPS, _FINE_STEPS, _BUNDLE_STEPS = 3, 3, 4, 5
_GROUNDING_SCALE, _FLOOR_SCALE = 20, 2
_FLOOR_PERCENTILE = 35
_PIN_ROBUST_SCALE = 1e3  # A user's joint is no outlier.


def costs(problem: Problem, state: State, floor_scale: float | None = _FLOOR_SCALE) -> list[Cost]:
    """Scales and offsets are those of `state`, and stay fixed during a round. With no `floor_scale`, feet are free."""
    track, settings = problem.track, problem.settings
    seconds, speeds_px_s = max(1, track.independence(1).sum()), keypoint_speeds_px_s(track)
    chosen: list[Cost] = [
        Proportions(problem.height_m, settings.size_weight * seconds),
        *(Viewpoint(*each, settings.viewpoint_weight * seconds) for each in enumerate(problem.perspectives)),
        *(SteadyClock(view) for view in range(1, len(state.cameras))),
        LiftedAngles(problem),
        JointLimits(settings.limit_weight),
    ]
    offsets_m = state.pose.offsets_m(state.sizes_m, problem.keypoint_offsets)
    independence = track.independence(settings.keypoint_correlation_s)[:, None]
    for view, camera in enumerate(state.cameras):
        px_per_height, pinned = (
            state.px_per_m[:, [view]] * problem.height_m,
            np.isfinite(track.pinned_px[:, view, :, 0]),
        )
        if track.seen[:, view].any():
            chosen.append(Reprojection(
                view, camera, track.keypoints_px[:, view], track.sigmas[:, view] * px_per_height,
                independence * ~pinned, settings.keypoint_robust_scale, offsets_m, np.nan_to_num(speeds_px_s[:, view]),
            ))  # fmt: skip
            chosen += [LiftedDepths(view, problem, state)] if settings.depth_weight else []
        if pinned.any():
            sigmas_px = track.pin_sigmas[:, [view]] * px_per_height * np.ones(pinned.shape)
            chosen.append(Reprojection(view, camera, track.pinned_px[:, view], sigmas_px, 1, _PIN_ROBUST_SCALE))
    if len(state.cameras) == 1 and (joined := hands_joined(problem, state)).any():
        chosen.append(HandsTogether(problem, joined))
    if settings.pose_prior_weight:
        chosen.append(PosePrior(problem))
    if len(track.time_s) > 2:
        chosen += [Smoothness(problem, acceleration_scales(track, state.px_per_m), state), SpeedLimits(problem)]
        if floor_scale and settings.contact_weight:
            still = stillness(track, speeds_px_s, state.px_per_m)[:, FEET]
            chosen += [Planted(problem, still), OnFloor(problem, still, floor_scale)]
    return chosen


def free_variables(problem: Problem) -> list[Hashable]:
    """The first camera is the world, so it stays. So does all that a calibration gives."""
    views = range(0 if problem.cameras.calibration else len(problem.cameras.views))
    return ["sizes", "up", "floor", *(("focal", view) for view in views), *_extrinsics(views[1:])]


def fit_keyframes(problem: Problem, state: State, free: list[Hashable]) -> State:
    state = solve(state, costs(problem, state, None), _FREE_FEET_STEPS, [], problem.tick)
    if "floor" in free:
        heights_m, planted = (
            state.markers_m[:, FEET] @ state.up - FOOT_HEIGHTS * problem.height_m,
            planted_feet(problem, state),
        )
        state = replace(
            state,
            floor_m=float(np.percentile(heights_m[planted] if planted.any() else heights_m.min(1), _FLOOR_PERCENTILE)),
        )
    state = solve(state, costs(problem, state, _GROUNDING_SCALE), _GROUNDING_STEPS, free, problem.tick)
    return solve(state, costs(problem, state), _FINE_STEPS, free, problem.tick)


def bundle_adjust(problem: Problem) -> State:
    """A rough fit that frees the later cameras' poses and clocks. Held, a calibration's errors would pass for lags."""
    state, later = initial_state(problem), range(1, len(problem.cameras.views))
    free = [
        *(name for name in free_variables(problem) if isinstance(name, tuple) and name[0] == "focal"),
        *_extrinsics(later),
    ]
    free += [("lag", view) for view in later if len(problem.track.time_s) > 2]
    for _ in range(2):
        state = solve(state, costs(problem, state, None), _BUNDLE_STEPS, free, problem.tick)
    return state


def planted_feet(problem: Problem, state: State) -> Array:
    """[keyframe, point of `FEET`]."""
    return stillness(problem.track, keypoint_speeds_px_s(problem.track), state.px_per_m)[:, FEET] > 0.5


def _extrinsics(views: range) -> list[Hashable]:
    return [(name, view) for view in views for name in ("rotation", "translation")]
