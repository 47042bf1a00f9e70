"""Viterbi's algorithm."""

from collections.abc import Iterable

import numpy as np

from limbwise.arrays import Array


def cheapest_path(own: Array, steps: Iterable[Array]) -> Array:
    """[time] choices, given their `own` costs [time, choice] and each step's [choice, choice before]."""
    totals, came_from = own[0], np.zeros(own.shape, int)
    for time, step in enumerate(steps, 1):
        options = totals + step
        came_from[time], totals = options.argmin(1), options.min(1) + own[time]
    path = [int(totals.argmin())]
    for time in range(len(own) - 1, 0, -1):
        path.append(came_from[time, path[-1]])
    return np.array(path[::-1])
