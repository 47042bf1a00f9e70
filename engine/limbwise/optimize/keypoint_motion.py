"""What the keypoints' own motion tells: which stand still, and how large the accelerations are."""

import math

import numpy as np

from limbwise.arrays import Array, sigmoid
from limbwise.body.model import NEAREST_JOINTS
from limbwise.body.skeleton import JOINTS
from limbwise.missing import known_mean
from limbwise.optimize.state import State
from limbwise.tracking.track import Track

_SPEED_WIDTH_S, _RESTING_M_S = 0.05, 0.2
_MOST_SIGMA = 0.025  # A guessed keypoint may stand still when its joint does not.
_ACCELERATION_WIDTH_S, _SURROUNDING_S = 0.07, 0.2
_CALM_M_S2, _BRISK_M_S2, _SCALE_POWER = 0.5, 3, 0.6
_NEIGHBOURS = 8


def keypoints_less_camera_px(track: Track, state: State) -> Array:
    """The keypoints, less the way that a point at rest in each marker's place would have gone in the picture."""
    if not state.path:
        return track.keypoints_px
    (camera,), (path,), points_m = state.cameras, state.paths, state.markers_m[:-1]
    flow_px = path.only(slice(1, None)).project(camera, points_m) - path.only(slice(-1)).project(camera, points_m)
    return track.keypoints_px - np.pad(np.nan_to_num(flow_px), ((1, 0), (0, 0), (0, 0))).cumsum(0)[:, None]


def keypoint_speeds_px_s(track: Track, state: State) -> Array:
    """[keyframe, view, marker, 2]."""
    return local_derivative(track, keypoints_less_camera_px(track, state), _SPEED_WIDTH_S, 1)


def stillness(track: Track, speeds_px_s: Array, px_per_m: Array) -> Array:
    """[keyframe, marker] from 0 to 1. Feet on a treadmill, or under a camera whose path is unknown, are never still."""
    speeds_m_s = np.linalg.norm(speeds_px_s, axis=-1) / px_per_m[..., None]
    speeds_m_s[~(track.still_camera[..., None] & (track.sigmas < _MOST_SIGMA))] = np.nan
    return np.nan_to_num(sigmoid((_RESTING_M_S - known_mean(speeds_m_s, 1)) / (0.2 * _RESTING_M_S)))


def acceleration_scales(track: Track, state: State) -> Array:
    """[keyframe, marker]: the size of the accelerations around each keyframe, relative to those of a brisk walk."""
    points_px, px_per_m = keypoints_less_camera_px(track, state)[:, :, : len(JOINTS)], state.px_per_m
    accelerations_px = local_derivative(track, points_px, _ACCELERATION_WIDTH_S, 2)
    accelerations = np.linalg.norm(accelerations_px, axis=-1) / px_per_m[..., None]
    nearby = known_mean(local_derivative(track, accelerations, _SURROUNDING_S, 0), 1)
    overall = np.nan_to_num(known_mean(nearby, 1), nan=_BRISK_M_S2)[:, None]
    nearby = np.where(np.isnan(nearby), overall, nearby)[:, NEAREST_JOINTS]
    return ((_CALM_M_S2 + nearby + overall) / (2 * _BRISK_M_S2)) ** _SCALE_POWER


def local_derivative(track: Track, values: Array, width_s: float, order: int) -> Array:
    """[keyframe, view, ...] by local polynomial regression under a Gaussian window; NaN near an unknown value."""
    count = len(track.time_s)
    near = np.arange(count)[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
    inside, near, run = (near >= 0) & (near < count), near.clip(0, count - 1), np.cumsum(~track.joined)
    # At a low frame rate the width must still take in the next keyframes.
    steps_s = np.minimum(np.append(track.steps_s, np.inf), np.append(np.inf, track.steps_s))
    widths_s = np.maximum(width_s, 0.6 * steps_s.clip(0, 1))[:, None]
    lags = (track.time_s[near] - track.time_s[:, None]) / widths_s
    powers, derivatives = lags[:, None] ** np.arange(order + 1)[:, None], np.empty_like(values)
    for view in range(values.shape[1]):
        flat = values[:, view].reshape(count, -1)
        seen = np.isfinite(flat).sum(1) > 0
        weights = np.exp(-(lags**2) / 2) * inside * seen[near] * (run[near] == run[:, None])
        weights[weights < 0.01] = 0
        weighted = powers * weights[:, None]
        kernel = np.linalg.solve(weighted @ powers.mT + 1e-6 * np.eye(order + 1), weighted)[:, order:]
        fit = (kernel @ np.nan_to_num(flat)[near])[:, 0] * math.factorial(order) / widths_s**order
        fit[
            ((weights[:, None] @ np.isnan(flat)[near])[:, 0] > 0) | (~seen | ((weights > 0).sum(1) <= order))[:, None]
        ] = np.nan
        derivatives[:, view] = fit.reshape(values[:, view].shape)
    return derivatives
