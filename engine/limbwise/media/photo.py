"""A photo as a source of one frame."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps

from limbwise.errors import LimbwiseError
from limbwise.limits import Limits
from limbwise.media.picture import Picture, bounded_size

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
            with warnings.catch_warnings(action="ignore"):
                turned = image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        self.size = (height, width) if turned else (width, height)

    def read(self, frames: Iterable[int]) -> Iterator[tuple[int, Picture]]:
        for frame in frames:
            try:
                yield frame, Picture.covering(np.asarray(self._decode()), self.size)
            except DECODING_ERRORS as error:
                raise damaged(error) from None

    def _decode(self) -> Image.Image:
        with Image.open(self._path, formats=_FORMATS) as stored:
            stored.draft("RGB", bounded_size(stored.size, _MAX_SIDE_PX))
            image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I"):  # `convert` would clip 16-bit grey
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:  # A viewer does not show the colours under transparent pixels.
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB")
        image.thumbnail((_MAX_SIDE_PX, _MAX_SIDE_PX))
        return image


def damaged(error: Exception) -> LimbwiseError:
    reason = error.strerror if isinstance(error, OSError) and error.strerror else error
    return LimbwiseError("unreadable_media", f"The file cannot be read: {reason}. Send a whole photo or video.")
