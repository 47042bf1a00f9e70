"""The result's own rows and axes, for spreadsheets. An empty cell is unknown."""

from pathlib import Path

import numpy as np

from limbwise.exports.text import write_table
from limbwise.result import Result


def write_joints(result: Result, path: Path) -> None:
    names = [f"{joint}_{axis}_m" for joint in result.joints for axis in "xyz"]
    names += [f"{joint}_radius90_m" for joint in result.joints]
    xyz_m = result.xyz_m.reshape(len(result.time_s), -1)
    rows = np.column_stack([result.time_s.round(6), xyz_m.round(5), result.radius90_m.round(4)])
    write_table(path, [",".join(["time_s", *names])], rows, ",")


def write_angles(result: Result, path: Path) -> None:
    rows = np.column_stack([result.time_s.round(6), *(track.round(2) for track in result.angles_deg.values())])
    write_table(path, [",".join(["time_s", *(f"{name}_deg" for name in result.angles_deg)])], rows, ",")
