"""Rendered rectangles of the window, and what can be read from them."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from limbwise.arrays import Array
from limbwise.scoring.probes import DEPTH, X, Y
from limbwise.scoring.scorer import WINDOW_PX


class Tiles(NamedTuple):
    corners: Array  # [tile, 2]: x and y of the top left pixel in the window
    labels: Array  # [tile, row, column]: the nearest part plus 1, or 0. The rim of a tile is empty.
    depths: Array  # [tile, row, column], scaled as in an outline

    def sum_of(self, costs: Array) -> Array:
        """[tile]: the sum of a window's `costs` over the covered pixels."""
        height, width = self.labels.shape[1:]
        padded = np.pad(costs, ((height, height), (width, width)))
        left, top = np.clip(self.corners, (-width, -height), WINDOW_PX).T
        under = sliding_window_view(padded, (height, width))[top + height, left + width]
        return (under * (self.labels > 0)).sum((1, 2), dtype=np.int64)

    def covered(self) -> Array:
        """[row, column] of the window, for the first tile."""
        rows, columns = np.indices((WINDOW_PX, WINDOW_PX), sparse=True)
        return self.labels[self._index(columns[..., None], rows[..., None])][..., 0] > 0

    def hides(self, probes: Array, owner: int) -> Array:
        """[probe, tile]: whether a part other than `owner` lies before each of [4, probe, 1 or tile]."""
        index = self._index(np.round(probes[X]).astype(int), np.round(probes[Y]).astype(int))
        return (self.labels[index] > 0) & (self.labels[index] != owner + 1) & (self.depths[index] < probes[DEPTH])

    def _index(self, columns: Array, rows: Array) -> tuple[Array, Array, Array]:
        count, height, width = self.labels.shape
        return (
            np.arange(count),
            (rows - self.corners[:, 1]).clip(0, height - 1),
            (columns - self.corners[:, 0]).clip(0, width - 1),
        )


NO_TILE = Tiles(np.zeros((1, 2), int), np.zeros((1, 1, 1), np.uint8), np.zeros((1, 1, 1)))
