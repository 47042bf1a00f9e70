"""The parts' joint limits, and the preferences that settle what one picture leaves open, such as a limb's twist."""

import numpy as np

from limbwise.body.limits import FORWARD, JOINT_LIMITS, LEFT, UP, Cone, Cones
from limbwise.body.model import mirrors
from limbwise.body.parts import PART_KINDS, PARTS

# Cones of no width and a light weight. The part `head` turns about the base of the neck, so it has the neck's limits.
_PREFERENCES = {
    "head": [Cone(UP, UP, 0, 20), Cone(FORWARD, FORWARD, 0, 2)],
    "thigh": [Cone(LEFT, LEFT, 0, 3)],
    "foot": [Cone(FORWARD, FORWARD, 0, 5)],
}
_LIMITS = JOINT_LIMITS | {"head": JOINT_LIMITS["neck"]}
CONES = Cones.of(PARTS, {name: [*limits, *_PREFERENCES.get(name, ())] for name, limits in _LIMITS.items()})

# An easy stance, as rotation vectors of the left side's parts, and the sigma of each axis about it, in radians.
_STANCE = np.array([(0, 0, 0), (0, 0, 0), (-0.2, 0, 0.2), (-0.7, 0, 0), (-0.25, 0, 0.05), (0.4, 0, 0), (0, 0, 0)])
_SIGMAS = np.array(
    [(9, 9, 9), (0.3, 0.3, 0.2), (0.6, 0.6, 0.7), (0.9, 0.1, 0.1), (0.5, 0.25, 0.25), (0.6, 0.1, 0.05), (0.2, 0.1, 0.1)]
)
STANCE = _STANCE[PART_KINDS] * mirrors(PARTS) * mirrors(PARTS)[:, :1]
STANCE_SIGMAS = _SIGMAS[PART_KINDS]
