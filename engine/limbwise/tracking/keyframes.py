"""Keyframes: the frames in which a person is detected, often where they move fast and seldom where they do not."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import MARKERS
from limbwise.detection.detector import HEIGHTS_PER_SIDE, Detection
from limbwise.media.picture import Picture

SHORTEST_STEP_S = 1 / 30
_SURE_ODDS = 5


@dataclass(frozen=True)
class KeyframeSettings:
    every_frame: bool = False  # for methods that need a mask in each
    longest_step_s: float = 0.1
    step_sides: float = 0.035  # how far a joint should go between keyframes, in sides of the crop
    augmentations: int = 2  # where a track starts or resumes, and so has no neighbours to be checked against
    mask_every_s: float = 0.5  # for `metrics.fit`; with `everyone`, each keyframe has one, to paint them out
    everyone: bool = False  # is followed as closely as the subject
    bystander_step_s: float = 0.5  # where they are not

    @property
    def search_every_s(self) -> float:
        """For newcomers."""
        return 0.5 if self.everyone else 1.0


EVERY_FRAME = KeyframeSettings(every_frame=True, augmentations=0, mask_every_s=0)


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
    mask: Mask | None = None

    @classmethod
    def unseen(cls, frame: int) -> "Keyframe":
        nothing = np.full((len(MARKERS), 3), np.nan)
        return cls(frame, nothing[:, :2], nothing[:, 0], nothing, np.zeros(len(MARKERS)), np.nan)

    @classmethod
    def of(cls, frame: int, found: Detection, scatter_px: Array, masked: bool = True) -> "Keyframe":
        height_px, mask = found.crop.side_px / HEIGHTS_PER_SIDE, Mask.of(found.mask()) if masked else None
        return cls(frame, found.xy_px, found.confidence, found.xyz_m, scatter_px, height_px, mask)


def first_in_each_step(time_s: Array, step_s: float = SHORTEST_STEP_S) -> Array:
    """Positions in `time_s`: the first that falls in each step, with room for timestamps that jitter."""
    return np.unique((time_s + SHORTEST_STEP_S / 4) // step_s, return_index=True)[1]
