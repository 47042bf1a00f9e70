"""Which way a person faces, by where their head shows skin and where hair. Outlines are the same from behind."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array, sigmoid
from limbwise.body.parts import CAPSULE_PARTS, PARTS, Shape
from limbwise.geometry.rotations import unit
from limbwise.silhouettes.colours import colour_bins, density_table
from limbwise.silhouettes.outlines import outlines_of
from limbwise.silhouettes.window import Window

_HEAD_CAPSULE = int(np.flatnonzero(PARTS.index("head") == CAPSULE_PARTS)[0])
_GRID = np.mgrid[-1:1:15j, -1:1:15j].reshape(2, -1).T
_DISC = _GRID[np.hypot(*_GRID.T) < 1]
_NORMALS = np.column_stack([_DISC, -np.sqrt(1 - (_DISC**2).sum(1))])  # of a ball, in the window's frame
# The hairline is the great circle that runs from the brow, past the ears, to the nape.
_HAIRLINE_SLOPE, _HAIRLINE_DROP, _HAIRLINE_SHARPNESS, _HAIRLINE_DOUBT = 0.9, 0.25, 6, 0.1
_LIGHTS = np.geomspace(0.75, 1.33, 5)
_ENERGY_PER_NAT = 0.25  # Neighbouring pixels err alike.
_YAWS_RAD = np.radians(np.arange(0, 360, 15))
_GAZES = np.column_stack([np.sin(_YAWS_RAD), 0 * _YAWS_RAD, np.cos(_YAWS_RAD)])  # level, in the first camera's frame
_LOOKING_ASIDE, _CEILING = 4, 18  # energies: of a head that is turned by a radian on its trunk, and at most


class Head(NamedTuple):
    """The points of a head that a window shows as the person's."""

    pixels: Array  # [point, 3]
    outward: Array  # [point, 3] in the world
    upward: Array  # [point]: the part of `outward` along the head's own up

    @classmethod
    def seen(cls, window: Window, odds: Array, body: Array, shape: Shape) -> "Head":
        base, top = outlines_of(body, shape, window.camera)[_HEAD_CAPSULE].reshape(2, 4)
        column, row = np.clip((top[:2] + top[3] * _DISC).round().astype(int), 0, len(odds) - 1).T
        own = odds[row, column] > 1
        normals = _NORMALS[own]
        return cls(
            window.pixels[row, column][own], normals @ window.camera.rotation, normals @ unit(top[:3] - base[:3])
        )

    def skin_chances(self, forwards: Array) -> Array:
        """[..., point] for a head that faces along [..., 3]."""
        inside = sigmoid(
            _HAIRLINE_SHARPNESS * (_HAIRLINE_SLOPE * forwards @ self.outward.T - self.upward - _HAIRLINE_DROP)
        )
        return _HAIRLINE_DOUBT + (1 - 2 * _HAIRLINE_DOUBT) * inside


@dataclass(frozen=True)
class HeadColours:
    """Where the two are alike, as under a hood, no way of facing is favoured."""

    skin_share: Array  # [bin]: the density of skin, over that of skin and hair together

    @classmethod
    def learn(cls, head: Head, forward: Array) -> "HeadColours":
        chances, relit = (
            head.skin_chances(forward),
            colour_bins((head.pixels * _LIGHTS[:, None, None]).clip(0, 255).astype(np.uint8)),
        )
        skin, hair = (density_table(relit[:, where], unseen_share=0.3) for where in (chances > 0.75, chances < 0.25))
        return cls(skin / (skin + hair))

    def costs(self, head: Head, forwards: Array) -> Array:
        """[body] in units of the image's energy, for trunks that face along [body, 3]."""
        share, chances = self.skin_share[colour_bins(head.pixels)], head.skin_chances(_GAZES)
        by_gaze = -_ENERGY_PER_NAT * np.log(chances * share + (1 - chances) * (1 - share)).sum(-1)
        looking_aside = _LOOKING_ASIDE * np.arccos(np.clip(forwards @ _GAZES.T, -1, 1)) ** 2
        return np.minimum((by_gaze - by_gaze.min() + looking_aside).min(-1), _CEILING)
