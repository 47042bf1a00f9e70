"""The Laplace approximation of the fit's posterior, and the other predictors of how far a fit may be off."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.angles import angles_deg
from limbwise.missing import filled, known_mean
from limbwise.optimize.costs.pose_prior import novelty
from limbwise.optimize.fit import FINE, costs
from limbwise.optimize.problem import Problem
from limbwise.optimize.solver import linearised
from limbwise.optimize.state import State
from limbwise.optimize.windows import in_windows

_JOINTS = len(sk.RESULT_JOINTS)
_DRAWS, _ANGLE_DRAWS = 64, 20
_UNSEEN_ERROR_HEIGHTS = 0.03


class Posterior(NamedTuple):
    joint_sigmas_m: Array  # [keyframe, joint]: root-mean-square distance from its place relative to the pelvis
    angle_sigmas_deg: dict[str, Array]  # [keyframe]
    lift_sigmas_m: Array  # [keyframe, joint] in depth, by the lifting network
    lift_residuals_m: Array  # [keyframe]: the limb joints' mean distance in depth from that network's
    reach_m: Array  # [keyframe, joint, (along the line of sight, in all)] from the pelvis
    reprojection_heights: float  # the mean error of the limb joints
    novelty: Array  # [keyframe]: 0 for a pose that the pose prior knows, and about 1 for a strange one
    depth_unmeasured: Array  # [keyframe]


def posterior_of(problem: Problem, state: State, random: np.random.Generator) -> Posterior:
    track, names = problem.track, list(_angles(problem.only(slice(1)), state.only(slice(1))))

    def sigmas(part: Problem, state: State, free: list[Hashable]) -> Array:
        steps, shared = linearised([cost(state) for cost in costs(part, state, FINE)], state, free).draws(
            _DRAWS, random
        )
        by_pose, by_sizes = (each[:, :_JOINTS].reshape(len(steps), 3 * _JOINTS, -1) for each in state.marker_jacobians)
        moves_m = by_pose[..., 3:] @ steps[:, 3:].astype(np.float32) + (by_sizes @ shared["sizes"] if free else 0)
        drawn = (
            state.moved(steps[..., n], {name: each[:, n] for name, each in shared.items()}) for n in range(_ANGLE_DRAWS)
        )
        changes = np.array([[*_angles(part, each).values()] for each in drawn]) - [*_angles(part, state).values()]
        variances = [
            (moves_m**2).mean(-1).reshape(len(steps), _JOINTS, 3).sum(-1),
            (((changes + 180) % 360 - 180) ** 2).mean(0).T,
        ]
        return np.sqrt(np.hstack(variances))

    joint_sigmas_m, angle_sigmas = np.split(in_windows(sigmas, problem, state), [_JOINTS], 1)
    projected_px = np.stack(
        [
            path.project(camera, state.markers_m[:, sk.LIMB_JOINTS])
            for camera, path in zip(state.cameras, state.paths, strict=True)
        ],
        1,
    )
    errors = (
        np.linalg.norm(projected_px - track.keypoints_px[:, :, sk.LIMB_JOINTS], axis=-1) / state.px_per_m[..., None]
    )
    errors = known_mean(np.where(track.observed[..., sk.LIMB_JOINTS], errors, np.nan), (1, 2)) / problem.height_m
    return Posterior(
        joint_sigmas_m,
        dict(zip(names, angle_sigmas.T, strict=True)),
        *_against_lifts(problem, state),
        float(np.nan_to_num(errors, nan=_UNSEEN_ERROR_HEIGHTS).mean()),
        novelty(problem, state),
        state.depth_unmeasured(track.seen),
    )


def _against_lifts(problem: Problem, state: State) -> tuple[Array, Array, Array]:
    """In the first view that sees each keyframe."""
    first = np.arange(len(problem.track.seen)), problem.track.seen.argmax(1)
    joints_m, sight = state.markers_m[:, :_JOINTS] - state.pose.root_m[:, None], state.view_directions[first][..., None]
    lifted_m = (
        problem.height_m * problem.lifts.joints[first] @ np.stack([each.rotations for each in state.paths], 1)[first]
    )
    residuals_m = np.nan_to_num(np.abs((joints_m - lifted_m) @ sight)[:, sk.LIMB_JOINTS, 0].mean(1))
    sigmas_m = problem.height_m * filled(
        problem.lifts.depth_sigmas[first][problem.track.seen_at_all], problem.track.seen_at_all
    )
    return sigmas_m, residuals_m, np.dstack([np.abs(joints_m @ sight), np.linalg.norm(joints_m, axis=-1)])


def _angles(problem: Problem, state: State) -> dict[str, Array]:
    return angles_deg(state.pose, state.markers_m, state.up, problem.track.time_s)
