"""A photo as a source of one frame."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps

from limbwise.errors import LimbwiseError
from limbwise.limits import Limits
from limbwise.media.picture import Picture, bounded_size
from limbwise.media.source import Frames

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `Limits` has the say, before any pixel is decoded.

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP")
_MAX_SIDE_PX = 4096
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
            # Pillow gives a TIFF's size as it is shown already.
            turned = _orientation(image) in _QUARTER_TURNS and image.format != "TIFF"
        self.size = (height, width) if turned else (width, height)

    def read(self, frames: Frames) -> Iterator[tuple[int, Picture]]:
        for frame in frames:
            yield frame, self._picture

    @cached_property  # A job reads its photo several times.
    def _picture(self) -> Picture:
        try:
            with Image.open(self._path, formats=_FORMATS) as stored:
                return Picture.covering(np.asarray(_shown(stored)), self.size)
        except DECODING_ERRORS as error:
            raise damaged(error) from None


def _orientation(image: Image.Image) -> int | None:
    # A PNG's own `getexif` decodes every pixel, in case EXIF follows them. Browsers ignore such EXIF.
    with warnings.catch_warnings(action="ignore"):
        return Image.Image.getexif(image).get(ExifTags.Base.Orientation)


def _shown(image: Image.Image) -> Image.Image:
    """RGB within the bound. A huge photo is copied as seldom as it can be."""
    _orientation(image)  # Pillow keeps what it read, so the turn below agrees with the size that was promised.
    image.draft("RGB", bounded_size(image.size, _MAX_SIDE_PX))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # `convert` would clip 16-bit grey
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    image = image if image.mode == mode else image.convert(mode)
    image.thumbnail((_MAX_SIDE_PX, _MAX_SIDE_PX))
    if mode == "RGBA":  # A viewer does not show the colours under transparent pixels.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")


def damaged(error: Exception) -> LimbwiseError:
    reason = error.strerror if isinstance(error, OSError) and error.strerror else error
    return LimbwiseError("unreadable_media", f"The file cannot be read: {reason}. Send a whole photo or video.")
