"""What photos and videos have in common."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from limbwise.arrays import Array
from limbwise.media.lens import Lens
from limbwise.media.picture import Picture

Frames = Sequence[int] | Array


class Source(Protocol):
    size: tuple[int, int]  # width and height as a viewer shows them
    time_s: Array  # [played frame], counted from the first
    cut_off: bool  # the file ends before its header says that it should
    lens: Lens | None  # where the file tells it

    def read(self, frames: Frames) -> Iterator[tuple[int, Picture]]:
        """The given played frames, which must rise, decoded a little ahead. Those that do not decode are left out."""
        ...
