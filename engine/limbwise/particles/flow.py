"""Where the joints have gone since the last fit, by optical flow on the flesh that could be seen then."""

from functools import cache

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.bones import TIPS
from limbwise.body.parts import PART_ORIGINS
from limbwise.particles.scoring.probes import FLESH_STEPS, seen_flesh
from limbwise.silhouettes.window import SURE_ODDS, Window

# The two joints between which each capsule's flesh is taken to move.
_ENDS = np.array(
    [(sk.LEFT_HIP, sk.LEFT_SHOULDER), (sk.RIGHT_HIP, sk.RIGHT_SHOULDER), *zip(PART_ORIGINS[1:], TIPS, strict=True)]
)
_FLOW_SIGMA_PX = 8.5  # Neighbouring points err alike, so each counts for little.
_ROUND_TRIP_PX = 1.5


@cache
def _flow() -> cv2.DISOpticalFlow:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(0)
    flow.setVariationalRefinementIterations(0)
    return flow


def person_alone(window: Window, odds: Array) -> Array:
    """Grey pixels with the scene painted out, so that a still scene does not hold thin limbs back."""
    grey = cv2.cvtColor(window.pixels, cv2.COLOR_RGB2GRAY)
    return ((70 + 0.72 * grey) * (0.5 + odds / (2 * SURE_ODDS))).astype(np.uint8)


def flow_both_ways(before: Array, after: Array) -> tuple[Array, Array]:
    return _flow().calc(before, after, None), _flow().calc(after, before, None)  # type: ignore[call-overload]


def joint_steps_px(
    forward: Array, backward: Array, outlines: Array, expected_px: Array, sigma_px: Array
) -> tuple[Array, Array]:
    """Each joint's step [joint, 2] between two windows' pixels, and its sigma [joint].

    `expected_px` and `sigma_px` are the prior, which is all that a hidden limb has.
    """
    points, seen = seen_flesh(outlines)
    capsule, step, _ = np.nonzero(seen)
    start = points[seen]
    moves = _at(forward, start)
    sound = np.linalg.norm(moves + _at(backward, start + moves), axis=1) < _ROUND_TRIP_PX
    shares = np.zeros((len(start), len(sk.JOINTS)))
    along = (step + 0.5) / FLESH_STEPS
    shares[np.arange(len(start)), _ENDS[capsule, 0]], shares[np.arange(len(start)), _ENDS[capsule, 1]] = (
        1 - along,
        along,
    )
    prior = np.diag(sigma_px**-2.0)
    weights = sound / _FLOW_SIGMA_PX**2
    for _ in range(3):
        covariance = np.linalg.inv(prior + (weights * shares.T) @ shares)
        steps = covariance @ (prior @ expected_px + (weights * shares.T) @ moves)
        weights = sound / _FLOW_SIGMA_PX**2 / (1 + ((shares @ steps - moves) ** 2).sum(1) / 2)
    steps[sk.PELVIS] = steps[sk.HIPS].mean(0)
    return steps, np.sqrt(np.diag(covariance))


def _at(field: Array, points: Array) -> Array:
    column, row = np.clip(points.round().astype(int), 0, len(field) - 1).T
    return field[row, column]
