"""The joints, in the order of every array and of the result."""

import re

import numpy as np

JOINTS = (
    "pelvis", "neck", "head",
    "left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
    "left_hip", "right_hip", "left_knee", "right_knee", "left_ankle", "right_ankle",
    "left_toe", "right_toe",
)  # fmt: skip
(
    PELVIS, NECK, HEAD,
    LEFT_SHOULDER, RIGHT_SHOULDER, LEFT_ELBOW, RIGHT_ELBOW, LEFT_WRIST, RIGHT_WRIST,
    LEFT_HIP, RIGHT_HIP, LEFT_KNEE, RIGHT_KNEE, LEFT_ANKLE, RIGHT_ANKLE,
    LEFT_TOE, RIGHT_TOE,
) = range(len(JOINTS))  # fmt: skip

SHOULDERS = [LEFT_SHOULDER, RIGHT_SHOULDER]
HIPS = [LEFT_HIP, RIGHT_HIP]
ANKLES = [LEFT_ANKLE, RIGHT_ANKLE]
TOES = [LEFT_TOE, RIGHT_TOE]
LIMB_JOINTS = list(range(LEFT_SHOULDER, RIGHT_ANKLE + 1))
MIRRORED = np.array([0, 1, 2, *(joint + side for joint in range(3, len(JOINTS), 2) for side in (1, 0))])

_ALL = np.arange(len(JOINTS))
_ARMS, _LEGS = (_ALL >= LEFT_ELBOW) & (_ALL < LEFT_HIP), _ALL >= LEFT_KNEE
READINGS = np.array([np.where(exchanged, MIRRORED, _ALL) for exchanged in (False, _LEGS, _ARMS, _ARMS | _LEGS, True)])
"""[reading, joint]: the ways to mistake left for right: not at all, in the legs, the arms, both, or the whole body."""
WHOLLY_MIRRORED = len(READINGS) - 1

PARENTS = (
    -1, PELVIS, NECK,
    NECK, NECK, LEFT_SHOULDER, RIGHT_SHOULDER, LEFT_ELBOW, RIGHT_ELBOW,
    PELVIS, PELVIS, LEFT_HIP, RIGHT_HIP, LEFT_KNEE, RIGHT_KNEE,
    LEFT_ANKLE, RIGHT_ANKLE,
)  # fmt: skip

_SPELLINGS = {
    re.sub("_", "", spelling): index
    for index, name in enumerate(JOINTS)
    for spelling in (name, re.sub(r"^(l|r)(?:eft|ight)_", r"\1", name))
}


def joint_index(name: str) -> int | None:
    """The joint that `name` means, spelt as `left_wrist`, `Left Wrist`, `left-wrist` or `LWrist`."""
    return _SPELLINGS.get(re.sub(r"[\s_.-]", "", name.lower()))
