"""The model's mixtures over the bones' directions and gravity, in the trunk's frame."""

from functools import lru_cache

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import BONES_FROM_JOINTS, HIP_LINE, SHOULDER_LINE, SPINE
from limbwise.body.skeleton import JOINTS
from limbwise.geometry.rotations import axes, cross, tangents
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State
from limbwise.optimize.terms import Linearisation, Term
from limbwise.priors.mixture import Mixture
from limbwise.priors.model import Model
from limbwise.priors.posture import GROUPS, UP
from limbwise.priors.posture import directions as directions_in_trunk

_TAIL = 30  # degrees of freedom of each class's Student t, so that a pose never seen is still allowed
_TYPICAL_DISTANCE = 12  # squared; the median of fitted poses
_GROUP_WEIGHTS = {"arms": 0.6, "legs": 0.6, "body": 0.4}  # The groups overlap.


@lru_cache(maxsize=1)
def _blurred(model: Model, blur: float) -> dict[str, Mixture]:
    return {name: model.mixture(name, blur=blur) for name in GROUPS}


def novelty(problem: Problem, state: State) -> Array:
    """[keyframe]: by how much the Mahalanobis distance to the nearest class passes that of a typical pose."""
    mixture = _blurred(problem.model, problem.settings.pose_prior_blur)["body"]
    points = directions_in_trunk(state.markers_m, state.up)[:, GROUPS["body"]].reshape(len(state.markers_m), -1)
    distances = mixture.distances(points).min(1)
    return np.maximum(np.sqrt(distances / _TYPICAL_DISTANCE) - 1, 0)


class PosePrior:
    """-log of each mixture's density. Gauss-Newton sees the quadratic bound that EM would use."""

    def __init__(self, problem: Problem) -> None:
        settings = problem.settings
        self._weights = settings.pose_prior_weight * problem.track.independence(settings.pose_prior_correlation_s)
        self._mixtures = _blurred(problem.model, settings.pose_prior_blur)

    def __call__(self, state: State) -> Term:
        bones_m = BONES_FROM_JOINTS @ state.markers_m[:, : len(JOINTS)]
        lengths_m = np.linalg.norm(bones_m, axis=-1, keepdims=True)
        trunk = axes(bones_m[:, SPINE], (bones_m / lengths_m)[:, [HIP_LINE, SHOULDER_LINE]].sum(1))
        lines = bones_m / lengths_m @ trunk
        directions = lines.copy()
        directions[:, UP] = state.up @ trunk
        energy, responsibilities = 0.0, {}
        for name, mixture in self._mixtures.items():
            points, weights = directions[:, GROUPS[name]].reshape(len(lines), -1), _GROUP_WEIGHTS[name] * self._weights
            distances, power = mixture.distances(points), _TAIL + points.shape[1]
            log_joint = mixture.log_peaks - power / 2 * np.log1p(distances / _TAIL)
            highest = log_joint.max(1)
            densities = np.exp(log_joint - highest[:, None])
            energy -= weights @ (highest + np.log(totals := densities.sum(1)))
            responsibilities[name] = (weights / totals)[:, None] * densities * power / (_TAIL + distances)

        def linearise() -> Linearisation:
            by_body = _direction_jacobians(state, trunk, lines, lengths_m, directions)
            by_up = np.zeros((*directions.shape, 2))
            by_up[:, UP] = trunk.mT @ tangents(state.up)
            points = directions.reshape(len(lines), -1)
            gradient, curvature = np.zeros_like(points), np.zeros((*points.shape, points.shape[1]), np.float32)
            for name, weights in responsibilities.items():
                mixture, own = self._mixtures[name], np.arange(points.shape[1]).reshape(-1, 3)[GROUPS[name]].ravel()
                precision = np.tensordot(weights, mixture.precisions, 1)
                gradient[:, own] += np.matvec(precision, points[:, own]) - weights @ mixture.weighted_means
                curvature[:, own[:, None], own] += precision
            by_pose, by_sizes = np.split(by_body.reshape(*points.shape, -1), [state.frame_shape[1]], -1)
            return Linearisation(
                gradient, curvature, by_pose, {"sizes": by_sizes, "up": by_up.reshape(*points.shape, 2)}
            )

        return Term(float(energy), linearise)


def _direction_jacobians(state: State, *geometry: Array) -> Array:
    """[keyframe, direction, 3, unknown] in the trunk's frame, which the spine and the two cross lines turn as well."""
    trunk, lines, lengths_m, directions, bones, eye = (
        each.astype(np.float32) for each in (*geometry, BONES_FROM_JOINTS, np.eye(3))
    )
    by_joint = np.concatenate([each[:, : len(JOINTS)] for each in state.marker_jacobians], -1)
    by_bone = (bones @ by_joint.reshape(*by_joint.shape[:2], -1)).reshape(*lines.shape, -1)
    moves = (eye - lines[..., None] * lines[..., None, :]) / lengths_m[..., None] @ trunk.mT[:, None] @ by_bone
    across, across_moves = (each[:, HIP_LINE] + each[:, SHOULDER_LINE] for each in (lines, moves))
    twist = (across[:, 1:2] * moves[:, SPINE, 2] - across_moves[:, 2]) / np.maximum(across[:, :1], 0.1)
    spin = np.stack([moves[:, SPINE, 2], twist, -moves[:, SPINE, 0]], 1)
    moves[:, UP] = 0
    return moves + cross(eye, directions[:, :, None]) @ spin[:, None]
