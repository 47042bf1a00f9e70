"""The scorers' one interface.

A body's energy (lower is better) is the sum of `silhouette` over the pixels that it covers, plus the
cost of each probe that no other part hides. Probes lie along every capsule: on both outlines, where they
read the distance to an edge of like direction, and on the axis, where they read the colour.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from limbwise.arrays import Array
from limbwise.body.parts import Shape
from limbwise.geometry.camera import Camera

STATIONS = 6
"""Places along a capsule that carry probes."""
EDGE_DIRECTIONS = 4
ENERGY_PER_COUNT = 1 / 1024
"""Costs are small integers, so that sums over spans are exact."""


class CostMaps(NamedTuple):
    silhouette: Array  # [row, column] int8: cost of covering the pixel
    edges: Array  # [direction, row, column] int8: cost of one pixel of outline; directions step by 45 degrees from x
    clusters: Array  # [row, column] uint8: the pixel's colour cluster
    colours: Array  # [capsule, station, cluster] float32: cost of one pixel of that colour there


class Scorer(Protocol):
    device: str

    def set_views(self, views: Sequence[tuple[Camera, CostMaps]], shape: Shape) -> None:
        """Take each view's window and evidence, and the body's shape, for the calls that follow. Energies are sums."""
        ...

    def batches(self, parts: Sequence[int]) -> list[list[int]]:
        """The parts in the groups that are best scored together. No two in a group share a joint."""
        ...

    def score_parts(
        self, body: Array, parts: Sequence[int], samples: Sequence[Array], alone: bool = False
    ) -> Sequence[Array]:
        """[part][sample]: the energy that each part adds to the rest of `body`, in each of its states [7, sample].

        All parts have equally many samples. With `alone`, a part is seen as if there were no others.
        """
        ...

    def score_bodies(self, bodies: Array) -> Array:
        """[body]: the whole energy of each of [body, 7, part]."""
        ...
