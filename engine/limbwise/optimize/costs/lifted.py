"""What the temporal network says of all that one picture leaves open."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.bones import BONES_FROM_JOINTS
from limbwise.body.pose import JOINT_ANGLES, STEP_SIZE
from limbwise.missing import filled, known_mean
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State
from limbwise.optimize.terms import Jacobians, Term, robust_term

_UNSEEN_FACTOR = 4  # on the sigma of an angle that is only carried across a gap
_COUNT = len(sk.RESULT_JOINTS)
_JOINTS = [sk.HEAD, *sk.LIMB_JOINTS]
# From the joints' depths to each bone's own, and to each joint's behind the pelvis.
_DEPTHS = np.vstack(
    [BONES_FROM_JOINTS @ np.eye(len(sk.JOINTS), _COUNT), np.eye(_COUNT)[_JOINTS] - np.eye(_COUNT)[sk.PELVIS]],
    dtype=np.float32,
)


class LiftedDepths:
    """(depth - lifted depth) / sigma along one view's line of sight, of each bone and of each joint from the pelvis."""

    def __init__(self, view: int, problem: Problem, state: State) -> None:
        lifts, settings = problem.lifts, problem.settings
        self._sight, self._robust_scale = state.view_directions[:, view], settings.lift_robust_scale
        depths = (lifts.joints[:, view] @ state.paths[view].rotations @ self._sight[..., None])[..., 0]
        sigmas = np.hstack([lifts.bone_sigmas[:, view], lifts.depth_sigmas[:, view][:, _JOINTS]])
        self._targets_m, self._sigmas_m = (
            problem.height_m * np.nan_to_num(depths) @ _DEPTHS.T,
            problem.height_m * np.nan_to_num(sigmas, nan=1),
        )
        self._weights = (
            settings.depth_weight
            * np.isfinite(sigmas)
            * problem.track.independence(settings.lift_correlation_s)[:, None]
        )

    def __call__(self, state: State) -> Term:
        errors_m = (state.markers_m[:, :_COUNT] @ self._sight[..., None])[..., 0] @ _DEPTHS.T - self._targets_m

        def jacobians() -> Jacobians:
            by_pose, by_sizes = (
                (_DEPTHS @ (self._sight[:, None, None].astype(np.float32) @ each[:, :_COUNT])[:, :, 0])[:, :, None]
                for each in state.marker_jacobians
            )
            return by_pose, {"sizes": by_sizes}

        return robust_term(errors_m[..., None], self._sigmas_m, self._weights, self._robust_scale, jacobians)


class LiftedAngles:
    """(joint angle - lifted angle) / sigma. This alone tilts the pelvis, and twists a straight limb."""

    def __init__(self, problem: Problem) -> None:
        settings = problem.settings
        self._targets_rad, self._sigmas_rad = lifted_angles(problem)
        self._weights = settings.angle_weight * problem.track.independence(settings.lift_correlation_s)[:, None]
        self._robust_scale = settings.lift_robust_scale

    def __call__(self, state: State) -> Term:
        errors_rad, by_pose = state.pose.free_angles_rad - self._targets_rad, np.eye(STEP_SIZE)[JOINT_ANGLES, None]
        return robust_term(
            errors_rad[..., None], self._sigmas_rad, self._weights, self._robust_scale, lambda: (by_pose, {})
        )


def lifted_angles(problem: Problem) -> tuple[Array, Array]:
    """The views' weighted mean [keyframe, angle], carried across gaps, and its sigma. The views' errors are alike."""
    precisions, seen = problem.lifts.angle_sigmas**-2, problem.track.seen_at_all
    precision = known_mean(precisions[seen], 1)
    angles_rad, sigmas_rad = known_mean((problem.lifts.angles * precisions)[seen], 1) / precision, precision**-0.5
    return filled(angles_rad, seen), filled(sigmas_rad, seen) * np.where(seen, 1, _UNSEEN_FACTOR)[:, None]
