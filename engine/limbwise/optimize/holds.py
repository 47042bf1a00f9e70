"""Hands that hold on to something: they stay in one place for seconds, while the shoulders move."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.missing import filled
from limbwise.optimize.keypoint_motion import keypoints_less_camera_px
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State
from limbwise.resampling import nearest

_STEP_S, _WINDOW = 0.1, 21
_WITHIN_HEIGHTS, _MOSTLY = 0.025, 0.8  # The rest of the window may be the network's mistakes.
_LEANING_HEIGHTS = 0.06
SURE_HAND = 0.6  # the confidence under which a hand counts as hidden
_WRISTS = sk.markers("wrist")


def holding_hands(problem: Problem, state: State) -> Array:
    """[keyframe, side], by the view that sees most. A hidden hand is taken to hold on while the other does."""
    track, view = problem.track, int(problem.track.seen.sum(0).argmax())
    time_s, seen = (
        np.arange(track.time_s[0], track.time_s[-1], _STEP_S),
        track.seen[:, view] & track.still_camera[:, view],
    )
    if len(time_s) < _WINDOW or not seen.any() or len(time_s) > len(track.time_s) * _WINDOW:
        return np.zeros((len(track.time_s), 2), bool)
    rows = nearest(time_s, track.time_s)
    points = filled(keypoints_less_camera_px(track, state)[seen, view][:, _WRISTS + sk.SHOULDERS], seen)[rows]
    windows = sliding_window_view(points, _WINDOW, 0)
    offsets = np.linalg.norm(windows - np.median(windows, -1, keepdims=True), axis=2)
    offsets /= problem.height_m * state.px_per_m[rows[: len(windows)], view, None, None]
    near, confidence = offsets[:, :2] < _WITHIN_HEIGHTS, track.confidence[rows, view][:, _WRISTS]
    sure = sliding_window_view(confidence, _WINDOW, 0).mean(-1) > SURE_HAND
    holds = sure & (near.mean(-1) > _MOSTLY) & (np.percentile(offsets[:, 2:], 90, axis=-1) > _LEANING_HEIGHTS)
    holds &= sliding_window_view(np.cumsum(~track.joined)[rows], _WINDOW).std(-1, keepdims=True) == 0
    # From the first time in each such window that the hand is in its place, to the last.
    spans = holds[..., None] & (near.cumsum(-1) > 0) & (near[..., ::-1].cumsum(-1)[..., ::-1] > 0)
    spans |= spans[:, ::-1] & ~sure[..., None]
    held = np.zeros((len(time_s), 2), bool)
    for lag in range(_WINDOW):
        held[lag : lag + len(spans)] |= spans[..., lag]
    return held[nearest(track.time_s, time_s)]
