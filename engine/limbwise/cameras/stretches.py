"""A video's corners in stretches of some seconds, each with the keyframes that its bundle adjustment uses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from limbwise.arrays import Array
from limbwise.cameras.features import Features

# The camera has moved once this share of the corners has gone this far in the small picture.
_MOVED_SHARE, _STILL_PX = 0.6, 0.8
_FEWEST_CORNERS = 12
_KEYFRAME_S, _OVERLAP = 0.35, 0.7  # A keyframe comes early where no more than this share of the last one's is left.
_MOST_KEYFRAMES, _MOST_FRAMES = 24, 300


@dataclass
class OdometryWindow:
    """It begins with the last frame of the one before."""

    frames: list[Features]
    featureless: bool = False  # Too little of the scene shows.
    keyframes: list[int] = field(default_factory=lambda: [0])  # positions in `frames`

    @property
    def moves(self) -> bool:
        return len(self.keyframes) > 1

    def closed(self) -> "OdometryWindow":
        return OdometryWindow(
            self.frames, self.featureless, sorted({*self.keyframes, self.moves * (len(self.frames) - 1)})
        )


def stretches_of(features: Iterable[Features], clock_s: Array, px_per_small: float) -> Iterator[OdometryWindow]:
    """None for a lone frame."""
    stretch = OdometryWindow([])
    for now in features:
        featureless = bool(stretch.frames) and len(_shifts_px(stretch.frames[-1], now)) < _FEWEST_CORNERS
        if featureless != stretch.featureless:
            if len(stretch.frames) > 1:
                yield stretch.closed()
            stretch = OdometryWindow(stretch.frames[-1:], featureless)
        stretch.frames.append(now)
        last, place = stretch.frames[stretch.keyframes[-1]], len(stretch.frames) - 1
        shifts_px, waited_s = _shifts_px(last, now), clock_s[now.frame] - clock_s[last.frame]
        moved = not featureless and (shifts_px > _STILL_PX * px_per_small).sum() > _MOVED_SHARE * len(shifts_px)
        thinned = not featureless and len(shifts_px) < _OVERLAP * len(last.ids)
        if (moved and (waited_s > _KEYFRAME_S or not stretch.moves)) or (thinned and stretch.moves):
            stretch.keyframes.append(place)
        if len(stretch.keyframes) >= _MOST_KEYFRAMES or place >= _MOST_FRAMES or (thinned and not stretch.moves):
            yield stretch.closed()
            stretch = OdometryWindow([now], featureless)
    if len(stretch.frames) > 1:
        yield stretch.closed()


def _shifts_px(one: Features, other: Features) -> Array:
    """[corner that both have]."""
    _, own, others = np.intersect1d(one.ids, other.ids, assume_unique=True, return_indices=True)
    return np.linalg.norm(one.xy_px[own] - other.xy_px[others], axis=1)
