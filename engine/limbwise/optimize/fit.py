"""One body in smooth motion, fitted to a track: the costs, and the order in which they come in."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from limbwise.body.skeleton import ANKLES
from limbwise.body.support import FEET, SIDES, supports
from limbwise.optimize.contacts import at_rest, floor_under, gaps, lowest_level
from limbwise.optimize.costs.contact import OnFloor, Planted
from limbwise.optimize.costs.hands import HandsTogether, hands_joined
from limbwise.optimize.costs.lifted import LiftedAngles, LiftedDepths
from limbwise.optimize.costs.limits import JointLimits, SpeedLimits
from limbwise.optimize.costs.pose_prior import PosePrior
from limbwise.optimize.costs.reprojection import Reprojection
from limbwise.optimize.costs.shared_priors import Proportions, SteadyClock, Viewpoint
from limbwise.optimize.costs.smoothness import Smoothness
from limbwise.optimize.holds import holding_hands
from limbwise.optimize.initial import initial_state
from limbwise.optimize.keypoint_motion import acceleration_scales, keypoint_speeds_px_s
from limbwise.optimize.problem import Problem
from limbwise.optimize.solver import solve
from limbwise.optimize.state import State
from limbwise.optimize.terms import Term

Cost = Callable[[State], Term]


class Round(NamedTuple):
    """One descent, under fixed scales and contacts. The floor comes in once the body is roughly in its place."""

    steps: int
    floor_robust_scale: float | None = None  # None leaves the floor out, and all contact
    reach_heights: float = 0  # A resting part other than a foot is drawn to the floor from this near.
    firm: bool = False  # Planted parts are held fast, and nothing may sink.


FREE, _GROUNDING, FINE, _FIRM, _BUNDLE = (
    Round(3),
    Round(3, 6, 0.1),
    Round(3, 2, 0.04),
    Round(3, 2, 0.03, True),
    Round(5),
)
_SINKING_ROBUST_SCALE = 30
_RAISED_HEIGHTS = 0.25  # A foot so far over the body's lowest part is off the floor, whatever up is.
_PIN_ROBUST_SCALE = 1e3  # A user's joint is no outlier.


def costs(problem: Problem, state: State, round_: Round) -> list[Cost]:
    """Scales and offsets are those of `state`, and stay fixed during a round."""
    track, settings = problem.track, problem.settings
    seconds, speeds_px_s = max(1, track.independence(1).sum()), keypoint_speeds_px_s(track, state)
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
        chosen += [Smoothness(problem, acceleration_scales(track, state), state), SpeedLimits(problem)]
        if round_.floor_robust_scale and settings.contact_weight:
            chosen += _contact_costs(problem, state, round_)
    return chosen


def _contact_costs(problem: Problem, state: State, round_: Round) -> list[Cost]:
    track, settings, still = problem.track, problem.settings, at_rest(problem, state)
    assert round_.floor_robust_scale is not None
    in_view, over = track.observed[..., ANKLES].any(), gaps(problem, state)
    near = (over < round_.reach_heights) | (FEET & (over < over.min(1, keepdims=True) + _RAISED_HEIGHTS))
    # The heel says little that the ankle does not, and a hand little that the wrist does not.
    on_floor = still * near * ~supports("heel", "hand")
    sinking = (settings.firm_sinking_weight if round_.firm else settings.sinking_weight) * in_view * np.ones_like(still)
    chosen: list[Cost] = [
        OnFloor(problem, on_floor, round_.floor_robust_scale),
        OnFloor(problem, sinking, _SINKING_ROBUST_SCALE if round_.firm else round_.floor_robust_scale, sinking=True),
    ]
    if on_floor.max() > 0.01:
        slip_m_s = settings.firm_slip_m_s if round_.firm else settings.slip_m_s
        chosen.append(Planted(problem, on_floor, slip_m_s, settings.slip_robust_scale))
    if (holding := holding_hands(problem, state)).any():
        chosen.append(
            Planted(problem, 1.0 * holding[:, SIDES] * supports("wrist"), settings.hold_slip_m_s, _PIN_ROBUST_SCALE)
        )
    return chosen


def free_variables(problem: Problem) -> list[Hashable]:
    """The first camera is the world, so it stays. So does all that a calibration gives."""
    if problem.path:  # The odometry has settled the focal length.
        return ["sizes", "up", "floor"]
    views = range(0 if problem.cameras.calibration else len(problem.cameras.views))
    return ["sizes", "up", "floor", *(("focal", view) for view in views), *_extrinsics(views[1:])]


def descended(problem: Problem, state: State, round_: Round, free: list[Hashable]) -> State:
    return solve(state, costs(problem, state, round_), round_.steps, free, problem.tick)


def fit_keyframes(problem: Problem, state: State, free: list[Hashable]) -> State:
    state = descended(problem, state, FREE, [])
    if "floor" in free:
        state = replace(state, floor_m=floor_under(problem, state, at_rest(problem, state)))
    for round_ in (_GROUNDING, FINE):
        state = descended(problem, state, round_, free)
    if "floor" in free:
        state = replace(state, floor_m=lowest_level(problem, state, at_rest(problem, state)))
    if len(problem.track.time_s) < 3:
        return state
    return descended(problem, state, _FIRM, [name for name in free if name == "floor"])


def bundle_adjust(problem: Problem) -> State:
    """A rough fit that frees the later cameras' poses and clocks. Held, a calibration's errors would pass for lags."""
    state, later = initial_state(problem), range(1, len(problem.cameras.views))
    free = [
        *(name for name in free_variables(problem) if isinstance(name, tuple) and name[0] == "focal"),
        *_extrinsics(later),
    ]
    free += [("lag", view) for view in later if len(problem.track.time_s) > 2]
    for _ in range(2):
        state = descended(problem, state, _BUNDLE, free)
    return state


def _extrinsics(views: range) -> list[Hashable]:
    return [(name, view) for view in views for name in ("rotation", "translation")]
