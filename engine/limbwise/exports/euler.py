"""Rotations as angles that do not jump from frame to frame."""

import numpy as np

from limbwise.arrays import Array


def continuous_zxy_deg(matrices: Array) -> Array:
    """[frame, ..., 3] intrinsic Z, X and Y angles of [frame, ..., 3, 3].

    Two triples give each rotation, one with X within 90 degrees and one beyond. A squatting knee passes from the
    first to the second, so each frame takes the triple that is nearer to the frame before.
    """
    z = np.arctan2(-matrices[..., 0, 1], matrices[..., 1, 1])
    z = np.where(np.hypot(matrices[..., 0, 1], matrices[..., 1, 1]) < 1e-6, 0, z)  # Z and Y share an axis at X = 90.
    cos, sin = np.cos(z), np.sin(z)
    x = np.arctan2(matrices[..., 2, 1], cos * matrices[..., 1, 1] - sin * matrices[..., 0, 1])
    first_row = cos[..., None] * matrices[..., 0, :] + sin[..., None] * matrices[..., 1, :]
    angles = np.stack([z, x, np.arctan2(first_row[..., 2], first_row[..., 0])], -1)
    others = _wrapped(np.pi + angles * (1, -1, 1))
    before = np.concatenate([np.zeros_like(angles[:1]), angles[:-1]])
    crossed = np.abs(_wrapped(others - before)).sum(-1) < np.abs(_wrapped(angles - before)).sum(-1)
    return np.degrees(np.unwrap(np.where(crossed.cumsum(0)[..., None] % 2, others, angles), axis=0))


def _wrapped(angles: Array) -> Array:
    return angles - 2 * np.pi * np.rint(angles / (2 * np.pi))
