"""What all the views show at the same moments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS, READINGS
from limbwise.detection.detector import Crop, Detector
from limbwise.detection.search import PRESENT
from limbwise.particles.appearance import AppearanceModel, Observation
from limbwise.inputs.request import Request
from limbwise.media.picture import Picture
from limbwise.media.playback import frames_at, read_each
from limbwise.cameras.camera_set import Rig

_SAME_PERSON_SIDES = 0.15


def pictures_at(request: Request, rig: Rig, time_s: Array) -> Iterator[tuple[Picture | None, ...]]:
    """For each of some rising or falling times, every view's nearest frame, if it has one."""
    shots = [request.shots[view] for view in rig.views]
    readers = [
        read_each(shot.source, frames_at(shot.clock_s, time_s + late_s))
        for shot, late_s in zip(shots, rig.offsets_s, strict=True)
    ]
    return zip(*readers, strict=True)


def glimpses_of(
    joints_m: Array, appearances: Sequence[AppearanceModel], pictures: Sequence[Picture | None], detector: Detector
) -> list[Observation]:
    """The views in which the network sees someone where these joints are, with its sides named as theirs."""
    observations = []
    for appearance, picture in zip(appearances, pictures, strict=True):
        points_px = appearance.camera.project(joints_m)
        if picture is None or not appearance.camera.contains(points_px).any():
            continue
        detection = detector.look(picture, crop := Crop.framing(points_px))
        misses_px = np.linalg.norm(detection.xy_px[READINGS] - points_px, axis=-1)[:, LIMB_JOINTS]
        reading = READINGS[(misses_px.sum(1) * np.where(np.arange(len(READINGS)), 1.5, 1)).argmin()]
        if detection.presence > PRESENT and np.median(misses_px, 1).min() < _SAME_PERSON_SIDES * crop.side_px:
            named = {name: getattr(detection, name)[reading] for name in ("xy_px", "confidence", "xyz_m")}
            observations.append(Observation(appearance, picture, replace(detection, **named)))
    return observations
