"""What joints cannot do, however the picture looks."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import BONES, HIP_LINE, LOWER_BONES, UPPER_BONES
from limbwise.optimize.solver import Linear, Term
from limbwise.optimize.state import OWN, SHARED, State

_KNEES = slice(2, 4)
_MOST_FLEXED, _MOST_BENT_BACK = np.cos(np.radians(158)), np.sin(np.radians(5))
_GIVE = 0.02


def hinge_limits(state: State) -> Term:
    """Elbows and knees do not fold flat, and knees do not bend forward."""
    upper, lower, left = (
        state.directions[:, UPPER_BONES],
        state.directions[:, LOWER_BONES],
        state.directions[:, [HIP_LINE]],
    )
    hinge = np.cross(upper[:, _KNEES], lower[:, _KNEES])
    excess = np.hstack([_MOST_FLEXED - (upper * lower).sum(-1), -_MOST_BENT_BACK - (hinge * left).sum(-1)])
    residuals = np.maximum(excess, 0) / _GIVE

    def linearise() -> Linear:
        gradients: Array = np.zeros((*excess.shape, BONES, 3))
        folds, knees = np.arange(4), np.arange(4, 6)
        gradients[:, folds, UPPER_BONES], gradients[:, folds, LOWER_BONES] = -lower, -upper
        gradients[:, knees, UPPER_BONES[_KNEES]] = np.cross(left, lower[:, _KNEES])
        gradients[:, knees, LOWER_BONES[_KNEES]] = np.cross(upper[:, _KNEES], left)
        gradients[:, knees, HIP_LINE] = -hinge
        slopes = np.zeros((*excess.shape, OWN + SHARED))
        slopes[..., 3:OWN] = np.einsum("krbi,kbij->krbj", gradients, state.bases).reshape(*excess.shape, -1)
        return Linear(residuals, slopes * (excess > 0)[..., None] / _GIVE)

    return Term((residuals**2).sum(1) / 2, linearise)
