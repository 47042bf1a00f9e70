"""One view's pictures, one for each row of the result, with the motion drawn on them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import PELVIS
from limbwise.errors import LimbwiseError
from limbwise.exports.clock import drifted_time_s
from limbwise.exports.label_layer import LabelLayer
from limbwise.exports.posed_body import PosedBody, with_bodies
from limbwise.exports.projection import in_camera_m
from limbwise.exports.skeleton_layer import SkeletonLayer
from limbwise.media import Source, open_media
from limbwise.media.picture import Picture, bounded_size
from limbwise.media.playback import clock_of, frames_at, read_each
from limbwise.progress import Progress, Stages
from limbwise.result import Result

Layer = Callable[[Array, int], None]
"""Draws a row of the result on RGB pixels."""


@dataclass(frozen=True)
class Footage:
    result: Result
    view: int
    media: Path | None
    skeleton: bool
    body: bool
    progress: Progress | None
    first_row: int = 0

    def size(self, max_side_px: int) -> tuple[int, int]:
        return bounded_size(self.result.views[self.view].size, max_side_px)

    def pictures(self, size: tuple[int, int], rows: int, blank: tuple[int, int, int] = (0, 0, 0)) -> Iterator[Array]:
        """RGB pixels for `rows` rows from `first_row`. `blank` where this camera has no picture of the moment."""
        decoded, people = self._decoded(rows), with_bodies(self.result)
        layers = [self._layers(each, size, labelled=len(people) > 1) for each in people]
        depths_m = in_camera_m(self.result.views[self.view], np.stack([each.xyz_m[:, PELVIS] for each in people], 1))[
            ..., 2
        ]
        for row, picture in Stages(self.progress).counting("drawing", enumerate(decoded, self.first_row), rows):
            pixels = picture.whole(size) if picture else np.full((*size[::-1], 3), blank, np.uint8)
            for person in np.argsort(-depths_m[row]):  # The nearest is drawn last.
                for layer in layers[person]:
                    layer(pixels, row)
            yield pixels

    def _decoded(self, rows: int) -> Iterable[Picture | None]:
        if self.media is None:
            return [None] * rows
        source, view = self._open(self.media), self.result.views[self.view]
        clock_s = clock_of(source, self.result.run["options"]["capture_fps"])
        time_s = drifted_time_s(self.result, view) + (view.time_offset_s or 0)
        return read_each(source, frames_at(clock_s, time_s[self.first_row : self.first_row + rows]))

    def _open(self, media: Path) -> Source:
        source = open_media(media, rotate_deg=self.result.run["options"].get("rotate_deg", 0))
        size = self.result.views[self.view].size
        if source.size != tuple(size):
            detail = (
                f"The media is {source.size[0]} x {source.size[1]}, but view {self.view} of the result is "
                f"{size[0]} x {size[1]}. Give the file that the view was made from."
            )
            raise LimbwiseError("invalid_export", detail)
        return source

    def _layers(self, person: Result, size: tuple[int, int], labelled: bool) -> list[Layer]:
        view = person.views[self.view]
        layers: list[Layer] = []
        if self.body:
            from limbwise.exports.body_layer import BodyLayer

            layers.append(BodyLayer(PosedBody.of(person), view, size))
        if self.skeleton:
            layers.append(SkeletonLayer(view, size))
            if labelled:
                layers.append(LabelLayer(person.person, view, size))
        return layers
