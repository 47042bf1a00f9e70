"""Joint centres as C3D markers, in millimetres and in the result's own axes."""

from pathlib import Path

import ezc3d
import numpy as np

from limbwise.exports.clock import Clock
from limbwise.result import Result

_WORD = 1 << 16


def write(result: Result, path: Path) -> None:
    clock = Clock.of(result.time_s, whole_ticks=True)  # C3D has frame numbers but no times
    first = round(clock.time_s[0] * clock.rate_hz) + 1
    last = first + len(clock.time_s) - 1
    file = ezc3d.c3d()
    point = file["parameters"]["POINT"]
    point["RATE"]["value"], point["UNITS"]["value"] = [clock.rate_hz], ["mm"]
    point["LABELS"]["value"] = list(result.joints)
    up = int(np.abs(result.up).argmax())
    file.add_parameter("POINT", "X_SCREEN", ["+Y" if up == 0 else "+X"])
    file.add_parameter("POINT", "Y_SCREEN", [("+" if result.up[up] > 0 else "-") + "XYZ"[up]])
    # The header counts frames in 16 bits. These two hold the low and the high word of longer counts.
    file["header"]["points"]["first_frame"] = first - 1 if last < _WORD else 0
    for name, frame in (("ACTUAL_START_FIELD", first), ("ACTUAL_END_FIELD", last)):
        file.add_parameter("TRIAL", name, [frame % _WORD, frame // _WORD])
        file["parameters"]["TRIAL"][name]["type"] = ezc3d.ezc3d.INT
    points_mm = 1e3 * clock.sample(result.xyz_m).T
    file["data"]["points"] = np.concatenate([points_mm, np.ones_like(points_mm[:1])])  # NaN becomes residual -1
    file.write(str(path))
