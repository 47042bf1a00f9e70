"""The points of the body that may bear on something, and how far each lies inside its flesh."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import ANKLE_HEIGHT, REST_MARKERS

_SOLE = ANKLE_HEIGHT + REST_MARKERS[sk.LEFT_TOE, 1] - REST_MARKERS[sk.LEFT_ANKLE, 1]
# Each one's height over what it rests on, in body heights.
_CLEARANCES = {
    "ankle": ANKLE_HEIGHT, "toe": _SOLE, "heel": _SOLE, "wrist": 0.02, "hand": 0.012, "knee": 0.032, "elbow": 0.024,
    "pelvis": 0.056, "shoulder": 0.038, "head": 0.056,
}  # fmt: skip
SUPPORTS = sk.markers(*_CLEARANCES)
_KINDS = [sk.without_side(sk.MARKERS[marker]) for marker in SUPPORTS]
CLEARANCES = np.array([_CLEARANCES[kind] for kind in _KINDS])
SIDES = np.array([int(sk.MARKERS[marker].startswith("right")) for marker in SUPPORTS])


def supports(*kinds: str) -> Array:
    """[support]: whether it is one of these."""
    return np.isin(_KINDS, kinds)


FEET, HANDS = supports("ankle", "toe", "heel"), supports("wrist", "hand")


def underside_m(markers_m: Array, up: Array, height_m: float) -> Array:
    """[frame, support]: the height along `up` of the flesh under each, from [frame, marker, 3]."""
    return markers_m[:, SUPPORTS] @ up - CLEARANCES * height_m
