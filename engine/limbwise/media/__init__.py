"""Files to upright, timed frames."""

from pathlib import Path

from PIL import UnidentifiedImageError

from limbwise.errors import LimbwiseError
from limbwise.limits import Limits
from limbwise.media.photo import DECODING_ERRORS, Photo, damaged
from limbwise.media.source import Source
from limbwise.media.turned import Turned

__all__ = ["Source", "open_media"]

_MIN_SIDE_PX = 16


def open_media(path: Path, limits: Limits | None = None, rotate_deg: int = 0) -> Source:
    """A photo or a video, told apart by content."""
    limits = limits or Limits()
    try:
        source: Source = Photo(path, limits)
    except UnidentifiedImageError:
        from limbwise.media.video import Video  # A photo need not wait for FFmpeg to load.

        source = Video(path, limits)
    except DECODING_ERRORS as error:
        raise damaged(error) from None
    if min(source.size) < _MIN_SIDE_PX:
        detail = f"The picture is {source.size[0]} x {source.size[1]} pixels, too small to show a person."
        raise LimbwiseError("unreadable_media", detail)
    return Turned(source, rotate_deg) if rotate_deg else source
