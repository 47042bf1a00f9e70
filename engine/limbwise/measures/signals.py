"""Evenly timed signals: smoothing, turning points, and crossings between frames."""

import numpy as np

from limbwise.arrays import Array
from limbwise.filters import gaussian_filter


def smoothed(values: Array, sigma_s: float, rate_hz: float) -> Array:
    """[frame, ...] under a Gaussian."""
    return gaussian_filter(values, min(sigma_s * rate_hz, len(values)))


def runs(flags: Array) -> Array:
    """[run, 2]: the first frame of each run of true flags, and the one after its last."""
    return np.flatnonzero(np.diff(np.concatenate([[0], flags, [0]]))).reshape(-1, 2)


def turning_points(values: Array, least: float) -> list[int]:
    """Alternate minima and maxima, each at least `least` from the next. The signal's ends may be among them."""
    slopes = np.sign(np.diff(values))
    frames = [0, *(np.flatnonzero(slopes[1:] != slopes[:-1]) + 1).tolist(), len(values) - 1]
    points: list[int] = []
    low = high = direction = 0
    for frame in frames:
        low, high = frame if values[frame] < values[low] else low, frame if values[frame] > values[high] else high
        if direction <= 0 and values[frame] - values[low] >= least:
            points.append(low)
            direction, high = 1, frame
        elif direction >= 0 and values[high] - values[frame] >= least:
            points.append(high)
            direction, low = -1, frame
    return [*points, high if direction > 0 else low] if points else []


def falls_to(values: Array, level: float, start: int, stop: int) -> float:
    """The place, between frames, where the signal first falls to `level` from `start` toward `stop`, or NaN."""
    step = 1 if stop >= start else -1
    ahead = values[min(start, stop) : max(start, stop) + 1][::step]
    first = int((ahead <= level).argmax())
    if ahead[first] > level:
        return np.nan
    return start + step * (first - (level - ahead[first]) / (ahead[first - 1] - ahead[first]) if first else 0.0)


def at(values: Array, places: Array | float) -> Array:
    """[..., ...] of [frame, ...] at places between frames. NaN gives NaN."""
    places = np.asarray(places, float)
    before = np.nan_to_num(places).clip(0, len(values) - 2).astype(int)
    share = (places - before).reshape(places.shape + (1,) * (values.ndim - 1))
    return values[before] + share * (values[before + 1] - values[before])
