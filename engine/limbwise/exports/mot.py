"""Angles under the names and signs of OpenSim's full-body model (Rajagopal et al., 2016)."""

from pathlib import Path

import numpy as np

from limbwise.arrays import Array
from limbwise.body.frames import trunk_axes
from limbwise.body.skeleton import HIPS
from limbwise.exports.clock import Clock
from limbwise.exports.euler import continuous_zxy_deg
from limbwise.exports.text import write_table
from limbwise.exports.worlds import opensim_axes
from limbwise.result import Result

_LIMB_COORDINATES = {
    "hip_flexion": "hip_flexion", "hip_adduction": "hip_adduction", "knee_angle": "knee_flexion",
    "ankle_angle": "ankle_dorsiflexion", "arm_flex": "shoulder_flexion", "arm_add": "shoulder_adduction",
    "elbow_flex": "elbow_flexion",
}  # fmt: skip
_COORDINATES = {"lumbar_rotation": "trunk_rotation"} | {
    f"{coordinate}_{side[0]}": f"{side}_{angle}"
    for side in ("right", "left")
    for coordinate, angle in _LIMB_COORDINATES.items()
}
_PELVIS = ("pelvis_tilt", "pelvis_list", "pelvis_rotation", "pelvis_tx", "pelvis_ty", "pelvis_tz")
# The model's pelvis has its origin between the iliac spines: this far from mid-hip, in body heights.
_PELVIS_ORIGIN = np.array([0.056, 0.078, 0]) / 1.7


def write(result: Result, path: Path) -> None:
    clock = Clock.of(result.time_s)
    angles_deg = clock.sample(np.column_stack([result.angles_deg[angle] for angle in _COORDINATES.values()]))
    pelvis = _pelvis(clock.sample(opensim_axes(result)), result.run["options"]["height_m"])
    rows = np.column_stack([clock.time_s.round(6), pelvis.round(5), angles_deg.round(2)])
    # Given version 1, OpenSim's tools stop without a word at the first NaN.
    header = ["Coordinates", "version=2", f"nRows={len(rows)}", f"nColumns={rows.shape[1]}", "inDegrees=yes"]
    write_table(path, [*header, "endheader", "\t".join(["time", *_PELVIS, *_COORDINATES])], rows, "\t", "NaN")


def _pelvis(xyz_m: Array, height_m: float) -> Array:
    """[sample, 6], in the frame that the hips' angles are measured from."""
    forward_up_right = trunk_axes(xyz_m, HIPS)[..., ::-1] * (1, 1, -1)
    known = np.isfinite(forward_up_right).all((1, 2))
    angles_deg = np.full((len(xyz_m), 3), np.nan)
    angles_deg[known] = continuous_zxy_deg(forward_up_right[known])
    return np.column_stack([angles_deg, xyz_m[:, HIPS].mean(1) + forward_up_right @ (height_m * _PELVIS_ORIGIN)])
