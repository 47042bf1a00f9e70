"""The motion as coordinates of OpenSim's full-body model."""

import re
from pathlib import Path

import numpy as np

from limbwise.arrays import Array
from limbwise.exports.clock import Clock
from limbwise.exports.posed_body import PosedBody
from limbwise.exports.rajagopal import coordinates
from limbwise.exports.text import write_table
from limbwise.exports.worlds import opensim_axes
from limbwise.result import Result

# A coordinate is unknown where this angle of the result is.
_ANGLES = {
    **dict.fromkeys((f"pelvis_{name}" for name in ("tilt", "list", "rotation", "tx", "ty", "tz")), "pelvis_tilt"),
    **dict.fromkeys(("lumbar_extension", "lumbar_bending", "lumbar_rotation"), "lumbar_flexion"),
    "hip_flexion": "hip_flexion", "hip_adduction": "hip_adduction", "hip_rotation": "hip_rotation",
    "knee_angle": "knee_flexion", "ankle_angle": "ankle_dorsiflexion", "subtalar_angle": "ankle_dorsiflexion",
    "arm_flex": "shoulder_flexion", "arm_add": "shoulder_adduction", "arm_rot": "shoulder_rotation",
    "elbow_flex": "elbow_flexion", "pro_sup": "forearm_pronation", "wrist_flex": "wrist_flexion",
    "wrist_dev": "wrist_flexion",
}  # fmt: skip
_SIDES = {"l": "left", "r": "right"}


def write(result: Result, path: Path) -> None:
    clock, body = Clock.of(result), PosedBody.of(result).in_world(*opensim_axes(result))
    columns = {name: body.by_row(track) + 0 * _angle_deg(result, name) for name, track in coordinates(body).items()}
    rows = np.column_stack([clock.time_s.round(6), clock.sample(np.column_stack([*columns.values()])).round(4)])
    # Given version 1, OpenSim's tools stop without a word at the first NaN.
    header = ["Coordinates", "version=2", f"nRows={len(rows)}", f"nColumns={rows.shape[1]}", "inDegrees=yes"]
    write_table(path, [*header, "endheader", "\t".join(["time", *columns])], rows, "\t", "NaN")


def _angle_deg(result: Result, coordinate: str) -> Array:
    """[row]. Format 1 has fewer angles, and there the pose alone says what is known."""
    sided = re.fullmatch("(.+)_([lr])(_beta)?", coordinate)
    name = f"{_SIDES[sided[2]]}_{_ANGLES[sided[1]]}" if sided else _ANGLES[coordinate]
    return result.angles_deg.get(name, np.zeros(len(result.time_s)))
