"""The focal length that a phone writes into its files, as that of a 35 mm camera."""

import contextlib
import struct
from collections.abc import Iterator
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

_DIAGONAL_MM = 43.27
_PLAUSIBLE_MM = (10, 600)
_SENSOR_SHAPES = (4 / 3, 3 / 2)
# A video spans the width of a 4:3 sensor, less a margin for stabilisation that the file does not give.
_VIDEO_WIDTH_MM, _PHOTO_SIGMA, _VIDEO_SIGMA = 0.8 * _DIAGONAL_MM / 1.05, 0.03, 0.08
_QUICKTIME_KEY = b"com.apple.quicktime.camera.focal_length.35mm_equivalent"
_MOST_ATOMS = 4096  # in one other


class Lens(NamedTuple):
    focal_per_long_side: float
    sigma: float  # of its log


def lens_of_photo(image: Image.Image, exif: Image.Exif) -> Lens | None:
    """None too for a photo that was cropped, since that keeps the tag and changes the view."""
    tags, shape = exif.get_ifd(ExifTags.IFD.Exif), max(image.size) / min(image.size)
    focal_mm = tags.get(ExifTags.Base.FocalLengthIn35mmFilm)
    if not (isinstance(focal_mm, int) and _plausible(focal_mm) and np.isclose(shape, _SENSOR_SHAPES, rtol=0.005).any()):
        return None
    return Lens(focal_mm / _DIAGONAL_MM * float(np.hypot(1, 1 / shape)), _PHOTO_SIGMA)


def lens_of_video(path: Path) -> Lens | None:
    """iPhones keep it in the video track's own `meta` atom, which FFmpeg does not read."""
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        for route in ((b"moov", b"trak", b"meta"), (b"moov", b"meta"), (b"moov", b"udta", b"meta")):
            for start, end in _found(content, 0, len(content), route):
                with contextlib.suppress(ValueError, StopIteration):
                    if _plausible(
                        focal_mm := _focal_mm(content, start + 4 * (content[start : start + 4] == bytes(4)), end)
                    ):
                        return Lens(focal_mm / _VIDEO_WIDTH_MM, _VIDEO_SIGMA)
    return None


def _plausible(focal_mm: float) -> bool:
    return _PLAUSIBLE_MM[0] <= focal_mm <= _PLAUSIBLE_MM[1]


def _focal_mm(content: mmap, start: int, end: int) -> float:
    """An item's type is its key's position, from 1. Its value follows a type, which is 1 for text, and a locale."""
    first, last = next(_found(content, start, end, (b"keys",)))
    keys = [content[at : min(until, at + 80)] for _, at, until in _atoms(content, first + 8, last)]
    first, last = next(
        _found(content, start, end, (b"ilst", struct.pack(">I", 1 + keys.index(_QUICKTIME_KEY)), b"data"))
    )
    kind, value = content[first : first + 4], content[first + 8 : min(last, first + 24)]
    return float(value) if int.from_bytes(kind) == 1 else int.from_bytes(value)


def _found(content: mmap, start: int, end: int, route: tuple[bytes, ...]) -> Iterator[tuple[int, int]]:
    for kind, first, last in _atoms(content, start, end):
        if kind == route[0]:
            yield from _found(content, first, last, route[1:]) if route[1:] else [(first, last)]


def _atoms(content: mmap, start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """The type of each, and where its content starts and ends."""
    for _ in range(_MOST_ATOMS):
        size, kind, header = int.from_bytes(content[start : start + 4]), content[start + 4 : start + 8], 8
        if size == 1:
            size, header = int.from_bytes(content[start + 8 : start + 16]), 16
        if not header <= size <= end - start:
            return
        yield kind, start + header, start + size
        start += size
