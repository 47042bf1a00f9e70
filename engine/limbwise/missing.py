"""Arrays with unknown values, which are NaN."""

import numpy as np

from limbwise.arrays import Array
from limbwise.resampling import interpolate


def known_mean(values: Array, axis: int | tuple[int, ...] | None = None) -> Array:
    """NaN where nothing is known, without a warning."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis) / known.sum(axis))


def filled(values: Array, known: Array) -> Array:
    """[row, ...] on straight lines between `values`, which are those of the `known` rows."""
    return interpolate(np.arange(len(known)), np.flatnonzero(known), values)


def plain(values: Array, digits: int = 3) -> object:
    """Floats, in lists if there are several, and None for the unknown."""
    return np.where(np.isfinite(values), np.round(values, digits), None).tolist()  # type: ignore[call-overload]
