"""Keeping left and right apart. The network now and then exchanges the legs, the arms or the whole body."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import MIRRORED, READINGS, WHOLLY_MIRRORED
from limbwise.viterbi import cheapest_path

_DOUBT = np.array([0, 1, 1.2, 2, 1.5])  # of each reading; the network is right far more often than not
_DOUBT_PER_S, _END_COST, _JUMP_WEIGHT, _USUAL_HEIGHTS_S = 20, 4, 1.5, 1.0
_CLICK_WEIGHT, _CLEARLY_NEARER = 300, 0.6


def true_sides(time_s: Array, points: Array, spreads: Array, clicks: Array) -> Array:
    """[look, joint]: which of the network's joints is really each joint.

    `points` and `clicks` are [look, joint, 2] from the pelvis, and `spreads` is [look, joint], all in body heights.
    """
    order = READINGS[_likeliest(time_s, points, spreads, np.nan * clicks)]
    if np.isnan(clicks).all():
        return order
    # A user who names the whole body's sides otherwise does so for the whole clip: nobody turns round in a frame.
    misses = _click_misses(np.take_along_axis(points, order[..., None], 1), clicks).sum(0)
    if misses.argmin() == WHOLLY_MIRRORED and misses.min() < _CLEARLY_NEARER * misses[0]:
        return order[:, MIRRORED]
    return READINGS[_likeliest(time_s, points, spreads, clicks)]


def _click_misses(points: Array, clicks: Array) -> Array:
    """[look, reading]."""
    return np.nansum(np.linalg.norm(points[:, READINGS] - clicks[:, None], axis=-1), -1)


def _likeliest(time_s: Array, points: Array, spreads: Array, clicks: Array) -> Array:
    """[look] readings."""
    read, steps_s, misses = points[:, READINGS], np.diff(time_s), _click_misses(points, clicks)
    clear = (
        misses.min(1, keepdims=True) < _CLEARLY_NEARER * misses[:, :1]
    )  # Rough clicks favour some reading by chance.
    own = _DOUBT_PER_S * np.minimum(np.append(steps_s, 0.04), 0.15)[:, None] * _DOUBT + _CLICK_WEIGHT * misses * clear

    own[[0, -1]] += _END_COST * (_DOUBT > 0)  # Else a spell at either end would pay for one change only.

    def step(look: int) -> Array:
        variances = spreads[look, READINGS][:, None] ** 2 + spreads[look - 1, READINGS] ** 2
        variances += (_USUAL_HEIGHTS_S * steps_s[look - 1]) ** 2
        return _JUMP_WEIGHT * np.log1p(((read[look][:, None] - read[look - 1]) ** 2).sum(-1) / (3 * variances)).sum(-1)

    return cheapest_path(own, map(step, range(1, len(points))))
