"""The cameras that a fit sees through."""

from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera


@dataclass(frozen=True)
class Rig:
    """The first view here is the one in which the subject was chosen. Its camera's frame is the world of all fits."""

    views: tuple[int, ...]  # which of the job's shots; one that never shows the subject is left out
    cameras: tuple[Camera, ...]
    offsets_s: Array  # [view]: how far each one's clock is ahead of the result's
    calibration: tuple[Camera, ...] = ()  # all the shots' cameras in the calibration's world, in metres

    @classmethod
    def lone(cls, camera: Camera, calibrated: bool = False) -> "Rig":
        return cls((0,), (camera.at_origin(),), np.zeros(1), (camera,) * calibrated)

    @classmethod
    def calibrated(cls, views: tuple[int, ...], calibration: tuple[Camera, ...], offsets_s: Array) -> "Rig":
        first = calibration[views[0]]
        cameras = tuple(calibration[view].in_world(first.rotation, first.translation_m) for view in views)
        return cls(views, cameras, offsets_s, calibration)
