"""Tracks at other times than their own."""

import numpy as np

from limbwise.arrays import Array

_SAME_MOMENT_S = 1e-5  # times are stored to a microsecond


def nearest(time_s: Array, known_s: Array) -> Array:
    """[time]: the position in rising `known_s` that is closest to each time."""
    return np.searchsorted((known_s[1:] + known_s[:-1]) / 2, time_s)


def interpolate(time_s: Array, known_s: Array, values: Array) -> Array:
    """[time, ...] on straight lines between [known, ...]: NaN beside an unknown value, and held past either end."""
    place = np.interp(time_s, known_s, np.arange(len(known_s)))
    closest = nearest(time_s, known_s)
    place = np.where(np.abs(known_s[closest] - time_s) < _SAME_MOMENT_S, closest, place)
    before, after = values[np.floor(place).astype(int)], values[np.ceil(place).astype(int)]
    return before + (after - before) * (place % 1).reshape(-1, *[1] * (values.ndim - 1))


def usual_step_s(time_s: Array, alone_s: float = 1 / 30) -> float:
    """The median time between frames, or `alone_s` if there is only one."""
    return float(np.median(np.diff(time_s))) if len(time_s) > 1 else alone_s
