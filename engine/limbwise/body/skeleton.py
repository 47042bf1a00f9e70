"""The names of the joints and markers, in the order of every array and of the result."""

import re

import numpy as np

from limbwise.arrays import Array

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

RESULT_JOINTS = (*JOINTS, "left_heel", "right_heel", "left_hand", "right_hand", "nose")
MARKERS = (
    *RESULT_JOINTS,
    *(
        f"{side}_{name}"
        for name in ("eye", "ear", "mouth", "thumb_tip", "index_knuckle", "pinky_knuckle", "big_toe", "small_toe")
        for side in ("left", "right")
    ),
    "lumbar", "mid_shoulder",
)  # fmt: skip
"""Every named point of the body. Keypoints have this order too, with NaN for those that a network does not give."""


def markers(*names: str) -> list[int]:
    """Positions in `MARKERS`. A name without its side stands for the left one and the right one."""
    sided = [[name] if name in MARKERS else [f"left_{name}", f"right_{name}"] for name in names]
    return [MARKERS.index(name) for group in sided for name in group]


def without_side(name: str) -> str:
    return name.removeprefix("left_").removeprefix("right_")


def mirror_order(names: tuple[str, ...]) -> Array:
    """The position of each name's twin on the other side."""
    other = {"left": "right", "right": "left"}
    return np.array([names.index(re.sub("^(left|right)", lambda side: other[side[0]], name)) for name in names])


MIRRORED, MIRRORED_MARKERS = mirror_order(JOINTS), mirror_order(MARKERS)

_ALL = np.arange(len(MARKERS))
_ARMS = np.isin(_ALL, markers("elbow", "wrist", "hand", "thumb_tip", "index_knuckle", "pinky_knuckle"))
_LEGS = np.isin(_ALL, markers("knee", "ankle", "toe", "heel", "big_toe", "small_toe"))
SIDE_SWAPS = np.array([np.where(where, MIRRORED_MARKERS, _ALL) for where in (False, _LEGS, _ARMS, _ARMS | _LEGS, True)])
"""[swap, marker]: the ways to mistake left for right: not at all, in the legs, the arms, both, or the whole body."""
WHOLE_BODY_SWAP = len(SIDE_SWAPS) - 1

PARENTS = (
    -1, PELVIS, NECK,
    NECK, NECK, LEFT_SHOULDER, RIGHT_SHOULDER, LEFT_ELBOW, RIGHT_ELBOW,
    PELVIS, PELVIS, LEFT_HIP, RIGHT_HIP, LEFT_KNEE, RIGHT_KNEE,
    LEFT_ANKLE, RIGHT_ANKLE,
)  # fmt: skip

_SPELLINGS = {
    re.sub("_", "", spelling): index
    for index, name in enumerate(RESULT_JOINTS)
    for spelling in (name, re.sub(r"^(l|r)(?:eft|ight)_", r"\1", name))
}


def joint_index(name: str, among: tuple[str, ...] = JOINTS) -> int | None:
    """The joint that `name` means, spelt as `left_wrist`, `Left Wrist`, `left-wrist` or `LWrist`."""
    index = _SPELLINGS.get(re.sub(r"[\s_.-]", "", name.lower()))
    return index if index is not None and index < len(among) else None
