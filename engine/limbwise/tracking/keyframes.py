"""The network's looks at the subject: often where they move fast, seldom where they do not."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS
from limbwise.tracking.camera_motion import CameraWatch
from limbwise.detection.detector import Detector, Detection
from limbwise.tracking.tracker import Tracker
from limbwise.detection.augmentation import MOST_OPINIONS, with_opinions
from limbwise.inputs.shot import Shot
from limbwise.media.picture import Picture
from limbwise.tracking.routes import onward
from limbwise.tracking.start import Start
from limbwise.progress import Stages
from limbwise.thread_pool import BoundedThreadPool

_SHORTEST_S, _LONGEST_S = 1 / 30, 0.1
# In sides of the crop: how far a joint should go between looks, and the jump within `_JUMP_S` that calls for opinions.
_STEP_SIDES, _JUMP_SIDES, _JUMP_S = 0.035, 0.035, 0.05
_OPINIONS = 2


@dataclass(frozen=True)
class Look:
    """A detection made small, so that a long video's looks fit in memory. NaN where the subject was not seen."""

    frame: int
    time_s: float
    xy_px: Array
    confidence: Array
    xyz_m: Array
    scatter_px: Array  # [joint] among second opinions
    side_px: float
    camera_moving: bool
    mask: Picture | None  # its pixels are packed bits, of every second row and column

    @classmethod
    def of(cls, frame: int, time_s: float, detection: Detection | None, scatter_px: Array, camera_moving: bool) -> "Look":
        if detection is None:
            nothing = np.full((len(JOINTS), 3), np.nan)
            return cls(frame, time_s, nothing[:, :2], nothing[:, 0], nothing, scatter_px, np.nan, camera_moving, None)
        whole = detection.mask
        mask = Picture(
            np.packbits(whole.pixels[::2, ::2] > 0, axis=1),
            np.diag([0.5, 0.5, 1]) @ whole.stored_from_shown,
            whole.size,
        )
        return cls(
            frame,
            time_s,
            detection.xy_px,
            detection.confidence,
            detection.xyz_m,
            scatter_px,
            detection.crop.side_px,
            camera_moving,
            mask,
        )

    def silhouette(self, window: Camera, camera: Camera) -> Array:
        assert self.mask is not None
        unpacked = replace(self.mask, pixels=255 * np.unpackbits(self.mask.pixels, axis=1))
        return unpacked.crop(camera.homography_from(window), window.size) > 127


def gather_looks(shot: Shot, detector: Detector, start: Start, stages: Stages, second_opinions: bool) -> list[Look]:
    """In the order of time. The first and the last of the shot's frames are always among them."""
    assert start.detection is not None
    start_s, ends = shot.clock_s[start.frame], shot.frames[[0, -1]].tolist()
    # What is never asked for need not be decoded.
    spaced = np.unique((shot.clock_s[shot.frames] - start_s + _SHORTEST_S / 4) // _SHORTEST_S, return_index=True)[1]
    candidates, total, done = np.union1d(shot.frames[spaced], ends), len(shot.frames), 0.0

    def considered(frame: int, picture: Picture, detection: Detection, opinions: int, camera_moving: bool) -> Look:
        return Look.of(frame, shot.clock_s[frame], *with_opinions(detector, picture, detection, opinions), camera_moving)

    with BoundedThreadPool() as pool:
        opinions, looks = MOST_OPINIONS * second_opinions, []
        awaited = [pool.submit(considered, start.frame, start.picture, start.detection, opinions, False)]
        for run in onward(replace(shot, frames=candidates), start.frame):
            tracker, watch = Tracker(detector, start.picture, start.detection, start_s), CameraWatch()
            last, last_s, crop, wait_s = (
                cast(Detection | None, start.detection),
                start_s,
                start.detection.crop,
                _SHORTEST_S,
            )
            watch.moving(start.picture, start_s, crop)
            for frame, picture in run:
                stages.report("detecting", min(round(done := done + total / len(candidates)), total), total)
                time_s = shot.clock_s[frame]
                if abs(time_s - last_s) < wait_s - _SHORTEST_S / 2 and frame not in ends:
                    continue
                detection = tracker.see(picture, time_s)
                step_sides = _step_px(detection.xy_px, last.xy_px) / crop.side_px if detection and last else np.inf
                crop = detection.crop if detection else crop
                moving = watch.moving(picture, time_s, crop)
                if detection and second_opinions and step_sides > _JUMP_SIDES * max(1, abs(time_s - last_s) / _JUMP_S):
                    awaited.append(pool.submit(considered, frame, picture, detection, _OPINIONS, moving))
                else:
                    looks.append(Look.of(frame, time_s, detection, np.zeros(len(JOINTS)), moving))
                wait_s = np.clip(abs(time_s - last_s) * _STEP_SIDES / (step_sides + 1e-6), _SHORTEST_S, _LONGEST_S)
                last, last_s, wait_s = detection, time_s, wait_s if detection or last else _LONGEST_S
    return sorted(looks + [each.result() for each in awaited], key=lambda look: look.frame)


def _step_px(now_px: Array, before_px: Array) -> float:
    """That of the second fastest limb joint, since one alone may just flicker."""
    return float(np.sort(np.linalg.norm(now_px - before_px, axis=1)[LIMB_JOINTS])[-2])
