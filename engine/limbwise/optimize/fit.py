"""One rigid body in smooth motion, fitted to a track."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import AVERAGE_LENGTHS, bones_of
from limbwise.body.frames import part_axes, unit
from limbwise.body.parts import JOINT_PARTS
from limbwise.body.skeleton import PELVIS
from limbwise.cameras.vanishing_points import Perspective
from limbwise.missing import known_mean
from limbwise.priors.model import Model
from limbwise.geometry.placement import placed_lifts
from limbwise.cameras.camera_set import Rig
from limbwise.tracking.track import Track
from limbwise.cameras.voting import triangulate
from limbwise.optimize.activity import keypoint_speeds_px_s, stillness, vigour
from limbwise.optimize.costs.expectations import Proportions, SteadyClock, Viewpoint
from limbwise.optimize.costs.image import LiftedDepths, Reprojection
from limbwise.optimize.costs.limits import hinge_limits
from limbwise.optimize.costs.movement import FEET, FOOT_HEIGHTS, OnFloor, Planted, Smoothness
from limbwise.optimize.costs.posture import Posture
from limbwise.optimize.flips import with_best_flips
from limbwise.optimize.solver import Cost, joint_deviations_m, solve
from limbwise.optimize.state import FOCAL, LAG, PER_VIEW, SHARED, SHIFT, TURN, State


class Round(NamedTuple):
    steps: int
    blur: float  # on the postures' directions
    floor_knee: float | None  # None leaves the feet free


# From a broad prior to a sharp one; and the floor once the feet are roughly in their places, at first for all of them.
_ROUGH, _GROUNDING, _FINE = Round(4, 0.12, None), Round(5, 0.06, 20), Round(6, 0.03, 2)
_KEYPOINT_MEMORY_S, _KEYPOINT_KNEE = 0.08, 3.5
_FITTED_SPREAD, _CLICK_SPREAD, _CLICK_WEIGHT, _CLICK_KNEE = 0.02, 0.015, 12, 30
_SETTLING_STEPS = 6
_LENS_TRUST = 4  # Left to the body alone, the focal length comes out short.


@dataclass(frozen=True)
class ClipFit:
    model: Model
    rig: Rig
    perspectives: tuple[Perspective, ...]  # for the rig's first views
    height_m: float
    offsets: Array  # [joint, 3] from joints to keypoints, in body heights
    tick: Callable[[], None]
    contact: bool = True

    def first_guess(self, track: Track, shared: State | None = None, deepened: bool = True) -> State:
        """The lifted poses, moved onto the rays where several views see them, and carried straight across the gaps."""
        empty, lags_s = np.empty(0), np.zeros(len(self.rig.views))
        lengths_m, up = AVERAGE_LENGTHS * self.height_m, self.perspectives[0].up
        state = shared or State(empty, empty, lengths_m, self.rig.cameras, lags_s, up, 0)
        lifts_m = [placed_lifts(track, *each, state.lengths_m, deepened) for each in enumerate(state.cameras)]
        joints_m = known_mean(np.array(lifts_m), 0)
        seen = np.isfinite(joints_m[:, PELVIS, 0])
        if len(lifts_m) > 1:
            spreads_m = self.height_m * track.spreads[seen]
            joints_m[seen] = triangulate(state.cameras, track.keypoints_px[seen], spreads_m, joints_m[seen])

        def filled(values: Array) -> Array:
            flat = values.reshape(len(values), -1)
            columns = [np.interp(np.arange(len(seen)), np.flatnonzero(seen), column) for column in flat.T]
            return np.transpose(columns).reshape(len(seen), *values.shape[1:])

        directions = unit(filled(unit(bones_of(joints_m[seen]))))
        return replace(state, roots_m=filled(joints_m[seen, PELVIS]), directions=directions)

    def with_rig_settled(self, track: Track) -> State:
        """A rough fit of the clocks and the cameras' poses. Held, a calibration's small errors would pass for lags."""
        free, state = self._free(False), self.first_guess(track, deepened=False)
        free[:SHARED], later = False, free[SHARED:].reshape(-1, PER_VIEW)[1:]
        later[:, TURN], later[:, SHIFT], later[:, LAG] = True, True, len(track.time_s) > 2
        for _ in range(2):
            state = solve(state, self.costs(track, state, _ROUGH), _SETTLING_STEPS, free, self.tick)
        return state

    def refined(self, track: Track, state: State, frozen: bool) -> State:
        """`frozen` holds the lengths, the cameras and the floor."""
        if len(state.cameras) == 1:
            depths = LiftedDepths(0, track, state, self.height_m)
            state = with_best_flips(state, track, [depths, Posture(track, self.model, _ROUGH.blur), hinge_limits])
        state = self.descended(track, state, True, _ROUGH)
        if not frozen:
            heights_m = state.joints_m[:, FEET] @ state.up - FOOT_HEIGHTS * self.height_m
            planted = self.planted(track, state)
            floor_m = np.percentile(heights_m[planted] if planted.any() else heights_m.min(1), 35)
            state = replace(state, floor_m=float(floor_m))
        return self.descended(track, self.descended(track, state, frozen, _GROUNDING), frozen)

    def descended(self, track: Track, state: State, frozen: bool, settings: Round = _FINE) -> State:
        return solve(state, self.costs(track, state, settings), settings.steps, self._free(frozen), self.tick)

    def deviations_m(self, track: Track, state: State, frozen: bool, random: np.random.Generator) -> Array:
        return joint_deviations_m(state, self.costs(track, state), self._free(frozen), random)

    def planted(self, track: Track, state: State) -> Array:
        """[knot, foot point]."""
        return stillness(track, state.px_per_m)[:, FEET] > 0.5

    def costs(self, track: Track, state: State, settings: Round = _FINE) -> list[Cost]:
        """Scales and offsets are those of `state`, and stay fixed during a round."""
        # The network's errors on one person do not average out, so expectations weigh in once for each second.
        seconds, lone = max(1, track.shares(1).sum()), len(state.cameras) == 1
        costs: list[Cost] = [
            Proportions(self.height_m, seconds),
            *(Viewpoint(*each, _LENS_TRUST * seconds) for each in enumerate(self.perspectives)),
            *(SteadyClock(view) for view in range(1, len(state.cameras))),
            *self._picture_costs(track, state),
            Posture(track, self.model, settings.blur),
            hinge_limits,
        ]
        if len(track.time_s) > 2:
            costs.append(Smoothness(track, vigour(track, state.px_per_m), state.cameras[0].focal_px if lone else None))
            if settings.floor_knee and self.contact:
                still = stillness(track, state.px_per_m)
                costs += [Planted(track, still), OnFloor(track, still[:, FEET], self.height_m, settings.floor_knee)]
        return costs

    def _picture_costs(self, track: Track, state: State) -> list[Cost]:
        shares, speeds_px_s = track.shares(_KEYPOINT_MEMORY_S)[:, None], np.nan_to_num(keypoint_speeds_px_s(track))
        offsets_m = self.height_m * (part_axes(state.joints_m)[:, JOINT_PARTS] @ self.offsets[..., None])[..., 0]
        costs: list[Cost] = []
        for view, camera in enumerate(state.cameras):
            px_per_height = state.px_per_m[:, [view]] * self.height_m
            spreads_px, keypoints_px = track.spreads[:, view] * px_per_height, track.keypoints_px[:, view]
            riding = offsets_m, speeds_px_s[:, view]
            costs.append(Reprojection(view, camera, keypoints_px, spreads_px, shares, _KEYPOINT_KNEE, *riding))
            costs.append(LiftedDepths(view, track, state, self.height_m))
            for points_px, spread, weights, knee in (
                (track.clicks_px[:, view], _CLICK_SPREAD, _CLICK_WEIGHT, _CLICK_KNEE),
                (track.fitted_px[:, view], _FITTED_SPREAD, shares, _KEYPOINT_KNEE),
            ):
                if np.isfinite(points_px).any():
                    costs.append(Reprojection(view, camera, points_px, spread * px_per_height, weights, knee))
        return costs

    def _free(self, frozen: bool) -> Array:
        """[SHARED + views * PER_VIEW]. The first camera is the world, so it stays."""
        by_view = np.zeros((len(self.rig.views), PER_VIEW), bool)
        by_view[:, FOCAL] = by_view[1:, TURN] = by_view[1:, SHIFT] = not self.rig.calibration
        return np.append(np.ones(SHARED, bool), by_view) & (not frozen)
