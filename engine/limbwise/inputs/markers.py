"""What TRC and C3D files have in common: named points over time. Their readers raise `ValueError` with the cause."""

import re
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, joint_index
from limbwise.inputs.joint_centres import SACRUM_LABELS, SIDED_LANDMARKS, joint_centres

NAMING_ADVICE = (
    "Name joint centres as left_knee, LKnee or LKJC. Skin markers need the pelvis's, such as LASI, RASI, LPSI and RPSI"
)
_METRES = {"m": 1, "meter": 1, "metre": 1, "cm": 0.01, "centimeter": 0.01, "centimetre": 0.01}
_METRES |= {"mm": 0.001, "millimeter": 0.001, "millimetre": 0.001, "in": 0.0254}
_SIDES = ("left", "right")
# Plug-in Gait computes joint centres, and the ends of its bones.
_CENTRES = {"shoulder": ("sjc", "hup"), "elbow": ("ejc", "huo"), "wrist": ("wjc", "rao")}
_CENTRES |= {"hip": ("hjc", "fep"), "knee": ("kjc", "feo"), "ankle": ("ajc", "tio")}
_COMPUTED, _LANDMARKS = (
    {side[0] + label: f"{side}_{name}" for name, labels in table.items() for label in labels for side in _SIDES}
    for table in (_CENTRES, SIDED_LANDMARKS)
)
_LANDMARKS |= dict.fromkeys(SACRUM_LABELS, "sacrum")
_LANDMARK_BESIDE = {f"{side}_shoulder": f"{side}_acromion" for side in _SIDES} | {
    f"{side}_{joint}": f"{side}_lateral_{joint}" for side in _SIDES for joint in ("elbow", "wrist", "knee", "ankle")
}
_OTHER_NAMES = {"hip": "pelvis", "midhip": "pelvis", "chip": "pelvis", "lbigtoe": "ltoe", "rbigtoe": "rtoe"}


@dataclass(frozen=True)
class Markers:
    time_s: Array  # [sample]
    xyz_m: Array  # [sample, joint, 3] in the order of `JOINTS` and the file's own axes

    @classmethod
    def of(cls, time_s: Array, names: list[str], points: Array, unit: str) -> "Markers":
        """From [sample, marker, 3] in `unit`, and the joint or landmark that each marker is."""
        metres = _METRES.get(unit.strip().lower().removesuffix("s"))
        if metres is None:
            raise ValueError(f"its unit is {unit[:20]!r}; use m, cm or mm")
        if not len(time_s):
            raise ValueError("it has no frames")
        # Several systems write a lost marker as 0, 0, 0.
        known = np.isfinite(points).all(-1, keepdims=True) & points.any(-1, keepdims=True)
        tracks_m = dict(zip(names, np.swapaxes(np.where(known, points, np.nan) * metres, 0, 1), strict=True))
        if not set(names) <= set(JOINTS):
            tracks_m |= joint_centres(tracks_m)
        unknown = np.full((len(time_s), 3), np.nan)
        xyz_m = np.stack([tracks_m.get(joint, unknown) for joint in JOINTS], 1)
        if np.isnan(xyz_m).all() and known.any():
            raise ValueError(f"its markers give no joint centre. {NAMING_ADVICE}")
        return cls(time_s, xyz_m)


def useful_markers(labels: list[str]) -> dict[str, int]:
    """The place among the labels of each joint centre, and of each landmark that `joint_centres` reads."""
    if not labels:
        raise ValueError("it has no points")
    spellings = [label_spelling(label) for label in labels]
    names = [_COMPUTED.get(spelling) or _LANDMARKS.get(spelling) or _joint(spelling) for spelling in spellings]
    plain = {place for place, spelling in enumerate(spellings) if _joint(spelling)}
    # Skin sets call a marker beside a joint `R.Knee`, and have none on the hip. Pose tools call the centre so.
    if any(map(_LANDMARKS.get, spellings)) and not any(str(names[place]).endswith("_hip") for place in plain):
        for place in plain:
            if labels[place] not in JOINTS:
                names[place] = _LANDMARK_BESIDE.get(str(names[place]), names[place])
    places: dict[str, int] = {}
    for place in sorted(range(len(labels)), key=plain.__contains__):  # Vicon's computed LKJC wins over LKnee.
        if name := names[place]:
            first = places.setdefault(name, place)
            if first != place and (spellings[first] == spellings[place] or {first, place} <= plain):
                raise ValueError(f"both {labels[first][:40]!r} and {labels[place][:40]!r} name {name}; keep one")
    if not places:
        shown = ", ".join(label[:20] for label in labels[:4])
        raise ValueError(f"none of its markers ({shown}) is known. {NAMING_ADVICE}")
    return places


def label_spelling(label: str) -> str:
    """`Ann:Left Knee`, `L.Knee` and `knee_l` are `lknee`."""
    name = re.sub(r"^(\w+)[_.](l|r|left|right)$", r"\2\1", label.rpartition(":")[2].strip().lower())
    return re.sub(r"[\s_.-]", "", re.sub(r"^(l|r)(?:eft|ight)", r"\1", name))


def _joint(spelling: str) -> str | None:
    index = joint_index(_OTHER_NAMES.get(spelling, spelling))
    return None if index is None else JOINTS[index]
