"""A mixture of Gaussians, and the directed networks whose joint distribution it can be."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri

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

    def log_joint(self, points: Array) -> Array:
        """[point, class]: log p(point, class)."""
        classes, dimensions = self.means.shape
        whitened = points @ self.whiteners.reshape(-1, dimensions).T
        whitened = whitened.reshape(len(points), classes, dimensions) - (self.whiteners @ self.means[..., None])[..., 0]
        return self.log_peaks - 0.5 * np.einsum("pcd,pcd->pc", whitened, whitened)

    def marginal(self, dimensions: Array) -> "Mixture":
        return Mixture(
            self.log_weights, self.means[:, dimensions], self.covariances[:, dimensions[:, None], dimensions]
        )


def inverted(triangles: Array) -> Array:
    """Invert lower triangles [class, d, d] in place, several times faster than a general inverse."""
    for triangle in triangles:
        triangle[:] = dtrtri(triangle, lower=True)[0]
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
