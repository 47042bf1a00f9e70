"""Procrustes alignment."""

import numpy as np

from limbwise.arrays import Array


def best_rotation(source: Array, target: Array) -> Array:
    """Kabsch's algorithm: [..., 3, 3] R that brings source @ R nearest to target, for [..., point, 3]."""
    left, _, right = np.linalg.svd(np.swapaxes(source, -1, -2) @ target)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right
