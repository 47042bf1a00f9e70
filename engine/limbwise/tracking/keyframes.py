"""Keyframes: the frames in which a person is detected, often where they move fast and seldom where they do not."""

import zlib
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS, MARKERS
from limbwise.detection.augmentation import MOST_AUGMENTATIONS, augmented
from limbwise.detection.detector import HEIGHTS_PER_SIDE, Detection, Detector
from limbwise.inputs.recording import Recording
from limbwise.media.picture import Picture
from limbwise.progress import Stages
from limbwise.thread_pool import BoundedThreadPool
from limbwise.tracking.camera_motion import CameraMotionDetector
from limbwise.tracking.routes import onward
from limbwise.tracking.start import Start
from limbwise.tracking.tracker import Tracker

SHORTEST_STEP_S = 1 / 30
_SURE_ODDS = 5


@dataclass(frozen=True)
class KeyframeSettings:
    every_frame: bool = False  # for methods that need a mask in each
    longest_step_s: float = 0.1
    step_sides: float = 0.035  # how far a joint should go between keyframes, in sides of the crop
    jump_sides: float = 0.035  # A step of more than this within `jump_s` calls for test-time augmentation.
    jump_s: float = 0.05
    augmentations: int = 2


EVERY_FRAME = KeyframeSettings(every_frame=True, augmentations=0)


@dataclass(frozen=True)
class Mask:
    """A detector's mask in under a kilobyte, so that a long video's fit in memory."""

    compressed: bytes
    empty: Picture  # where it lies

    @classmethod
    def of(cls, odds: Picture) -> "Mask":
        nothing = np.broadcast_to(np.float32(0), odds.pixels.shape)
        return cls(zlib.compress(np.packbits(odds.pixels > 0).tobytes(), 1), replace(odds, pixels=nothing))

    def odds(self) -> Picture:
        """The log-odds that a pixel is the person's."""
        bits = np.unpackbits(np.frombuffer(zlib.decompress(self.compressed), np.uint8))
        return replace(
            self.empty, pixels=(2 * bits.reshape(self.empty.pixels.shape).astype(np.float32) - 1) * _SURE_ODDS
        )


@dataclass(frozen=True)
class Keyframe:
    """Arrays are those of a `Detection`, with NaN where the person was not seen."""

    frame: int
    xy_px: Array
    confidence: Array
    xyz_m: Array
    scatter_px: Array  # [marker] under test-time augmentation
    height_px: float
    camera_moving: bool = False
    mask: Mask | None = None

    @classmethod
    def unseen(cls, frame: int, camera_moving: bool = False) -> "Keyframe":
        nothing = np.full((len(MARKERS), 3), np.nan)
        return cls(frame, nothing[:, :2], nothing[:, 0], nothing, np.zeros(len(MARKERS)), np.nan, camera_moving)

    @classmethod
    def of(cls, frame: int, found: Detection, scatter_px: Array, camera_moving: bool) -> "Keyframe":
        height_px, mask = found.crop.side_px / HEIGHTS_PER_SIDE, Mask.of(found.mask)
        return cls(frame, found.xy_px, found.confidence, found.xyz_m, scatter_px, height_px, camera_moving, mask)


def first_in_each_step(time_s: Array) -> Array:
    """Positions in `time_s`: the first that falls in each `SHORTEST_STEP_S`, with room for timestamps that jitter."""
    return np.unique((time_s + SHORTEST_STEP_S / 4) // SHORTEST_STEP_S, return_index=True)[1]


def detect_keyframes(
    recording: Recording, detector: Detector, start: Start, settings: KeyframeSettings, stages: Stages
) -> list[Keyframe]:
    """In the order of time. The first and the last of the recording's frames are always among them."""
    start_s, ends = recording.clock_s[start.frame], recording.frames[[0, -1]].tolist()
    # What is never asked for need not be decoded.
    spaced = first_in_each_step(recording.clock_s[recording.frames] - start_s)
    candidates = recording.frames if settings.every_frame else np.union1d(recording.frames[spaced], ends)
    total, done, keyframes = len(recording.frames), 0.0, []

    def refined(frame: int, picture: Picture, detection: Detection, count: int, camera_moving: bool) -> Keyframe:
        return Keyframe.of(frame, *augmented(detector, picture, detection, count), camera_moving)

    with BoundedThreadPool() as pool:
        most = MOST_AUGMENTATIONS if settings.augmentations else 0
        awaited = [pool.submit(refined, start.frame, start.picture, start.detection, most, False)]
        for run in onward(replace(recording, frames=candidates), start.frame):
            tracker, camera = Tracker(detector, start.picture, start.detection, start_s), CameraMotionDetector()
            last, last_s = cast(Detection | None, start.detection), start_s
            crop, wait_s = start.detection.crop, SHORTEST_STEP_S
            camera.moving(start.picture, start_s, crop)
            for frame, picture in run:
                stages.report("detecting", min(round(done := done + total / len(candidates)), total), total)
                elapsed_s = abs(recording.clock_s[frame] - last_s)
                if elapsed_s < wait_s - SHORTEST_STEP_S / 2 and frame not in ends and not settings.every_frame:
                    continue
                last_s = recording.clock_s[frame]
                found = tracker.step(picture, last_s)
                step_sides = _step_px(found.xy_px, last.xy_px) / crop.side_px if found and last else np.inf
                crop = found.crop if found else crop
                moving = camera.moving(picture, last_s, crop)
                if not found:
                    keyframes.append(Keyframe.unseen(frame, moving))
                elif settings.augmentations and step_sides > settings.jump_sides * max(1, elapsed_s / settings.jump_s):
                    awaited.append(pool.submit(refined, frame, picture, found, settings.augmentations, moving))
                else:
                    keyframes.append(Keyframe.of(frame, found, np.zeros(len(MARKERS)), moving))
                wait_s = elapsed_s * settings.step_sides / (step_sides + 1e-6) if found or last else np.inf
                last, wait_s = found, np.clip(wait_s, SHORTEST_STEP_S, settings.longest_step_s)
    return sorted(keyframes + [each.result() for each in awaited], key=lambda keyframe: keyframe.frame)


def _step_px(now_px: Array, before_px: Array) -> float:
    """That of the second fastest limb joint, since one alone may just flicker."""
    return float(np.sort(np.linalg.norm(now_px - before_px, axis=1)[LIMB_JOINTS])[-2])
