"""A mixture of Gaussians, and the directed networks whose joint distribution it can be."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from limbwise.arrays import Array

Graph = Sequence[tuple[Array, Array]]
"""For each node, parents before children: its dimensions, and those of its parents."""


@dataclass(frozen=True)
class Mixture:
    log_weights: Array  # [class]
    means: Array  # [class, dimension]
    covariances: Array  # [class, dimension, dimension]

    @cached_property
    def whiteners(self) -> Array:
        """[class, dimension, dimension] lower triangles W, with W (x - mean) standard normal."""
        return inverted(np.linalg.cholesky(self.covariances))

    @cached_property
    def precisions(self) -> Array:
        return self.whiteners.transpose(0, 2, 1) @ self.whiteners

    @cached_property
    def log_peaks(self) -> Array:
        """[class]: log of the weight times the density at the mean."""
        log_scale = np.log(np.diagonal(self.whiteners, axis1=1, axis2=2)).sum(1)
        return self.log_weights + log_scale - self.means.shape[1] / 2 * np.log(2 * np.pi)

    @cached_property
    def weighted_means(self) -> Array:
        """[class, dimension]: each precision times its mean."""
        return np.matvec(self.precisions, self.means)

    def distances(self, points: Array) -> Array:
        """[point, class]: the squared Mahalanobis distances."""
        squares = (points[:, :, None] * points[:, None]).reshape(len(points), -1)
        quadratic = squares @ self.precisions.reshape(len(self.means), -1).T
        return quadratic - 2 * points @ self.weighted_means.T + np.vecdot(self.means, self.weighted_means)

    def log_joint(self, points: Array) -> Array:
        """[point, class]: log p(point, class)."""
        return self.log_peaks - self.distances(points) / 2

    def marginal(self, dimensions: Array) -> "Mixture":
        return Mixture(
            self.log_weights, self.means[:, dimensions], self.covariances[:, dimensions[:, None], dimensions]
        )


def inverted(triangles: Array) -> Array:
    """Invert lower triangles [class, d, d] in place, by halves: several times faster than a general inverse."""
    if not (half := triangles.shape[-1] // 2):
        return np.divide(1, triangles, triangles)
    upper, lower = inverted(triangles[:, :half, :half]), inverted(triangles[:, half:, half:])
    triangles[:, half:, :half] = -lower @ triangles[:, half:, :half] @ upper
    return triangles


def constrained(covariances: Array, graph: Graph) -> Array:
    """The likeliest covariances [class, d, d] under which each node depends on its parents alone.

    Each node is regressed on its parents; the product of those conditionals is again a Gaussian.
    """
    coefficients, noise = np.zeros_like(covariances), np.zeros_like(covariances)
    for own, parents in graph:
        across = covariances[:, parents[:, None], own]
        regression = np.linalg.solve(covariances[:, parents[:, None], parents], across).transpose(0, 2, 1)
        coefficients[:, own[:, None], parents] = regression
        noise[:, own[:, None], own] = covariances[:, own[:, None], own] - regression @ across
    total_effects = np.linalg.inv(np.eye(covariances.shape[1]) - coefficients)
    return total_effects @ noise @ total_effects.transpose(0, 2, 1)
