"""Filters along an array's first axis. Importing SciPy's takes longer than a short job spends in all of them."""

from typing import Literal

import numpy as np

from limbwise.arrays import Array

Padding = Literal["edge", "reflect", "symmetric"]


def windows(values: Array, count: int, padding: Padding = "edge") -> Array:
    """[item, ..., count]: a view of the items around each of [item, ...]. `count` is odd."""
    padded = np.pad(values, [(count // 2,) * 2] + [(0, 0)] * (values.ndim - 1), padding)
    return np.lib.stride_tricks.sliding_window_view(padded, count, axis=0)


def gaussian_filter(values: Array, sigma: float, padding: Padding = "edge", reach_sigmas: float = 4) -> Array:
    """`sigma` is in items."""
    radius = int(reach_sigmas * sigma + 0.5)
    kernel = np.exp(-((np.arange(-radius, radius + 1) / sigma) ** 2) / 2)
    return windows(values, len(kernel), padding) @ (kernel / kernel.sum())


def running_median(values: Array, count: int) -> Array:
    return np.median(windows(values, count, "reflect"), -1)
