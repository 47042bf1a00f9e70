"""Which postures people take: mixtures over the directions of their bones, in the trunk's own frame."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.frames import trunk_axes, unit

BONE_TIPS = np.array([sk.HEAD, *range(sk.LEFT_ELBOW, sk.LEFT_HIP), *range(sk.LEFT_KNEE, len(sk.JOINTS))])
"""The far joint of each part but the torso, in the order of `PARTS`."""
LINE_ENDS = np.array([*BONE_TIPS, sk.LEFT_SHOULDER, sk.LEFT_HIP])
LINE_STARTS = np.array([*np.array(sk.PARENTS)[BONE_TIPS], sk.RIGHT_SHOULDER, sk.RIGHT_HIP])
SHOULDER_LINE, HIP_LINE, UP = range(len(BONE_TIPS), len(BONE_TIPS) + 3)

GROUPS = {
    "arms": np.array([0, 1, 2, 3, 4, SHOULDER_LINE, UP]),
    "legs": np.array([5, 6, 7, 8, 9, 10, HIP_LINE, UP]),
    "body": np.array([1, 2, 3, 4, 5, 6, 7, 8, SHOULDER_LINE, UP]),
}
"""The directions in each mixture. Arms and legs apart allow any pairing; `body` knows the usual ones."""


def directions(xyz_m: Array, up: Array) -> Array:
    """[..., direction, 3] in the trunk's frame, of [..., joint, 3] and the world's up."""
    lines = unit(xyz_m[..., LINE_ENDS, :] - xyz_m[..., LINE_STARTS, :])
    lines = np.concatenate([lines, np.broadcast_to(up[..., None, :], (*lines.shape[:-2], 1, 3))], -2)
    return lines @ trunk_axes(xyz_m)
