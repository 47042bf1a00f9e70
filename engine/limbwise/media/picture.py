"""Decoded pixels, and where they lie in the picture that a viewer shows."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot

import cv2
import numpy as np

from limbwise.arrays import Array

_THUMBNAIL_PX = 64


def resizing(source_size: tuple[float, float], target_size: tuple[float, float]) -> Array:
    """[3, 3] from pixels of one size to pixels of another, with centres at integers."""
    scale_x, scale_y = np.divide(target_size, source_size)
    return np.array([[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (scale_y - 1) / 2], [0, 0, 1]])


def transform(homography: Array, points: Array) -> Array:
    """[..., 2] points through a [3, 3] homography."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[..., :2] / mapped[..., 2:]


def bounded_size(size: tuple[int, int], max_side_px: float) -> tuple[int, int]:
    """`size`, shrunk if its longer side passes the bound."""
    scale = min(1, max_side_px / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


@dataclass(frozen=True)
class Picture:
    """Rotation, mirroring and scale stay in a matrix, so that only the crops that are asked for get resampled."""

    pixels: Array  # [row, column, ...]; a photo's or a frame's crops are RGB
    stored_from_shown: Array  # [3, 3]
    size: tuple[int, int]  # as shown

    @classmethod
    def covering(cls, pixels: Array, size: tuple[int, int]) -> "Picture":
        """Upright pixels, of any resolution, that span a picture of `size`."""
        return cls(pixels, resizing(size, (pixels.shape[1], pixels.shape[0])), size)

    def crop(self, shown_from_crop: Array, size: tuple[int, int], border: int = cv2.BORDER_CONSTANT) -> Array:
        """The pixels of a crop of `size`, given its [3, 3] homography."""
        return self.warped(shown_from_crop, size, border, 0)

    def warped(self, shown_from_crop: Array, size: tuple[int, int], border: int, outside: float) -> Array:
        """A crop of `pixels` as they are stored. A constant border has the level `outside`."""
        matrix, flags = self.stored_from_shown @ shown_from_crop, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        (x, y, w), (step_x, step_y, step_w) = matrix[:, 2].tolist(), (matrix[:, 0] * size[0]).tolist()
        step_px = hypot((x + step_x) / (w + step_w) - x / w, (y + step_y) / (w + step_w) - y / w) / size[0]
        if step_px > 2 and min(self.pixels.shape[:2]) > 1:  # Bilinear sampling would skip pixels.
            return self.halved.warped(shown_from_crop, size, border, outside)
        if matrix[2, :2].any():
            return cv2.warpPerspective(self.pixels, matrix, size, None, flags, border, (outside,) * 4)
        return cv2.warpAffine(self.pixels, matrix[:2] / matrix[2, 2], size, None, flags, border, (outside,) * 4)

    def shown_as(self, old_from_new: Array, size: tuple[int, int]) -> "Picture":
        """The same pixels in a picture of `size`, given the [3, 3] homography from it to this one."""
        return replace(self, stored_from_shown=self.stored_from_shown @ old_from_new, size=size)

    @cached_property
    def halved(self) -> "Picture":
        """The next level of an image pyramid, which all crops share."""
        pixels = cv2.resize(self.pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return Picture(pixels, resizing((2, 2), (1, 1)) @ self.stored_from_shown, self.size)

    def whole(self, size: tuple[int, int] | None = None) -> Array:
        """The picture as a viewer shows it, at `size`."""
        size = size or self.size
        return self.crop(resizing(size, self.size), size, cv2.BORDER_REPLICATE)

    def at(self, points_px: Array, outside: float) -> Array:
        """The nearest of `pixels`, which have one channel, to each of [point, 2]."""
        places = np.nan_to_num(transform(self.stored_from_shown, points_px), nan=-1).round().astype(int)
        inside = places.clip(0, np.array(self.pixels.shape[::-1]) - 1)
        return np.where((places == inside).all(1), self.pixels[inside[:, 1], inside[:, 0]], outside)

    def grey(self, size: tuple[int, int]) -> Array:
        return cv2.cvtColor(self.whole(size), cv2.COLOR_RGB2GRAY)

    @cached_property
    def thumbnail(self) -> Array:
        return self.whole(bounded_size(self.size, _THUMBNAIL_PX)).astype(np.float32)

    @cached_property
    def grey_thumbnail(self) -> Array:
        return self.grey(bounded_size(self.size, _THUMBNAIL_PX))
