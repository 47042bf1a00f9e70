"""The skeleton as fourteen bones, each a length and a direction. The joints are linear in the bones."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.frames import unit

TIPS = np.array([sk.HEAD, *range(sk.LEFT_ELBOW, sk.LEFT_HIP), *range(sk.LEFT_KNEE, len(sk.JOINTS))])
"""The far joint of each part but the torso, in the order of `PARTS`. The trunk's three bones follow these."""
LOWER_BONES = np.flatnonzero(np.isin(TIPS, (sk.LEFT_WRIST, sk.RIGHT_WRIST, *sk.ANKLES)))
UPPER_BONES = LOWER_BONES - 2
SHOULDER_LINE, HIP_LINE, SPINE = range(len(TIPS), len(TIPS) + 3)
BONES = len(TIPS) + 3
SIZES = np.array([0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8])
"""Left and right share a length: which of the nine each bone has."""

AVERAGE_LENGTHS = np.array([0.078, 0.17, 0.147, 0.238, 0.243, 0.09, 0.218, 0.116, 0.292])[SIZES]
"""[bone] between an adult's joint centres, in body heights."""
STATURE = np.isin(range(BONES), [SPINE, *np.flatnonzero(np.isin(TIPS, (sk.LEFT_KNEE, sk.LEFT_ANKLE)))])
"""[bone]: those from an ankle to the shoulders."""
NECK_SPINES = 1.13  # how far up the spine's line the neck lies


def _joints_from_bones() -> Array:
    table = np.zeros((len(sk.JOINTS), BONES))
    table[sk.NECK, SPINE] = NECK_SPINES
    table[sk.SHOULDERS, SPINE], table[sk.SHOULDERS, SHOULDER_LINE], table[sk.HIPS, HIP_LINE] = (
        1,
        (0.5, -0.5),
        (0.5, -0.5),
    )
    for bone, tip in enumerate(TIPS):
        table[tip] = table[sk.PARENTS[tip]]
        table[tip, bone] = 1
    return table


def _bones_from_joints() -> Array:
    table = np.zeros((BONES, len(sk.JOINTS)))
    table[range(len(TIPS)), TIPS], table[range(len(TIPS)), np.array(sk.PARENTS)[TIPS]] = 1, -1
    table[SHOULDER_LINE, sk.SHOULDERS] = table[HIP_LINE, sk.HIPS] = 1, -1
    table[SPINE, sk.SHOULDERS], table[SPINE, sk.HIPS] = 0.5, -0.5
    return table


JOINTS_FROM_BONES, BONES_FROM_JOINTS = _joints_from_bones(), _bones_from_joints()


def bones_of(xyz_m: Array) -> Array:
    """[..., bone, 3] of [..., joint, 3]. An unknown joint makes only its own bones unknown."""
    unknown = np.abs(BONES_FROM_JOINTS) @ np.isnan(xyz_m) > 0
    return np.where(unknown, np.nan, BONES_FROM_JOINTS @ np.nan_to_num(xyz_m))


def resized(xyz_m: Array, lengths: Array) -> Array:
    """The same poses [..., joint, 3] on bones of `lengths` [..., bone], with the pelvis at the origin."""
    return JOINTS_FROM_BONES @ (unit(bones_of(xyz_m)) * lengths[..., None])
