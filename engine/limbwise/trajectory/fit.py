"""One rigid body in smooth motion, fitted to a track."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.bones import AVERAGE_LENGTHS, JOINTS_FROM_BONES, bones_of
from limbwise.body.frames import part_axes, unit
from limbwise.body.parts import AVERAGE_OFFSETS, JOINT_PARTS
from limbwise.evidence.perspective import Perspective
from limbwise.priors.model import Model
from limbwise.priors.networks import JOINT_COUNT
from limbwise.trajectory.activity import stillness, vigour
from limbwise.trajectory.costs.expectations import Proportions, Viewpoint
from limbwise.trajectory.costs.image import LiftedDepths, Reprojection
from limbwise.trajectory.costs.limits import hinge_limits
from limbwise.trajectory.costs.movement import FEET, FOOT_HEIGHTS, OnFloor, Planted, Smoothness
from limbwise.trajectory.costs.posture import Posture
from limbwise.trajectory.placement import root_for
from limbwise.trajectory.solver import Cost, joint_deviations_m, solve
from limbwise.trajectory.state import State
from limbwise.trajectory.track import Track


class Round(NamedTuple):
    steps: int
    blur: float  # on the postures' directions
    floor_knee: float | None  # None leaves the feet free


# From a broad prior to a sharp one; and the floor once the feet are roughly in their places, at first for all of them.
_ROUGH, _GROUNDING, _FINE = Round(8, 0.12, None), Round(12, 0.06, 20), Round(20, 0.03, 2)
_KEYPOINT_MEMORY_S, _KEYPOINT_KNEE = 0.08, 3.5
_FITTED_SPREAD, _CLICK_SPREAD, _CLICK_WEIGHT, _CLICK_KNEE = 0.02, 0.015, 12, 30
_LENS_TRUST = 4  # Left to the body alone, the focal length comes out short.
_DEEPENING = (1, 1, 2)  # An average of poses is too flat, and descent flattens a pose more easily than it deepens one.


@dataclass(frozen=True)
class ClipFit:
    model: Model
    perspective: Perspective
    height_m: float
    offsets: Array  # [joint, 3] from joints to keypoints, in body heights
    tick: Callable[[], None]
    contact: bool = True

    def first_guess(self, track: Track, shared: State | None = None, deepened: bool = True) -> State:
        """The lifted poses, set down where their keypoints are, and carried straight across the gaps."""
        seen = np.isfinite(track.lifted[:, sk.PELVIS, 0])
        poses = track.lifted[seen]
        poses[:, sk.TOES] = poses[:, sk.ANKLES] + (0, 1e-3, 0)
        poses[:, sk.TOES] = (
            poses[:, sk.ANKLES] + part_axes(poses)[:, JOINT_PARTS[sk.ANKLES]] @ AVERAGE_OFFSETS[sk.LEFT_TOE]
        )
        directions = unit(bones_of(poses) * (_DEEPENING if deepened else 1))
        state = shared or State(
            poses, directions, AVERAGE_LENGTHS * self.height_m, self.perspective.focal_px, self.perspective.up, 0
        )
        poses_m = JOINTS_FROM_BONES @ (directions * state.lengths_m[:, None])
        roots_m = root_for(poses_m[:, :JOINT_COUNT], track.keypoints_px[seen, :JOINT_COUNT] / state.focal_px)

        def filled(values: Array) -> Array:
            columns = [
                np.interp(np.arange(len(seen)), np.flatnonzero(seen), column)
                for column in values.reshape(len(values), -1).T
            ]
            return np.transpose(columns).reshape(len(seen), *values.shape[1:])

        return replace(state, roots_m=filled(roots_m), directions=unit(filled(directions)))

    def refined(self, track: Track, state: State, frozen: bool = False) -> State:
        """`frozen` holds the lengths, the camera and the floor."""
        state = solve(state, self.costs(track, state, _ROUGH), _ROUGH.steps, True, self.tick)
        if not frozen:
            heights_m, planted = (
                state.joints_m[:, FEET] @ state.up - FOOT_HEIGHTS * self.height_m,
                self.planted(track, state),
            )
            state = replace(
                state, floor_m=float(np.percentile(heights_m[planted] if planted.any() else heights_m.min(1), 35))
            )
        for each in (_GROUNDING, _FINE):
            state = solve(state, self.costs(track, state, each), each.steps, frozen, self.tick)
        return state

    def deviations_m(self, track: Track, state: State, frozen: bool, random: np.random.Generator) -> Array:
        return joint_deviations_m(state, self.costs(track, state), frozen, random)

    def planted(self, track: Track, state: State) -> Array:
        """[knot, foot point]."""
        return stillness(track, state.px_per_m)[:, FEET] > 0.5

    def costs(self, track: Track, state: State, settings: Round = _FINE) -> list[Cost]:
        """Scales and offsets are those of `state`, and stay fixed during a round."""
        px_per_height, shares = state.px_per_m[:, None] * self.height_m, track.shares(_KEYPOINT_MEMORY_S)[:, None]
        offsets_m = self.height_m * (part_axes(state.joints_m)[:, JOINT_PARTS] @ self.offsets[..., None])[..., 0]
        # The network's errors on one person do not average out, so expectations weigh in once for each second.
        seconds = max(1, track.shares(1).sum())
        costs: list[Cost] = [
            Proportions(self.height_m, seconds),
            Viewpoint(self.perspective, _LENS_TRUST * seconds),
            Reprojection(track.keypoints_px, track.spreads * px_per_height, shares, offsets_m, _KEYPOINT_KNEE),
            LiftedDepths(track, state, self.height_m),
            Posture(track, self.model, settings.blur),
            hinge_limits,
        ]
        if np.isfinite(track.clicks_px).any():
            costs.append(Reprojection(track.clicks_px, _CLICK_SPREAD * px_per_height, _CLICK_WEIGHT, 0, _CLICK_KNEE))
        if np.isfinite(track.fitted_px).any():
            costs.append(Reprojection(track.fitted_px, _FITTED_SPREAD * px_per_height, shares, 0, _KEYPOINT_KNEE))
        if len(track.time_s) > 2:
            costs.append(Smoothness(track, vigour(track, state.px_per_m), state.focal_px))
            if settings.floor_knee and self.contact:
                still = stillness(track, state.px_per_m)
                costs += [Planted(track, still), OnFloor(track, still[:, FEET], self.height_m, settings.floor_knee)]
        return costs
