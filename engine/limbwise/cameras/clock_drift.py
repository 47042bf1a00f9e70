"""Clocks that do not keep their offset: a video that dropped frames, or whose rate is stated wrongly.

Two explanations are tried against a constant offset: a straight line, and steps found by Viterbi's algorithm.
"""

from dataclasses import dataclass, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.cameras.camera_set import Drift
from limbwise.cameras.synchronisation import Comparison
from limbwise.missing import known_mean
from limbwise.tracking.track import Track
from limbwise.viterbi import cheapest_path


@dataclass(frozen=True)
class DriftSettings:
    """Losses are those of `Comparison.losses`."""

    most_samples: int = 240
    reach_s: float = 1.5  # from the best constant offset
    step_s: float = 1 / 60
    shortest_s: float = 2.0  # of shared footage, below which a drift cannot be told from noise
    least_gain: float = 0.2  # share of the constant offset's loss that a drift must explain
    step_cost: float = 0.04  # of one step, as a share of that loss
    least_drift_s: float = 0.06


_SETTINGS = DriftSettings()


def offsets_through_time(views: Comparison, offset_s: float) -> Array | None:
    """[keyframe of the first view]: the second clock's offset, or None where `offset_s` holds throughout."""
    rows, time_s = views.samples(_SETTINGS.most_samples), views.first.time_s
    tried_s = offset_s + np.arange(-_SETTINGS.reach_s, _SETTINGS.reach_s + 1e-9, _SETTINGS.step_s)
    losses = views.losses(rows, tried_s[:, None]).T
    shared = np.isfinite(losses[:, len(tried_s) // 2])
    if shared.sum() < 2 or np.ptp(time_s[rows[shared]]) < _SETTINGS.shortest_s:
        return None
    rows, losses = rows[shared], losses[shared]
    losses = np.where(np.isnan(losses), known_mean(losses, 1)[:, None], losses)  # No picture is no excuse.
    constant, shares = losses.sum(0).min(), (time_s - time_s[rows[0]]) / np.ptp(time_s[rows])

    ends = np.indices((len(tried_s),) * 2).reshape(2, -1, 1)
    lines = np.rint(ends[0] + (ends[1] - ends[0]) * shares[rows]).astype(np.int16)
    line_losses = losses[np.arange(len(rows)), lines].sum(1)
    first_s, last_s = tried_s[ends[:, line_losses.argmin(), 0]]

    step_cost = _SETTINGS.step_cost * constant
    path = cheapest_path(losses, [step_cost * (1 - np.eye(len(tried_s)))] * (len(rows) - 1))
    path_loss = losses[np.arange(len(rows)), path].sum() + step_cost * np.count_nonzero(np.diff(path))
    if line_losses.min() < path_loss:
        loss, offsets_s = line_losses.min(), first_s + (last_s - first_s) * shares
    else:
        loss, offsets_s = path_loss, tried_s[path][np.searchsorted(rows, np.arange(len(time_s))).clip(0, len(rows) - 1)]
    return (
        offsets_s
        if loss < (1 - _SETTINGS.least_gain) * constant and np.ptp(offsets_s) > _SETTINGS.least_drift_s
        else None
    )


def steadied(track: Track, steady_s: Array) -> tuple[Track, Array, Drift]:
    """The track at these times [keyframe], the rows that it keeps, and the way back to its own clock.

    Where time would run back, the other video is the one that dropped frames, and these keyframes have no match there.
    """
    rows = np.flatnonzero(steady_s > np.append(-np.inf, np.maximum.accumulate(steady_s)[:-1]))
    kept, steady_s = track.only(rows), steady_s[rows]
    skipped = np.diff(steady_s, prepend=0) - np.diff(kept.time_s, prepend=0) > 2 * _SETTINGS.least_drift_s
    return replace(kept, time_s=steady_s, joined=kept.joined & ~skipped), rows, Drift(steady_s, kept.time_s - steady_s)
