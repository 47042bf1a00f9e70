"""A photo as a source of one frame."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pi_heif

# A format whose plugin is not loaded makes Pillow load all forty.
from PIL import AvifImagePlugin, ExifTags, Image, ImageFile, ImageOps, TiffImagePlugin, WebPImagePlugin  # noqa: F401

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.limits import Limits
from limbwise.media.lens import lens_of_photo
from limbwise.media.picture import Picture, bounded_size
from limbwise.media.png import PngStrips, has_strips
from limbwise.media.source import Frames

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `Limits` has the say, before any pixel is decoded.

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP")
_MAX_SIDE_PX = 4096
_STRIP_ROWS = 32
_FILTER_REACH = 2  # of the bicubic filter, in rows of the shrunk photo
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that exchange width and height
DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError)


class Photo:
    cut_off = False

    def __init__(self, path: Path, limits: Limits) -> None:
        """Raises Pillow's `UnidentifiedImageError` where the file is no photo."""
        self._path = path
        self.time_s = np.zeros(1)
        with Image.open(path, formats=_FORMATS) as image:
            width, height = image.size
            if width * height > limits.max_photo_megapixels * 1e6:
                detail = (
                    f"The photo has {width * height / 1e6:.0f} megapixels; the limit is "
                    f"{limits.max_photo_megapixels:g} (LIMBWISE_MAX_PHOTO_MEGAPIXELS)."
                )
                raise LimbwiseError("limit_exceeded", detail)
            turned = _orientation(image) in _QUARTER_TURNS
            with warnings.catch_warnings(action="ignore"):
                self.lens = lens_of_photo(image, Image.Image.getexif(image))
        self.size = (height, width) if turned else (width, height)

    def read(self, frames: Frames) -> Iterator[tuple[int, Picture]]:
        for frame in frames:
            yield frame, self._picture

    @cached_property  # A job reads its photo several times.
    def _picture(self) -> Picture:
        try:
            with Image.open(self._path, formats=_FORMATS) as stored:
                return Picture.covering(_shown(stored), self.size)
        except DECODING_ERRORS as error:
            raise damaged(error) from None


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow turns it already.
        return 1
    # A PNG's own `getexif` decodes every pixel, in case EXIF follows them. Browsers ignore such EXIF.
    with warnings.catch_warnings(action="ignore"):
        return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)


def _shown(image: ImageFile.ImageFile) -> Array:
    """Upright RGB within the bound. A huge photo is shrunk a strip at a time, so that it is never copied whole."""
    orientation = _orientation(image)
    image.draft("RGB", bounded_size(image.size, _MAX_SIDE_PX))
    width, height = bounded_size(image.size, _MAX_SIDE_PX)
    shrunk, step_px = np.empty((height, width, 3), np.uint8), image.height / height
    strips = PngStrips(image) if has_strips(image) else image
    for first in range(0, height, _STRIP_ROWS):
        rows = shrunk[first : first + _STRIP_ROWS]
        top_px, bottom_px = first * step_px, min((first + len(rows)) * step_px, image.height)
        above_px = max(0, int(top_px - _FILTER_REACH * step_px))
        below_px = min(image.height, int(bottom_px + _FILTER_REACH * step_px) + 1)
        strip = _opaque(strips.crop((0, above_px, image.width, below_px)))
        box_px = 0, top_px - above_px, image.width, bottom_px - above_px
        rows[:] = np.asarray(strip.resize((width, len(rows)), box=box_px))
    image.close()
    upright = Image.fromarray(shrunk)
    upright.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(upright, in_place=True)
    return np.asarray(upright)


def _opaque(image: Image.Image) -> Image.Image:
    """RGB. A viewer does not show the colours under transparent pixels."""
    if image.mode.startswith("I"):  # `convert` would clip 16-bit grey
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def damaged(error: Exception) -> LimbwiseError:
    reason = error.strerror if isinstance(error, OSError) and error.strerror else error
    return LimbwiseError("unreadable_media", f"The file cannot be read: {reason}. Send a whole photo or video.")
