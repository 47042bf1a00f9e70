"""The person's colours: clusters by mean shift, kept as a table so that a frame costs one look-up a pixel."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from limbwise.arrays import Array

_LEVELS = 32
_BIN_VOLUME = (256 / _LEVELS) ** 3
UNIFORM_DENSITY = 256.0**-3
_BANDWIDTH = 7.0  # in Lab, with lightness discounted because shading changes it within a part
_LIGHTNESS_WEIGHT = 0.45
_MIN_SHARE = 0.012
MAX_CLUSTERS = 10
_LIGHTS = np.geomspace(0.6, 1.6, 7)  # factors by which a turn may darken or brighten a colour
_FAMILIAR_BLUR, _FAMILIAR_DENSITY = 1.0, 0.1 * UNIFORM_DENSITY


def colour_bins(pixels: Array) -> Array:
    """[...] indices into the tables, of [..., 3] RGB."""
    coarse = (pixels >> 3).astype(np.int32)
    return (coarse[..., 0] * _LEVELS + coarse[..., 1]) * _LEVELS + coarse[..., 2]


def bin_centres() -> Array:
    """[bin, 3] RGB."""
    return (np.indices((_LEVELS,) * 3).reshape(3, -1).T + 0.5) * (256 / _LEVELS)


@cache
def _bin_colours() -> Array:
    rgb = (bin_centres()[:, None] / 256).astype(np.float32)
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)[:, 0] * (_LIGHTNESS_WEIGHT, 1, 1)


def density_table(bins: Array, blur: float = 0.8, unseen_share: float = 0.02) -> Array:
    """[bin]: the density in RGB of colours like these."""
    counts = np.bincount(bins.ravel(), minlength=_LEVELS**3).reshape((_LEVELS,) * 3).astype(np.float32)
    density = gaussian_filter(counts, blur).ravel() / (max(bins.size, 1) * _BIN_VOLUME)
    return (1 - unseen_share) * density + np.float32(unseen_share * UNIFORM_DENSITY)


def mean_shift(points: Array, weights: Array, bandwidth: float) -> tuple[Array, Array]:
    """The modes of a weighted kernel density [mode, axis], heaviest first, and the mode that each point climbs to."""
    _, seeds, seed_of = np.unique(np.round(points / bandwidth * 1.5), axis=0, return_index=True, return_inverse=True)
    climbers = points[seeds]
    for _ in range(30):
        pull = weights * np.exp(-2 * cdist(climbers, points, "sqeuclidean") / bandwidth**2)
        climbers = pull @ points / pull.sum(1, keepdims=True)
    leader = (cdist(climbers, climbers) < bandwidth / 2).argmax(1)
    mass = np.bincount(leader[seed_of], weights, len(climbers))
    order = np.argsort(-mass)[: np.count_nonzero(mass)]
    return climbers[order], cdist(climbers, climbers[order]).argmin(1)[seed_of]


@dataclass(frozen=True)
class Palette:
    clusters: Array  # [bin] uint8, from 1; 0 is kept for the background
    person: Array  # [bin] density
    scene: Array  # [bin] density
    familiar: Array  # [bin], 0 to 1: the person has this colour, in some light

    @classmethod
    def learn(cls, person_bins: Array, scene_bins: Array) -> "Palette":
        used, counts = np.unique(np.append(person_bins, 0), return_counts=True)
        colours = _bin_colours()
        _, labels = mean_shift(colours[used], counts, _BANDWIDTH)
        shares = np.bincount(labels, counts) / counts.sum()
        kept = (shares[labels] >= min(_MIN_SHARE, shares.max())) & (labels < MAX_CLUSTERS - 1)
        # Every other colour joins the cluster that it is nearest to, by Mahalanobis's distance.
        distances = []
        for label in np.unique(labels[kept]):
            own, weights = colours[used[labels == label]], counts[labels == label]
            offsets = colours - np.average(own, 0, weights)
            covariance = np.cov(own.T, aweights=weights, bias=True) + 6 * np.eye(3)
            distances.append(
                ((offsets @ np.linalg.inv(covariance)) * offsets).sum(1) + np.log(np.linalg.det(covariance))
            )
        clusters = (np.argmin(distances, 0) + 1).astype(np.uint8)
        relit = (bin_centres()[person_bins] * _LIGHTS[:, None, None]).clip(0, 255).astype(np.uint8)
        familiar = density_table(colour_bins(relit), _FAMILIAR_BLUR, 0)
        familiar /= familiar + np.float32(_FAMILIAR_DENSITY)
        return cls(clusters, density_table(person_bins), density_table(scene_bins, unseen_share=0.1), familiar)
