"""What joints cannot do, however the picture looks."""

import numpy as np

from limbwise.body.limits import JOINT_LIMITS, Cones
from limbwise.body.model import FREE_AXES, PARENTS, SEGMENTS, segments
from limbwise.body.pose import JOINT_ANGLES, STEP_SIZE
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State
from limbwise.optimize.terms import Linearisation, Term

_CONES = Cones.of(SEGMENTS, JOINT_LIMITS)
_SEGMENTS, _AXES = (each[3:] for each in np.nonzero(FREE_AXES))
_TWISTS = (_AXES == 1) | np.isin(_SEGMENTS, segments("hand", "head"))  # which keypoints show poorly


class JointLimits:
    """The cones of `body.limits`. A turn w changes the cosine between axes a and b by w . (b x a)."""

    def __init__(self, weight: float) -> None:
        self._scale = np.sqrt(weight)

    def __call__(self, state: State) -> Term:
        residuals = self._scale * _CONES.residuals(state.pose.local)

        def linearise() -> Linearisation:
            cones = np.flatnonzero(residuals.any(0))
            owners, rotations = _CONES.owner[cones], state.pose.rotations
            parent_axes = rotations[:, PARENTS[owners]] @ _CONES.parent_axis[cones, :, None]
            normals = np.cross(parent_axes.mT, (rotations[:, owners] @ _CONES.own_axis[cones, :, None]).mT)
            factors = self._scale * np.sqrt(_CONES.weight[cones]) * (residuals[:, cones] > 0)
            jacobian = factors[..., None] * (normals @ state.pose.relative_spins(owners))[:, :, 0]
            return Linearisation(residuals[:, cones], np.ones_like(factors), jacobian)

        return Term(float((residuals**2).sum()) / 2, linearise)


class SpeedLimits:
    """(|change of a joint angle| - limit * time) / sigma, where that is positive.

    Two twists of a limb can put its joints in much the same places, and this keeps a fit from leaping between them.
    """

    def __init__(self, problem: Problem) -> None:
        settings, steps_s = problem.settings, problem.track.steps_s[:, None]
        self._most_rad = steps_s * np.where(_TWISTS, settings.fastest_twist_rad_s, settings.fastest_swing_rad_s)
        self._sigma_rad = settings.speed_limit_sigma_rad

    def __call__(self, state: State) -> Term:
        changes_rad = np.diff(state.pose.free_angles_rad, axis=0)
        residuals = (changes_rad - changes_rad.clip(-self._most_rad, self._most_rad)) / self._sigma_rad

        def linearise() -> Linearisation:
            angles = np.flatnonzero(residuals.any(0))
            jacobian, stencil = np.eye(STEP_SIZE)[None, JOINT_ANGLES][:, angles], np.tile([-1, 1], (len(residuals), 1))
            return Linearisation(
                residuals[:, angles], residuals[:, angles] != 0, jacobian, {}, stencil / self._sigma_rad
            )

        return Term(float((residuals**2).sum()) / 2, linearise)
