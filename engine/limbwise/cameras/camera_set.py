"""The cameras that a fit sees through, and their clocks."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera


class Drift(NamedTuple):
    """How a clock that drops frames or runs at a wrong rate departs from a steady one."""

    steady_s: Array
    ahead_s: Array  # of the steady clock, at those times


@dataclass(frozen=True)
class CameraSet:
    """The first view here is the one in which the subject was chosen. Its camera's frame is the world of all fits."""

    views: tuple[int, ...]  # which of the job's recordings; one that never shows the subject is left out
    cameras: tuple[Camera, ...]
    offsets_s: Array  # [view]: how far each one's clock is ahead of the result's
    calibration: tuple[Camera, ...] = ()  # all the recordings' cameras in the calibration's world, in metres
    drifts: dict[int, Drift] = field(default_factory=dict)  # by position in `views`

    @classmethod
    def lone(cls, camera: Camera, calibrated: bool = False) -> "CameraSet":
        return cls((0,), (camera.at_origin(),), np.zeros(1), (camera,) * calibrated)

    def with_calibration(self, calibration: tuple[Camera, ...]) -> "CameraSet":
        first = calibration[self.views[0]]
        cameras = tuple(calibration[view].in_world(first.rotation, first.translation_m) for view in self.views)
        return CameraSet(self.views, cameras, self.offsets_s, calibration, self.drifts)

    def own_time_s(self, view: int, time_s: Array) -> Array:
        """The result's times on one view's own clock."""
        steady_s = time_s + self.offsets_s[view]
        return steady_s + (np.interp(steady_s, *self.drifts[view]) if view in self.drifts else 0)
