"""What TRC and C3D files have in common: named points over time. Their readers raise `ValueError` with the cause."""

import re
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, joint_index

_METRES = {"m": 1, "meter": 1, "metre": 1, "cm": 0.01, "centimeter": 0.01, "centimetre": 0.01}
_METRES |= {"mm": 0.001, "millimeter": 0.001, "millimetre": 0.001, "in": 0.0254}
_CENTRES = {"s": "shoulder", "e": "elbow", "w": "wrist", "h": "hip", "k": "knee", "a": "ankle"}
_OTHER_NAMES = {"hip": "pelvis", "midhip": "pelvis", "chip": "pelvis", "lbigtoe": "ltoe", "rbigtoe": "rtoe"}


@dataclass(frozen=True)
class Markers:
    time_s: Array  # [sample]
    xyz_m: Array  # [sample, joint, 3] in the order of `JOINTS` and the file's own axes

    @classmethod
    def of(cls, time_s: Array, joints: list[int], points: Array, unit: str) -> "Markers":
        """From [sample, marker, 3] in `unit`, and the joint that each marker is."""
        metres = _METRES.get(unit.strip().lower().removesuffix("s"))
        if metres is None:
            raise ValueError(f"its unit is {unit[:20]!r}; use m, cm or mm")
        if not len(time_s):
            raise ValueError("it has no frames")
        # Several systems write a lost marker as 0, 0, 0.
        known = np.isfinite(points).all(-1, keepdims=True) & points.any(-1, keepdims=True)
        xyz_m = np.full((len(time_s), len(JOINTS), 3), np.nan)
        xyz_m[:, joints] = np.where(known, points, np.nan) * metres
        return cls(time_s, xyz_m)


def joint_markers(labels: list[str]) -> dict[int, int]:
    """Each joint's place among the labels. A computed centre, such as Vicon's LKJC, wins over a marker named LKnee."""
    named: dict[int, int] = {}
    centres: dict[int, int] = {}
    for place, label in enumerate(labels):
        name = re.sub(r"^(\w+)[_.](l|r|left|right)$", r"\2\1", label.rpartition(":")[2].strip().lower())
        centre = re.fullmatch(r"([lr])_?([sewhka])jc", name)
        joint = joint_index(centre[1] + _CENTRES[centre[2]] if centre else _OTHER_NAMES.get(name, name))
        if joint is not None and (first := (centres if centre else named).setdefault(joint, place)) != place:
            raise ValueError(f"both {labels[first][:40]!r} and {label[:40]!r} name {JOINTS[joint]}; keep one")
    if not named and not centres:
        shown = ", ".join(label[:20] for label in labels[:4])
        raise ValueError(f"none of its markers ({shown}) is a joint centre; name those as left_knee, LKnee or LKJC")
    return named | centres
