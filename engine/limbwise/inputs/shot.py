"""One camera's part of a job."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.inputs.initial_pose import InitialPose
from limbwise.media import Source
from limbwise.resampling import nearest

MAX_OFFSET_S = 60
"""How long after another a camera may have been started."""


@dataclass(frozen=True)
class Shot:
    name: str
    source: Source
    frames: Array  # the played frames that are worth a look
    capture_fps: float | None
    background: Source | None
    cameras: tuple[Camera, ...]  # from the calibration, one for each way that the picture may be turned
    initial_pose: InitialPose | None  # where it is in this view
    subject_px: tuple[float, float] | None

    @cached_property
    def clock_s(self) -> Array:
        """True time of every played frame."""
        time_s = self.source.time_s
        return time_s if self.capture_fps is None else np.arange(len(time_s)) / self.capture_fps

    def frames_at(self, time_s: Array) -> Array:
        """The nearest played frames; -1 where the video has not begun or has ended."""
        clock_s = self.clock_s
        slack_s = 0.75 * np.ptp(clock_s) / max(len(clock_s) - 1, 1) + 1e-6
        return np.where((time_s > -slack_s) & (time_s < clock_s[-1] + slack_s), nearest(time_s, clock_s), -1)
