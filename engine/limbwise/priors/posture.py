"""Which postures people take: mixtures over the directions of their bones, in the trunk's own frame."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import HIP_LINE, SHOULDER_LINE, SPINE, bones_of
from limbwise.body.frames import trunk_axes
from limbwise.geometry.rotations import unit

UP = SPINE
"""In the trunk's frame the spine never moves, so its place holds the world's up."""

GROUPS = {
    "arms": np.array([0, 1, 2, 3, 4, SHOULDER_LINE, UP]),
    "legs": np.array([5, 6, 7, 8, 9, 10, HIP_LINE, UP]),
    "body": np.array([1, 2, 3, 4, 5, 6, 7, 8, SHOULDER_LINE, UP]),
}
"""The directions in each mixture. Arms and legs apart allow any pairing; `body` knows the usual ones."""


def directions(xyz_m: Array, up: Array) -> Array:
    """[..., direction, 3] in the trunk's frame, of [..., joint, 3] and the world's up."""
    lines = unit(bones_of(xyz_m))
    lines[..., UP, :] = up
    return lines @ trunk_axes(xyz_m)
