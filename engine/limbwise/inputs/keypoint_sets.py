"""The points that 2D pose networks give, in their order. A point that the body model has no use for is None."""

import re
from collections.abc import Sequence

KeypointSet = tuple[str | None, ...]


def _left_right(*names: str) -> tuple[str, ...]:
    return tuple(f"{side}_{name}" for name in names for side in ("left", "right"))


def _each_side(sides: tuple[str, str], *names: str | None) -> KeypointSet:
    return tuple(name and f"{side}_{name}" for side in sides for name in names)


_LEFT_FIRST, _RIGHT_FIRST = ("left", "right"), ("right", "left")
_HAND = {4: "thumb_tip", 5: "index_knuckle", 17: "pinky_knuckle"}  # of 21: the wrist, then four along each finger
_FACE_AND_HANDS = (None,) * 68 + _each_side(_LEFT_FIRST, *map(_HAND.get, range(21)))
_FEET = _each_side(_LEFT_FIRST, "big_toe", "small_toe", "heel")
_OPENPOSE_ARMS = ("nose", "between_shoulders", *_each_side(_RIGHT_FIRST, "shoulder", "elbow", "wrist"))
_OPENPOSE_LEGS = (*_each_side(_RIGHT_FIRST, "hip", "knee", "ankle"), "right_eye", "left_eye", "right_ear", "left_ear")

COCO_17 = ("nose", *_left_right("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"))
HALPE_26 = (*COCO_17, "head_top", "neck", "mid_hip", *_left_right("big_toe", "small_toe", "heel"))
KEYPOINT_SETS: dict[str, KeypointSet] = {
    "COCO-17": COCO_17,
    "OpenPose's COCO-18": (*_OPENPOSE_ARMS, *_OPENPOSE_LEGS),
    "BODY_25": (*_OPENPOSE_ARMS, "mid_hip", *_OPENPOSE_LEGS, *_FEET),
    "Halpe-26": HALPE_26,
    "COCO-WholeBody": (*COCO_17, *_FEET, *_FACE_AND_HANDS),
    "Halpe-136": (*HALPE_26, *_FACE_AND_HANDS),
}
SETS_BY_COUNT = {len(points): points for points in KEYPOINT_SETS.values()}

_SPELLINGS = {
    spelling.replace("_", ""): name
    for name in HALPE_26
    for spelling in (name, re.sub(r"^(l|r)(?:eft|ight)_", r"\1", name))
}


def keypoint_set(count: int, stated_names: Sequence[str]) -> KeypointSet:
    """The set of `count` points. Labelling tools let a user choose the order, so names that contradict it win."""
    usual = SETS_BY_COUNT[count]
    stated = tuple(_SPELLINGS.get(re.sub(r"[\s_.-]", "", name.lower())) for name in stated_names)
    if len(stated) != count or all(name in (None, other) for name, other in zip(stated, usual, strict=True)):
        return usual
    return tuple(name if stated.count(name) == 1 else None for name in stated)
