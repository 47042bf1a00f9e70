"""The result's own rows and axes, for spreadsheets. An empty cell is unknown.

Spreadsheets refer to columns by position, so those of format 1 come first.
"""

from pathlib import Path

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS
from limbwise.exports.text import write_table
from limbwise.result import Result

_LIMB_ANGLES = (
    "hip_flexion", "hip_adduction", "shoulder_flexion", "shoulder_adduction", "knee_flexion", "ankle_dorsiflexion",
    "elbow_flexion",
)  # fmt: skip
_FIRST_ANGLES = (
    *(f"{side}_{name}" for side in ("left", "right") for name in _LIMB_ANGLES),
    *("trunk_flexion", "trunk_lateral_bending", "trunk_rotation"),
)


def write_joints(result: Result, path: Path) -> None:
    columns: dict[str, Array] = {}
    joints = list(enumerate(result.joints))
    for group in (joints[: len(JOINTS)], joints[len(JOINTS) :]):
        for joint, name in group:
            columns |= {f"{name}_{axis}_m": result.xyz_m[:, joint, place].round(5) for place, axis in enumerate("xyz")}
        columns |= {f"{name}_radius90_m": result.radius90_m[:, joint].round(4) for joint, name in group}
    _write(path, result.time_s, columns)


def write_angles(result: Result, path: Path) -> None:
    names = dict.fromkeys([*_FIRST_ANGLES, *result.angles_deg])
    columns = {f"{name}_deg": result.angles_deg[name].round(2) for name in names}
    if result.angles90_deg:
        columns |= {f"{name}_angle90_deg": result.angles90_deg[name].round(2) for name in names}
    _write(path, result.time_s, columns)


def _write(path: Path, time_s: Array, columns: dict[str, Array]) -> None:
    write_table(path, [",".join(["time_s", *columns])], np.column_stack([time_s.round(6), *columns.values()]), ",")
