"""What photos and videos have in common."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from limbwise.arrays import Array
from limbwise.media.picture import Picture


class Source(Protocol):
    size: tuple[int, int]  # width and height as a viewer shows them
    time_s: Array  # [played frame], counted from the first
    cut_off: bool  # the file ends before its header says that it should

    def read(self, frames: Iterable[int]) -> Iterator[tuple[int, Picture]]:
        """The given played frames, which must rise. Those that do not decode are left out.

        A list or array is decoded a little ahead of the caller, in a thread. An iterator is asked for each number
        only when its frame is wanted, so it may choose by what the frames before showed.
        """
        ...


def read_backwards(source: Source, frames: Array, chunk: int = 32) -> Iterator[tuple[int, Picture]]:
    """Rising `frames` from the last to the first, holding one chunk at a time."""
    for end in range(len(frames), 0, -chunk):
        yield from reversed(list(source.read(frames[max(0, end - chunk) : end])))
