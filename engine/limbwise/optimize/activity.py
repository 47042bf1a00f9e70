"""What the keypoints' own motion tells: which joints are planted, and how vigorous the movement is."""

import math

import numpy as np
from scipy.special import expit

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.missing import known_mean
from limbwise.tracking.track import Track

_CAN_REST = np.isin(range(len(sk.JOINTS)), sk.ANKLES + sk.TOES)
_SPEED_WIDTH_S, _RESTING_M_S = 0.05, 0.2
_MOST_SPREAD = 0.025  # A guessed keypoint may stand still when its joint does not.
_ACCELERATION_WIDTH_S, _CALM_M_S2, _BRISK_M_S2, _VIGOUR_POWER = 0.07, 0.5, 3, 0.6
_NEIGHBOURS = 8


def local_fit(track: Track, values: Array, width_s: float, order: int) -> Array:
    """[knot, view, ...]: the highest derivative of a polynomial through the known neighbours of each knot."""
    return np.stack([_fit_view(track, values[:, view], width_s, order) for view in range(values.shape[1])], 1)


def _fit_view(track: Track, values: Array, width_s: float, order: int) -> Array:
    count = len(track.time_s)
    near = np.arange(count)[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
    inside, near = (near >= 0) & (near < count), near.clip(0, count - 1)
    spell = np.cumsum(~track.joined)
    # At a low frame rate the width must still take in the next knots.
    widths_s = np.maximum(
        width_s, 0.6 * np.minimum(np.append(track.steps_s, np.inf), np.append(np.inf, track.steps_s)).clip(0, 1)
    )[:, None]
    lags = (track.time_s[near] - track.time_s[:, None]) / widths_s
    flat = values.reshape(count, -1)
    seen = np.isfinite(flat).sum(1) > 0
    weights = np.exp(-(lags**2) / 2) * inside * seen[near] * (spell[near] == spell[:, None])
    powers = lags[:, None] ** np.arange(order + 1)[:, None]
    weighted = powers * weights[:, None]
    fit = np.linalg.solve(
        weighted @ powers.transpose(0, 2, 1) + 1e-6 * np.eye(order + 1), weighted @ np.nan_to_num(flat)[near]
    )
    fit = fit[:, order] * math.factorial(order) / widths_s**order
    fit[~seen | ((weights > 0.01).sum(1) <= order)] = np.nan
    return fit.reshape(values.shape)


def keypoint_speeds_px_s(track: Track) -> Array:
    """[knot, view, joint, 2]."""
    return local_fit(track, track.keypoints_px, _SPEED_WIDTH_S, 1)


def stillness(track: Track, px_per_m: Array) -> Array:
    """[knot, joint] from 0 to 1. Feet on a treadmill, or under a moving camera, are never still."""
    speeds_m_s = np.linalg.norm(keypoint_speeds_px_s(track), axis=-1) / px_per_m[..., None]
    speeds_m_s[~(track.still_camera[..., None] & (np.nan_to_num(track.spreads, nan=9) < _MOST_SPREAD))] = np.nan
    speeds_m_s = np.nan_to_num(known_mean(speeds_m_s, 1), nan=9)
    return expit((_RESTING_M_S - speeds_m_s) / (0.2 * _RESTING_M_S)) * _CAN_REST * (speeds_m_s < 9)


def vigour(track: Track, px_per_m: Array) -> Array:
    """[knot, joint]: the size of the accelerations around each knot, relative to those of a brisk walk."""
    accelerations_px = np.linalg.norm(local_fit(track, track.keypoints_px, _ACCELERATION_WIDTH_S, 2), axis=-1)
    nearby = known_mean(local_fit(track, accelerations_px / px_per_m[..., None], 0.2, 0), 1)
    nearby = np.nan_to_num(nearby, nan=_BRISK_M_S2)
    return ((_CALM_M_S2 + nearby + nearby.mean(1, keepdims=True)) / (2 * _BRISK_M_S2)) ** _VIGOUR_POWER
