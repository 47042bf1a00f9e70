"""A decoded frame as a picture that stays in YUV: only the pixels of each crop become RGB."""

import re
from dataclasses import dataclass, replace
from functools import cache

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from limbwise.arrays import Array
from limbwise.media.hdr import HDR_TRANSFERS, tone_mapped
from limbwise.media.picture import Picture, resizing

_HALVED_FROM_PX = 3840
_PLANAR = re.compile(r"yuv(j?)(420|422|444)p(10le|12le|)")
_CHROMA_STEPS = {"420": (2, 2), "422": (2, 1), "444": (1, 1)}
# Red's and blue's shares of luma, by H.273's code. FFmpeg, which makes most files that name none (2), uses BT.601.
_LUMA_SHARES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)} | dict.fromkeys((2, 5, 6), (0.299, 0.114))


@dataclass(frozen=True)
class Frame(Picture):
    """`pixels` is the luma alone."""

    chroma: tuple[Picture, Picture]
    rgb_from_yuv: Array  # [3, 4] to 0..255
    black: tuple[int, ...]  # each plane's level
    transfer: int  # H.273's code

    def crop(self, shown_from_crop: Array, size: tuple[int, int], border: int = cv2.BORDER_CONSTANT) -> Array:
        planes = zip((self, *self.chroma), self.black, strict=True)
        yuv = cv2.merge([plane.warped(shown_from_crop, size, border, level) for plane, level in planes])
        pixels = cv2.transform(yuv, self.rgb_from_yuv)
        pixels = pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels)
        return tone_mapped(pixels, self.transfer) if self.transfer in HDR_TRANSFERS else pixels

    def grey(self, size: tuple[int, int]) -> Array:
        if self.pixels.dtype != np.uint8:
            return super().grey(size)
        return self.warped(resizing(size, self.size), size, cv2.BORDER_REPLICATE, 0)

    def shown_as(self, old_from_new: Array, size: tuple[int, int]) -> Picture:
        luma, (blue, red) = self.stored_from_shown @ old_from_new, (c.shown_as(old_from_new, size) for c in self.chroma)
        return replace(self, stored_from_shown=luma, size=size, chroma=(blue, red))


def picture_of(
    frame: av.VideoFrame, size: tuple[int, int], unit_from_shown: Array, converter: VideoReformatter
) -> Picture:
    """`size` is as shown, and `unit_from_shown` leads from there to the stored frame, were that 1 x 1."""
    # Each frame has its own matrix, since browsers change resolution in mid-recording.
    stored_from_shown = resizing((1, 1), (frame.width, frame.height)) @ unit_from_shown

    def plane(pixels: Array, step: tuple[int, int] = (1, 1)) -> Picture:
        picture = Picture(pixels, resizing(step, (1, 1)) @ stored_from_shown, size)
        if frame.interlaced_frame:  # The two fields show different moments, so the upper one serves alone.
            picture = Picture(pixels[::2], np.diag([1, 0.5, 1]) @ picture.stored_from_shown, size)
        if max(frame.width, frame.height) >= _HALVED_FROM_PX:
            return _shrunk(picture)
        return picture

    layout = _PLANAR.fullmatch(frame.format.name)
    if layout is None or frame.colorspace not in _LUMA_SHARES:
        return plane(converter.reformat(frame, format="rgb24", threads=1).to_ndarray())
    bits = int(layout[3][:2] or 8)
    stored = [_pixels(stored, bits) for stored in frame.planes]
    luma, blue, red = plane(stored[0]), *(plane(pixels, _CHROMA_STEPS[layout[2]]) for pixels in stored[1:])
    matrix, black = _rgb_from_yuv(frame.colorspace, bits, bool(layout[1]) or frame.color_range == ColorRange.JPEG)
    return Frame(luma.pixels, luma.stored_from_shown, size, (blue, red), matrix, black, frame.color_trc)


def _pixels(plane: av.video.plane.VideoPlane, bits: int) -> Array:
    """A view, without the padding at the end of each row."""
    padded = np.frombuffer(plane, np.uint8 if bits == 8 else "<u2")  # type: ignore[call-overload]
    return padded.reshape(plane.height, -1)[:, : plane.width]


def _shrunk(plane: Picture) -> Picture:
    """Under the bound, and no longer holding on to the decoder's large buffer."""
    while max(plane.pixels.shape) >= _HALVED_FROM_PX and min(plane.pixels.shape[:2]) > 1:
        plane = plane.halved
    return plane if plane.pixels.flags.owndata else replace(plane, pixels=plane.pixels.copy())


@cache
def _rgb_from_yuv(colorspace: int, bits: int, full_range: bool) -> tuple[Array, tuple[int, ...]]:
    red, blue = _LUMA_SHARES[colorspace]
    luma = np.array([red, 1 - red - blue, blue])
    unit_from_rgb = np.array([luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)])
    spans = np.full(3, 2**bits - 1) if full_range else np.array([219, 224, 224]) << bits - 8
    black = np.array([0 if full_range else 16, 128, 128]) << bits - 8
    matrix = 255 * np.linalg.inv(spans[:, None] * unit_from_rgb)
    return np.column_stack([matrix, -matrix @ black]), tuple(black.tolist())
