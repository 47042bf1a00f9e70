"""A picture with some people painted out, so that the network sees who is behind them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.detection.detector import Detection
from limbwise.detection.noise_model import HIDDEN_BELOW
from limbwise.media.picture import Picture, transform

_MARGIN, _DOUBTFUL_MARGIN = 0.012, 0.02  # of the crop's side
_FILL_PX, _LOOKUP_PX = 32, 128
_SURE_ODDS = -1.0


@dataclass(frozen=True)
class _Erased(Picture):
    original: Picture
    masks: tuple[Picture, ...]

    def crop(self, shown_from_crop: Array, size: tuple[int, int], border: int = cv2.BORDER_CONSTANT) -> Array:
        pixels = self.original.crop(shown_from_crop, size, border)
        hidden = self.hidden(shown_from_crop, size, _MARGIN)[..., None]
        # Normalised convolution: the mean of the pixels around, of those that are kept.
        kept = np.dstack([pixels, np.ones_like(hidden)]) * (1 - hidden).astype(np.float32)
        small = cv2.resize(kept, (_FILL_PX, _FILL_PX), interpolation=cv2.INTER_AREA)
        small = cv2.GaussianBlur(small, (0, 0), 1.5) + 1e-3 * small.mean((0, 1))
        return np.where(hidden, cv2.resize(small[..., :3] / (small[..., 3:] + 1e-9), size).astype(np.uint8), pixels)

    def hidden(self, shown_from_crop: Array, size: tuple[int, int], margin: float) -> Array:
        odds = np.max([mask.warped(shown_from_crop, size, cv2.BORDER_CONSTANT, -10) for mask in self.masks], 0)
        margin_px = 1 + 2 * round(margin * max(size))
        return cv2.dilate((odds > _SURE_ODDS).astype(np.uint8), np.ones((margin_px, margin_px), np.uint8))

    @property
    def thumbnail(self) -> Array:
        return self.original.thumbnail


def without(picture: Picture, masks: Iterable[Picture]) -> Picture:
    """`masks` hold the log-odds that a pixel is to go."""
    masks = tuple(masks)
    return _Erased(picture.pixels, picture.stored_from_shown, picture.size, picture, masks) if masks else picture


def with_erased_hidden(picture: Picture, detection: Detection) -> Detection:
    """A keypoint where someone was painted out is a guess, however sure the network is."""
    if not isinstance(picture, _Erased):
        return detection
    shown_from_crop = detection.crop.shown_from_crop(_LOOKUP_PX)
    points_px = transform(np.linalg.inv(shown_from_crop), np.nan_to_num(detection.xy_px))
    columns, rows = points_px.round().astype(int).clip(0, _LOOKUP_PX - 1).T
    hidden = picture.hidden(shown_from_crop, (_LOOKUP_PX, _LOOKUP_PX), _DOUBTFUL_MARGIN)[rows, columns] > 0
    return replace(detection, confidence=detection.confidence * np.where(hidden, HIDDEN_BELOW / 2, 1))
