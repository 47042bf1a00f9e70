"""A source that is shown turned, for a file whose rotation tag is missing."""

from collections.abc import Iterator

import numpy as np

from limbwise.media.picture import Picture
from limbwise.media.source import Frames, Source


class Turned:
    def __init__(self, source: Source, clockwise_deg: int) -> None:
        self._source, self.time_s, self.cut_off = source, source.time_s, source.cut_off
        self.lens = source.lens
        self.size = source.size[::-1] if clockwise_deg % 180 else source.size
        back = np.linalg.matrix_power(np.array([[0, 1], [-1, 0]]), clockwise_deg // 90)
        shift_px = (np.array(source.size) - 1) / 2 - back @ (np.array(self.size) - 1) / 2
        self._plain_from_turned = np.vstack([np.column_stack([back, shift_px]), (0, 0, 1)])

    def read(self, frames: Frames) -> Iterator[tuple[int, Picture]]:
        for frame, picture in self._source.read(frames):
            yield frame, picture.shown_as(self._plain_from_turned, self.size)
