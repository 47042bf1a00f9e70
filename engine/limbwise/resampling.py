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


def hermite(before: Array, after: Array, rise_before: Array, rise_after: Array, share: Array) -> Array:
    """The cubic between two values. Its slope at each end is given as a rise over the whole step."""
    rise = after - before
    return before + share * (rise + (1 - share) * ((1 - share) * (rise_before - rise) - share * (rise_after - rise)))


def monotone_curve(time_s: Array, known_s: Array, values: Array) -> Array:
    """[time, ...] on cubics through two or more [known, ...] that never overshoot them (Fritsch and Butland, 1984)."""
    steps_s = np.diff(known_s).reshape(-1, *[1] * (values.ndim - 1))
    secants = np.diff(values, axis=0) / steps_s
    left, right = np.concatenate([secants[:1], secants]), np.concatenate([secants, secants[-1:]])
    slopes = np.divide(2 * left * right, left + right, np.zeros_like(left), where=left * right > 0)
    row = (np.searchsorted(known_s, time_s) - 1).clip(0, len(known_s) - 2)
    share = (time_s - known_s[row]).reshape(steps_s[row].shape) / steps_s[row]
    return hermite(values[row], values[row + 1], slopes[row] * steps_s[row], slopes[row + 1] * steps_s[row], share)


def usual_step_s(time_s: Array, alone_s: float = 1 / 30) -> float:
    """The median time between frames, or `alone_s` if there is only one."""
    return float(np.median(np.diff(time_s))) if len(time_s) > 1 else alone_s
