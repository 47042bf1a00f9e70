"""Joint centres as OpenSim's markers."""

from pathlib import Path

import numpy as np

from limbwise.exports.clock import Clock
from limbwise.exports.text import write_table
from limbwise.exports.worlds import opensim_axes
from limbwise.result import Result


def write(result: Result, path: Path) -> None:
    clock = Clock.of(result)
    rate, frames, markers = f"{clock.rate_hz:.8g}", len(clock.time_s), len(result.joints)
    header = [
        "PathFileType\t4\t(X/Y/Z)\tmarkers.trc",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames",
        f"{rate}\t{rate}\t{frames}\t{markers}\tm\t{rate}\t1\t{frames}",
        "Frame#\tTime" + "".join(f"\t{joint}\t\t" for joint in result.joints),
        "\t" + "".join(f"\t{axis}{number}" for number in range(1, markers + 1) for axis in "XYZ"),
    ]
    xyz_m = clock.sample(opensim_axes(result).apply(result.xyz_m)).reshape(frames, -1)
    write_table(path, header, np.column_stack([clock.time_s.round(6), xyz_m.round(5)]), "\t", finish=_numbered)


def _numbered(frame: int, line: bytes) -> bytes:
    """OpenSim refuses a row that ends in an empty cell, so there alone a missing value is spelt out."""
    return b"%d\t%b%b" % (frame, line, b"NaN" if line.endswith(b"\t") else b"")
