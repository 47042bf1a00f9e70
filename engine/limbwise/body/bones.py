"""The fourteen lines between joint centres, which the pose prior and the depth cues describe."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import REST_MARKERS

TIPS = np.array([sk.HEAD, *range(sk.LEFT_ELBOW, sk.LEFT_HIP), *range(sk.LEFT_KNEE, len(sk.JOINTS))])
"""The far joint of each part but the torso, in the order of `PARTS`. The trunk's three bones follow these."""
SHOULDER_LINE, HIP_LINE, SPINE = range(len(TIPS), len(TIPS) + 3)
BONES = len(TIPS) + 3
STATURE = np.isin(range(BONES), [SPINE, *np.flatnonzero(np.isin(TIPS, (sk.LEFT_KNEE, sk.LEFT_ANKLE)))])
"""[bone]: those from an ankle to the shoulders."""


def _bones_from_joints() -> Array:
    table = np.zeros((BONES, len(sk.JOINTS)))
    table[range(len(TIPS)), TIPS], table[range(len(TIPS)), np.array(sk.PARENTS)[TIPS]] = 1, -1
    table[SHOULDER_LINE, sk.SHOULDERS] = table[HIP_LINE, sk.HIPS] = 1, -1
    table[SPINE, sk.SHOULDERS], table[SPINE, sk.HIPS] = 0.5, -0.5
    return table


BONES_FROM_JOINTS = _bones_from_joints()


def bones_of(xyz_m: Array) -> Array:
    """[..., bone, 3] of [..., joint, 3]. An unknown joint makes only its own bones unknown."""
    xyz_m = xyz_m[..., : len(sk.JOINTS), :]
    unknown = np.abs(BONES_FROM_JOINTS) @ np.isnan(xyz_m) > 0
    return np.where(unknown, np.nan, BONES_FROM_JOINTS @ np.nan_to_num(xyz_m))


AVERAGE_LENGTHS = np.linalg.norm(bones_of(REST_MARKERS), axis=-1)
"""[bone] of an average adult, in body heights."""
