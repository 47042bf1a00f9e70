"""Bounds that hold the truth nine times in ten.

The posterior knows neither the detector's lasting errors nor the model's. So a bound is the root of a weighted sum of
squares: the posterior's sigma, other predictors of error, and a floor for each kind of joint or angle.
`training/bounds.py` learns the weights and the floors by quantile regression.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import RESULT_JOINTS, without_side
from limbwise.optimize.uncertainty import Posterior

PATH = Path(__file__).with_name("bounds.json")
_USUAL_REPROJECTION_HEIGHTS = 0.01


class Terms(NamedTuple):
    """Of some joints or angles, in body heights or degrees."""

    kinds: list[str]  # [column]
    predictors: dict[str, Array]  # [keyframe, column]

    def bounds(self, weights: dict[str, float]) -> Array:
        """[keyframe, column]. `weights` has each sign's weight and each kind's floor."""
        weighted = np.linalg.norm([weights[name] * each for name, each in self.predictors.items()], axis=0)
        return np.hypot(weighted, [weights[kind] for kind in self.kinds])


def joint_terms(posterior: Posterior, height_m: float) -> Terms:
    unmeasured, (in_depth_m, reach_m) = posterior.depth_unmeasured[:, None], np.moveaxis(posterior.reach_m, -1, 0)
    predictors_m = _posterior_predictors(posterior, posterior.joint_sigmas_m) | {
        "lift_sigma": unmeasured * posterior.lift_sigmas_m,
        "lift_residual": unmeasured * posterior.lift_residuals_m[:, None] * reach_m / height_m,
        "depth_reach": unmeasured * in_depth_m,
    }
    predictors = {name: each / height_m for name, each in predictors_m.items()}
    return Terms([*map(without_side, RESULT_JOINTS)], predictors)


def angle_terms(posterior: Posterior) -> Terms:
    sigmas_deg = np.column_stack([*posterior.angle_sigmas_deg.values()])
    return Terms([*map(without_side, posterior.angle_sigmas_deg)], _posterior_predictors(posterior, sigmas_deg))


def radii90_m(posterior: Posterior, height_m: float) -> Array:
    """[keyframe, joint], relative to the pelvis."""
    return height_m * joint_terms(posterior, height_m).bounds(_weights()["joints"])


def bounds90_deg(posterior: Posterior) -> dict[str, Array]:
    bounds_deg = np.minimum(angle_terms(posterior).bounds(_weights()["angles"]), 180)
    return dict(zip(posterior.angle_sigmas_deg, bounds_deg.T, strict=True))


def _posterior_predictors(posterior: Posterior, sigmas: Array) -> dict[str, Array]:
    return {
        "sigma": sigmas,
        "sigma_by_reprojection": sigmas * posterior.reprojection_heights / _USUAL_REPROJECTION_HEIGHTS,
        "sigma_by_novelty": sigmas * posterior.novelty[:, None],
    }


@cache
def _weights() -> dict[str, dict[str, float]]:
    return json.loads(PATH.read_text())
