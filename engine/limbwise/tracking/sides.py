"""Keeping left and right apart. A network now and then swaps the legs, the arms or the whole body.

Viterbi's algorithm finds the swaps under which the keypoints move least, given that a swap is rare.
"""

from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, MIRRORED_MARKERS, SIDE_SWAPS, WHOLE_BODY_SWAP
from limbwise.missing import known_mean
from limbwise.viterbi import cheapest_path

_SWAPS = SIDE_SWAPS[:, : len(JOINTS)]


@dataclass(frozen=True)
class SideSettings:
    """Costs are in nats."""

    swap_costs_per_s: tuple[float, ...] = (0, 20, 24, 40, 30)  # The network is right far more often than not.
    end_cost: float = 4  # Else a swap at either end of the clip would pay for one change only.
    jump_weight: float = 1.5
    usual_speed_heights_s: float = 1.0
    pin_cost_per_height: float = 300
    clearly_nearer: float = 0.6  # Rough pins favour some swap by chance, so one must beat the rest by this factor.
    # Where a correction shows the network's sides to be wrong, its word on them counts for this share, for so long.
    refuted_share: float = 0.05
    refuted_for_s: float = 2.0


_SETTINGS = SideSettings()


def true_sides(time_s: Array, points: Array, sigmas: Array, pins: Array, exact: Array | bool = False) -> Array:
    """[keyframe, marker]: which of the network's keypoints is really each marker.

    `points` and the user's `pins` are [keyframe, marker, 2], and `sigmas` [keyframe, marker], all in body heights.
    `exact` [keyframe] marks the corrections.
    """
    exact, names = np.broadcast_to(exact, len(time_s)), SIDE_SWAPS[0]
    rough = np.where(exact[:, None, None], np.nan, pins)
    # A correction that moves one wrist onto the other's keypoint leaves the other as it is, so it swaps nothing.
    corrections = np.where(exact[:, None, None], pins + 0 * pins[:, MIRRORED_MARKERS], np.nan)
    if np.isfinite(rough).any():
        # A user who names the whole body's sides otherwise does so for the whole clip: nobody turns round in a frame.
        order = SIDE_SWAPS[_likeliest(time_s, points, sigmas, np.nan * pins, exact)]
        distances = _pin_distances(np.take_along_axis(points, order[..., None], 1), rough).sum(0)
        if distances.argmin() == WHOLE_BODY_SWAP and distances.min() < _SETTINGS.clearly_nearer * distances[0]:
            names, rough = MIRRORED_MARKERS, np.nan * rough
    return names[SIDE_SWAPS[_likeliest(time_s, points[:, names], sigmas[:, names], np.fmin(rough, corrections), exact)]]


def _pin_distances(points: Array, pins: Array) -> Array:
    """[keyframe, swap]."""
    return np.nansum(np.linalg.norm(points[:, SIDE_SWAPS] - pins[:, None], axis=-1), -1)


def _likeliest(time_s: Array, points: Array, sigmas: Array, pins: Array, exact: Array) -> Array:
    """[keyframe] swaps."""
    swapped, steps_s, distances = points[:, _SWAPS], np.diff(time_s), _pin_distances(points, pins)
    clear = distances.min(1, keepdims=True) < _SETTINGS.clearly_nearer * distances[:, :1]
    own = np.outer(np.minimum(np.append(steps_s, 0.04), 0.15), _SETTINGS.swap_costs_per_s)
    own[[0, -1], 1:] += _SETTINGS.end_cost
    refuted = np.zeros(own.shape, bool)
    for row in np.flatnonzero(exact & clear[:, 0]):
        swap = distances[row].argmin()  # A limb is mistaken for moments, and a back for a front as long as it is shown.
        refuted[:, swap] |= (np.abs(time_s - time_s[row]) < _SETTINGS.refuted_for_s) | (swap == WHOLE_BODY_SWAP)
    own = own * np.where(refuted, _SETTINGS.refuted_share, 1) + _SETTINGS.pin_cost_per_height * distances * clear

    def transitions(row: int) -> Array:
        variances = sigmas[row, _SWAPS][:, None] ** 2 + sigmas[row - 1, _SWAPS] ** 2
        variances += (_SETTINGS.usual_speed_heights_s * steps_s[row - 1]) ** 2
        costs = np.log1p(((swapped[row][:, None] - swapped[row - 1]) ** 2).sum(-1) / (3 * variances))
        # A swap that pairs fewer keypoints must not be the cheaper for it.
        return _SETTINGS.jump_weight * np.nan_to_num(known_mean(costs, -1)) * np.isfinite(costs[0, 0]).sum()

    return cheapest_path(own, map(transitions, range(1, len(points))))
