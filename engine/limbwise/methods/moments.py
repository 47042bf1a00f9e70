"""What all the views show at the same moments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS, READINGS
from limbwise.evidence.detector import Crop, Detector
from limbwise.evidence.subject import PRESENT
from limbwise.fitting.eye import Eye, Glimpse
from limbwise.inputs.request import Request
from limbwise.media.picture import Picture
from limbwise.media.playback import frames_at, read_each
from limbwise.rig.rig import Rig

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
    joints_m: Array, eyes: Sequence[Eye], pictures: Sequence[Picture | None], detector: Detector
) -> list[Glimpse]:
    """The views in which the network sees someone where these joints are, with its sides named as theirs."""
    glimpses = []
    for eye, picture in zip(eyes, pictures, strict=True):
        points_px = eye.camera.project(joints_m)
        if picture is None or not eye.camera.contains(points_px).any():
            continue
        sighting = detector.look(picture, crop := Crop.framing(points_px))
        misses_px = np.linalg.norm(sighting.xy_px[READINGS] - points_px, axis=-1)[:, LIMB_JOINTS]
        reading = READINGS[(misses_px.sum(1) * np.where(np.arange(len(READINGS)), 1.5, 1)).argmin()]
        if sighting.presence > PRESENT and np.median(misses_px, 1).min() < _SAME_PERSON_SIDES * crop.side_px:
            named = {name: getattr(sighting, name)[reading] for name in ("xy_px", "confidence", "xyz_m")}
            glimpses.append(Glimpse(eye, picture, replace(sighting, **named)))
    return glimpses
