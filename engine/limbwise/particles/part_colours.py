"""Which colours lie where on the body, learned from fitted poses."""

from dataclasses import dataclass

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import CAPSULE_PARTS, KINDS, PART_KINDS, Shape
from limbwise.particles.scoring.probes import FLESH_STEPS, seen_flesh
from limbwise.particles.scoring.scorer import STATIONS
from limbwise.silhouettes.colours import MAX_CLUSTERS, Palette
from limbwise.silhouettes.outlines import outlines_of
from limbwise.silhouettes.window import Window

_CAPSULE_KINDS = PART_KINDS[CAPSULE_PARTS]
_HEAD, _FOREARM = KINDS.index("head"), KINDS.index("forearm")
_COLOUR_COUNTS = 22
_UNFORESEEN_SHARE = 0.12
_BARE_SHARE = np.array([0.35, 0.4, 0.4, 0.4, 0.6, 0.7])  # by station on the forearm, whatever the fit says
_MARGIN_PX = 9


def learn_palette(window: Window, covered: Array, previous: Palette | None) -> Palette:
    """From a body's silhouette, however rough, corrected by the background or the network where there is one."""
    near = cv2.dilate(covered.view(np.uint8), np.ones((2 * _MARGIN_PX + 1,) * 2, np.uint8)) > 0
    core = cv2.erode(covered.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    odds = window.person_odds(previous)
    informed = (window.scene_trust > 0.5) | (window.network_odds is not None)
    person = np.where(informed, near & (odds > 1), core & (odds >= -1)) & window.inside
    person = cv2.erode(person.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    scene = np.where(informed, odds < 0, ~near) & window.inside
    return Palette.learn(window.bins[person], window.bins[scene])


@dataclass(frozen=True)
class PartColours:
    """Left and right share their counts, so that a hidden limb learns from its twin."""

    counts: Array  # [kind, station, cluster]
    shares: Array  # [cluster] of the whole person

    @classmethod
    def learn(cls, window: Window, clusters: Array, body: Array, shape: Shape) -> "PartColours":
        points, seen = seen_flesh(outlines_of(body, shape, window.camera))
        (capsule, step, _), (column, row) = np.nonzero(seen), points[seen].round().astype(int).T
        counts = np.zeros((len(KINDS), STATIONS, MAX_CLUSTERS))
        np.add.at(counts, (_CAPSULE_KINDS[capsule], step * STATIONS // FLESH_STEPS, clusters[row, column]), 1)
        counts[..., 0] = 0
        shares = np.bincount(clusters.ravel(), minlength=MAX_CLUSTERS)[1:] + 1
        return cls(counts, np.append(0, shares / shares.sum()))

    def costs(self) -> Array:
        """[capsule, station, cluster]: -log of how much likelier a colour is there than on the body at large."""
        padded = np.pad(self.counts, ((0, 0), (1, 1), (0, 0)), "edge")
        counts = self.counts + 0.25 * (padded[:, 2:] + padded[:, :-2]) + 0.05 * self.counts.sum(1, keepdims=True)
        counts += 2 * self.shares
        likelihood = counts / counts.sum(-1, keepdims=True)
        # Hands are mostly bare, so they are looked for in the face's colour even where the first fit missed them.
        face = self.counts[_HEAD, :4].sum(0) + self.shares
        likelihood[_FOREARM] += _BARE_SHARE[:, None] * (face / face.sum() - likelihood[_FOREARM])
        ratio = _UNFORESEEN_SHARE + (1 - _UNFORESEEN_SHARE) * likelihood / np.maximum(self.shares, 0.08)
        costs = -_COLOUR_COUNTS * np.log(ratio)
        costs[..., 0] = 0  # The silhouette has its say on the background.
        return costs[_CAPSULE_KINDS].astype(np.float32)


NO_COLOURS = np.zeros((len(CAPSULE_PARTS), STATIONS, MAX_CLUSTERS), np.float32)
