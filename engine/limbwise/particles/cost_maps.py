"""From a window to what the scorers read: silhouette, edge and colour costs."""

from dataclasses import dataclass

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.particles.scoring.scorer import EDGE_DIRECTIONS, CostMaps
from limbwise.silhouettes.colours import Palette
from limbwise.silhouettes.overlap import distance_to_px
from limbwise.silhouettes.window import SURE_ODDS, Window

_OVERLAP_COUNTS = 56
_CHAMFER_COUNTS, _CHAMFER_REACH_PX = 4, 12
_EDGE_COUNTS, _EDGE_REACH_PX = 22, 4.5
_EDGE_BREAK_EVEN_PX = 1.75  # A plain distance would reward hiding a limb; a limb on its edges must earn something.
_LEAST_OWN = 0.35
_SAME_DIRECTION_RAD = np.radians(36)


@dataclass(frozen=True)
class Evidence:
    maps: CostMaps
    odds: Array  # [row, column] log-odds of the person
    edges: Array  # [row, column] bool


def gather(window: Window, palette: Palette, colours: Array, own: Array | None = None) -> Evidence:
    """`colours` is the table of `CostMaps`. `own` [bin] says, from 0 to 1, which colours are no bystander's."""
    odds = window.person_odds(palette)
    chamfer_px = np.minimum(distance_to_px(odds > 0), _CHAMFER_REACH_PX) * window.inside
    if own is not None:  # A bystander may hide the person, or not.
        odds = np.where(cv2.blur(own[window.bins], (3, 3)) < _LEAST_OWN, np.minimum(odds, 0), odds)
    silhouette = odds > 0
    costs = -_OVERLAP_COUNTS / SURE_ODDS * odds + _CHAMFER_COUNTS * chamfer_px
    # Edges between clusters, and none within one: folds, prints and shading would mislead the outlines.
    clusters = cv2.medianBlur(palette.clusters[window.bins] * silhouette, 3)
    edges, direction_rad = _borders(clusters)
    edges &= cv2.erode(window.inside.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    edge_costs = np.empty((EDGE_DIRECTIONS, *edges.shape), np.int8)
    for index in range(EDGE_DIRECTIONS):
        aligned = edges.copy()
        aligned[edges] = np.abs(np.sin(direction_rad[edges] - index * np.pi / EDGE_DIRECTIONS)) < np.sin(
            _SAME_DIRECTION_RAD
        )
        distance_px = np.minimum(distance_to_px(aligned), _EDGE_REACH_PX)
        edge_costs[index] = _EDGE_COUNTS * (distance_px - _EDGE_BREAK_EVEN_PX) * window.inside
    return Evidence(CostMaps(costs.astype(np.int8), edge_costs, clusters, colours), odds, edges)


def _borders(labels: Array) -> tuple[Array, Array]:
    """The pixels on either side of a change of label, and the direction in which that border runs."""
    differs_x, differs_y = np.zeros(labels.shape, bool), np.zeros(labels.shape, bool)
    differs_x[:, 1:-1], differs_y[1:-1] = labels[:, 2:] != labels[:, :-2], labels[2:] != labels[:-2]
    falling, rising = np.zeros(labels.shape, np.float32), np.zeros(labels.shape, np.float32)
    falling[1:-1, 1:-1], rising[1:-1, 1:-1] = labels[2:, 2:] != labels[:-2, :-2], labels[2:, :-2] != labels[:-2, 2:]
    # Labels change least along a border. These are the cosine and sine of twice its direction.
    cosine = cv2.blur(differs_y.astype(np.float32) - differs_x, (5, 5))
    sine = cv2.blur(rising - falling, (5, 5))
    return differs_x | differs_y, np.arctan2(sine * np.float32(0.7), cosine) / 2
