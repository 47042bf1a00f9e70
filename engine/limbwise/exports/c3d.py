"""Joint centres as C3D markers, in millimetres and in the result's own axes."""

import warnings
from pathlib import Path

import c3d
import numpy as np

from limbwise.exports.clock import Clock
from limbwise.result import Result


class _Writer(c3d.Writer):
    """The library's own reads a first frame past 65,535 back wrongly, and so moves it."""

    first_frame = 1

    def set_start_frame(self, frame: int = 1) -> None:
        self.first_frame = frame
        super().set_start_frame(frame)


def write(result: Result, path: Path) -> None:
    clock = Clock.of(result, whole_ticks=True)  # C3D has frame numbers but no times
    writer = _Writer(point_rate=clock.rate_hz, point_units="mm")
    writer.set_point_labels(result.joints)
    writer.set_start_frame(round(clock.time_s[0] * clock.rate_hz) + 1)
    up = int(np.abs(result.up).argmax())
    writer.set_screen_axis("+Y" if up == 0 else "+X", ("+" if result.up[up] > 0 else "-") + "XYZ"[up])
    points = np.zeros((len(clock.time_s), len(result.joints), 5), np.float32)  # x, y, z, residual and cameras
    points[..., :3] = 1e3 * clock.sample(result.xyz_m)
    points[np.isnan(points).any(-1), 3] = -1
    frames = np.empty((len(points), 2), object)  # Each has its points, and no analog samples.
    for frame, its_points in zip(frames, points, strict=True):
        frame[0], frame[1] = its_points, np.empty((0, 0))
    writer.add_frames(frames)
    with path.open("wb") as file, warnings.catch_warnings(action="ignore"):  # It warns that there is no analog data.
        writer.write(file)
