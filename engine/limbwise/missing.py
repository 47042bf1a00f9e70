"""Means that pass over unknown values."""

import numpy as np

from limbwise.arrays import Array


def known_mean(values: Array, axis: int | None = None) -> Array:
    """NaN where nothing is known, without a warning."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis) / known.sum(axis))


def plain(values: Array, digits: int = 3) -> object:
    """Floats, in lists if there are several, and None for the unknown."""
    return np.where(np.isfinite(values), np.round(values, digits), None).tolist()  # type: ignore[call-overload]
