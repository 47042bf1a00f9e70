"""Keeping left and right apart. The network now and then exchanges the legs, the arms or the whole body."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import READINGS

_DOUBT = np.array([0, 1, 1.2, 2, 1.5])  # of each reading; the network is right far more often than not
_DOUBT_PER_S, _CHANGE_COST, _USUAL_HEIGHTS_S = 12, 1, 0.6
_CLICK_WEIGHT = 300


def true_sides(time_s: Array, points: Array, spreads: Array, clicks: Array) -> Array:
    """[look]: the likeliest reading of each, by Viterbi's algorithm.

    `points` and `clicks` are [look, joint, 2] from the pelvis, and `spreads` is [look, joint], all in body heights.
    """
    read, steps_s = points[:, READINGS], np.diff(time_s)
    durations_s = np.minimum(np.append(steps_s, 0.04), 0.15)
    own = _DOUBT_PER_S * durations_s[:, None] * _DOUBT + _CLICK_WEIGHT * np.nansum(
        np.linalg.norm(read - clicks[:, None], axis=-1), -1
    )
    totals, choices = own[0], np.zeros((len(points), len(READINGS)), int)
    for look, step_s in enumerate(steps_s, 1):
        variances = (
            spreads[look, READINGS][:, None] ** 2 + spreads[look - 1, READINGS] ** 2 + (_USUAL_HEIGHTS_S * step_s) ** 2
        )
        jumps = 1.5 * np.log1p(((read[look][:, None] - read[look - 1]) ** 2).sum(-1) / (3 * variances)).sum(-1)
        options = totals + jumps + _CHANGE_COST * (1 - np.eye(len(READINGS)))
        choices[look], totals = options.argmin(1), options.min(1) + own[look]
    path = [int(totals.argmin())]
    for look in range(len(points) - 1, 0, -1):
        path.append(choices[look, path[-1]])
    return np.array(path[::-1])
