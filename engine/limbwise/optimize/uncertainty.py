"""From the fit's posterior to bounds that hold the truth nine times in ten.

The Laplace approximation knows neither the detector's lasting errors nor the model's. So its sigma is scaled by how
badly the keypoints fit, and joined by the lifting network's own sigma in depth and by the doubt about each joint's
centre and each angle's zero.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.angles import angles_deg
from limbwise.missing import known_mean
from limbwise.optimize.fit import costs
from limbwise.optimize.problem import Problem
from limbwise.optimize.solver import NormalEquations
from limbwise.optimize.state import State
from limbwise.optimize.windows import in_windows

_JOINTS = len(sk.RESULT_JOINTS)
_DRAWS, _ANGLE_DRAWS = 64, 24
_UNSEEN_ERROR_HEIGHTS = 0.03


class Posterior(NamedTuple):
    joint_sigmas_m: Array  # [keyframe, joint]: root-mean-square distance from its place relative to the pelvis
    angle_sigmas_deg: dict[str, Array]  # [keyframe]
    depth_sigmas_m: Array  # [keyframe, joint] by the lifting network, as far as no second view measures the depth
    reprojection_heights: float  # the mean error of the limb joints
    depth_unmeasured: Array  # [keyframe]


@dataclass(frozen=True)
class BoundSettings:
    """Fitted by `benchmarks/uncertainty.py`."""

    per_sigma: float = 0.9
    per_sigma_and_error: float = 150  # for each body height of reprojection error
    per_depth_sigma: float = 0.5
    measured_centre_share: float = 0.65
    per_angle_sigma: float = 1.2
    per_angle_sigma_and_error: float = 100


_CENTRE_HEIGHTS = {
    "pelvis": 0.002, "neck": 0.03, "head": 0.04, "shoulder": 0.037, "elbow": 0.024, "wrist": 0.024, "hip": 0.012,
    "knee": 0.019, "ankle": 0.029, "toe": 0.035, "heel": 0.035, "hand": 0.03, "nose": 0.04,
}  # fmt: skip
_CENTRES = np.array([_CENTRE_HEIGHTS[sk.without_side(name)] for name in sk.RESULT_JOINTS])
_ZERO_DEG = 4


def posterior_of(problem: Problem, state: State, random: np.random.Generator) -> Posterior:
    track, names = problem.track, list(_angles(problem.only(slice(1)), state.only(slice(1))))

    def sigmas(part: Problem, state: State, free: list[Hashable]) -> Array:
        steps, shared = NormalEquations.of([cost(state) for cost in costs(part, state)], state, free).draws(
            _DRAWS, random
        )
        by_pose, by_sizes = (each[:, :_JOINTS].reshape(len(steps), 3 * _JOINTS, -1) for each in state.marker_jacobians)
        moves_m = by_pose[..., 3:] @ steps[:, 3:] + (by_sizes @ shared["sizes"] if free else 0)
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
    projected_px = np.stack([camera.project(state.markers_m[:, sk.LIMB_JOINTS]) for camera in state.cameras], 1)
    errors = (
        np.linalg.norm(projected_px - track.keypoints_px[:, :, sk.LIMB_JOINTS], axis=-1) / state.px_per_m[..., None]
    )
    errors = known_mean(np.where(track.observed[..., sk.LIMB_JOINTS], errors, np.nan), (1, 2)) / problem.height_m
    unmeasured = state.depth_unmeasured(track.seen)
    depth_sigmas_m = problem.height_m * unmeasured[:, None] * np.nan_to_num(known_mean(problem.lifts.depth_sigmas, 1))
    error = float(np.nan_to_num(errors, nan=_UNSEEN_ERROR_HEIGHTS).mean())
    return Posterior(joint_sigmas_m, dict(zip(names, angle_sigmas.T, strict=True)), depth_sigmas_m, error, unmeasured)


def radii90_m(posterior: Posterior, height_m: float, settings: BoundSettings = BoundSettings()) -> Array:
    """[keyframe, joint], relative to the pelvis."""
    factor = np.hypot(settings.per_sigma, settings.per_sigma_and_error * posterior.reprojection_heights)
    centres_m = height_m * np.outer(
        np.interp(posterior.depth_unmeasured, (0, 1), (settings.measured_centre_share, 1)), _CENTRES
    )
    return np.linalg.norm(
        [factor * posterior.joint_sigmas_m, settings.per_depth_sigma * posterior.depth_sigmas_m, centres_m], axis=0
    )


def bounds90_deg(posterior: Posterior, settings: BoundSettings = BoundSettings()) -> dict[str, Array]:
    factor = np.hypot(settings.per_angle_sigma, settings.per_angle_sigma_and_error * posterior.reprojection_heights)
    return {
        name: np.minimum(np.hypot(factor * each, _ZERO_DEG), 180) for name, each in posterior.angle_sigmas_deg.items()
    }


def _angles(problem: Problem, state: State) -> dict[str, Array]:
    return angles_deg(state.pose, state.markers_m, state.up, problem.track.time_s)
