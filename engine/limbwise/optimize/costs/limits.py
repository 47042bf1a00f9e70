"""What joints cannot do, however the picture looks."""

import numpy as np

from limbwise.body.limits import JOINT_LIMITS, Cones
from limbwise.body.model import PARENTS, SEGMENTS
from limbwise.optimize.solver import Linearisation, Term
from limbwise.optimize.state import State

_CONES = Cones.of(SEGMENTS, JOINT_LIMITS)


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
            return Linearisation(
                residuals[:, cones], [factors[..., None] * (normals @ state.pose.relative_spins(owners))[:, :, 0]]
            )

        return Term(float((residuals**2).sum()) / 2, linearise)
