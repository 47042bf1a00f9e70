"""A person's id over their head, where a picture shows several people."""

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import HEAD
from limbwise.media.picture import resizing, transform
from limbwise.result import View

_RADIUS_PER_SIDE = 0.016  # of the picture's longer side
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FILL, _INK = (0xF2, 0xF2, 0xF2), (0x14, 0x14, 0x18)


class LabelLayer:
    def __init__(self, person: int, view: View, size: tuple[int, int]) -> None:
        self._text, self._radius_px = str(person), max(8, round(_RADIUS_PER_SIDE * max(size)))
        xy_px = transform(resizing(view.size, size), view.xy_px)
        self._inside = np.any(np.all((xy_px >= 0) & (xy_px < size), -1), 1)
        extents_px = (np.fmax.reduce(xy_px, 1) - np.fmin.reduce(xy_px, 1)).max(1)
        above_px = xy_px[:, HEAD] - np.outer(0.09 * extents_px + 1.3 * self._radius_px, (0, 1))
        self._centres_px = above_px.clip(self._radius_px, np.array(size) - self._radius_px)

    def __call__(self, pixels: Array, row: int) -> None:
        if not self._inside[row] or np.isnan(self._centres_px[row]).any():
            return
        x_px, y_px = np.rint(self._centres_px[row]).astype(int).tolist()
        for radius_px, paint in ((self._radius_px + 1, _INK), (self._radius_px, _FILL)):
            cv2.circle(pixels, (x_px, y_px), radius_px, paint, cv2.FILLED, cv2.LINE_AA)
        scale, weight = self._radius_px / (20 + 5 * len(self._text)), max(1, self._radius_px // 9)
        (width_px, _), _ = cv2.getTextSize(self._text, _FONT, scale, weight)
        corner = x_px - width_px // 2, y_px + round(10 * scale)
        cv2.putText(pixels, self._text, corner, _FONT, scale, _INK, weight, cv2.LINE_AA)
