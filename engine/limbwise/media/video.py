"""A video as a source of the frames that a player shows."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from limbwise.arrays import Array
from limbwise.limits import Limits
from limbwise.media.container import check_size, open_track, read_index, tick_s
from limbwise.media.decoder import Decoder
from limbwise.media.frame import picture_of
from limbwise.media.lens import lens_of_video
from limbwise.media.picture import Picture, resizing
from limbwise.media.source import Frames

Item = TypeVar("Item")
_FRAMES_AHEAD = 3


class Video:
    def __init__(self, path: Path, limits: Limits) -> None:
        self._path, self._limits = path, limits
        with open_track(path, limits, probe=False) as track:  # A probe hides the size of frames that are too large.
            self._probe = "mov" not in track.container.format.name  # Its index tells the decoder all.
        with open_track(path, limits) as track:
            self._index, sample = read_index(track, limits)
            self.time_s = (self._index.stamps - self._index.stamps[0]) * tick_s(track)
            self.cut_off = self._index.cut_off
            self.size, self._unit_from_shown = _presentation(sample, float(track.sample_aspect_ratio or 1))
        check_size(self.size, limits)
        self.lens = lens_of_video(path)

    def read(self, frames: Frames) -> Iterator[tuple[int, Picture]]:
        return _ahead(self._pictures(frames))

    def _pictures(self, frames: Frames) -> Generator[tuple[int, Picture], None, None]:
        converter = VideoReformatter()
        with (
            open_track(self._path, self._limits, self._probe) as track,
            closing(Decoder(track, self._index, set(frames))) as decoder,
        ):
            for number in map(int, frames):
                if (frame := decoder.frame(number)) is not None:
                    yield number, picture_of(frame, self.size, self._unit_from_shown, converter)


def _ahead(items: Generator[Item, None, None]) -> Iterator[Item]:
    """The same items, made in a thread while the caller works on those before. Many callers want only the first."""
    with closing(items), ThreadPoolExecutor(1, "decoder") as thread:
        if (item := next(items, None)) is not None:
            yield item
            coming = deque(thread.submit(next, items, None) for _ in range(_FRAMES_AHEAD))
            while (item := coming.popleft().result()) is not None:
                coming.append(thread.submit(next, items, None))
                yield item


def _presentation(frame: av.VideoFrame, pixel_aspect: float) -> tuple[tuple[int, int], Array]:
    """The size as shown, and the homography from its pixels to those of the stored frame, were that 1 x 1."""
    square_size = np.array([max(1, round(frame.width * pixel_aspect)), frame.height])
    turn = np.eye(2)
    if (display := frame.side_data.get("DISPLAYMATRIX")) is not None:
        # FFmpeg multiplies row vectors by this matrix. Players keep its quarter turn and mirroring.
        matrix = np.frombuffer(bytes(display), np.int32).reshape(3, 3)[:2, :2].T.astype(float)
        upright = abs(matrix[0, 0]) >= abs(matrix[0, 1])
        turn = np.where(matrix < 0, -1, 1) * (np.eye(2) if upright else np.eye(2)[::-1])
    shown_size = np.abs(turn) @ square_size
    square_from_shown = np.eye(3)
    square_from_shown[:2, :2] = turn.T
    square_from_shown[:2, 2] = (square_size - 1) / 2 - turn.T @ (shown_size - 1) / 2
    size = int(shown_size[0]), int(shown_size[1])
    return size, resizing((square_size[0], square_size[1]), (1, 1)) @ square_from_shown
