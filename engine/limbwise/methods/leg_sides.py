"""Which leg is which over a whole clip, when outlines gave the joints.

From the side, the legs exchanged make the same outline, and after a pillar no motion joins them to those before it.
But the temporal network knows gaits: its sigmas grow where a step comes out of turn, or against the arms' swing.
And a walker keeps the beat. Viterbi's algorithm finds the spans to exchange that suit both best.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import ANKLES, SIDE_SWAPS
from limbwise.geometry.camera import Camera
from limbwise.lifting.temporal import lift
from limbwise.tracking.track import Track
from limbwise.viterbi import cheapest_path

_LEGS_EXCHANGED = SIDE_SWAPS[1]
_REACH_S, _APART_S = 1.2, 0.3  # over which a change of sides is felt, and the least between two
_CLOSE_HEIGHTS = 0.2  # Ankles that are farther apart in the picture are not mistaken for each other.
# In the sigmas' summed logs, times seconds: for a second of overruling the sampler, and for a change in plain sight.
_OVERRULING, _CHANGE = 0.2, 0.8
_RHYTHM, _BEAT_S = 20, 2  # in that unit, for all of the legs' swing within this time of a change
_STRIDES_HZ, _SWAY_HEIGHTS, _LEAST_FOR_A_BEAT = np.arange(0.5, 1.6, 0.02), 0.03, 8


def with_leg_swaps_resolved(
    track: Track, camera: Camera, weights: Mapping[str, Array], posed: Array, tick: Callable[[], None]
) -> Track:
    """For one view. The sides stay as they are in the `posed` keyframes [keyframe]."""
    if track.seen_at_all.sum() < 3:
        return track
    # Gaps come first and alone, or a change just before one would pass for a change across it.
    for close_heights in [0] * (not track.seen_at_all.all()) + [_CLOSE_HEIGHTS]:
        track = _settled(track, camera, weights, posed, close_heights, tick)
    return track


def _settled(
    track: Track,
    camera: Camera,
    weights: Mapping[str, Array],
    posed: Array,
    close_heights: float,
    tick: Callable[[], None],
) -> Track:
    time_s, seen = track.time_s, np.flatnonzero(track.seen_at_all)
    durations_s = np.minimum(np.gradient(time_s), _REACH_S)

    def sigma_costs(rows: Array, exchanged: Array) -> Array:
        tick()
        lifts = lift(_exchanged(track.only(rows), exchanged), [camera], [None], weights)
        sigmas = np.concatenate([lifts.depth_sigmas[:, 0, 1:], lifts.angle_sigmas[:, 0]], 1)
        return durations_s[rows] * np.nansum(np.log(sigmas), 1)

    rows = np.arange(len(time_s))
    own = np.column_stack([sigma_costs(rows, np.full(len(rows), state)) for state in (False, True)])
    own[:, 1] += np.where(posed, np.inf, _OVERRULING * durations_s)
    steps = np.tile(np.where(np.eye(2), 0, np.inf), (len(rows), 1, 1))
    between = np.diff(track.keypoints_px[:, 0, ANKLES], axis=1)[:, 0] / track.height_px
    separations = np.where(track.observed[:, 0, ANKLES].all(1), between[:, 0], np.nan)
    for row in _meetings(track, seen, np.linalg.norm(between[seen], axis=1), close_heights):
        near = rows[slice(*np.searchsorted(time_s, [time_s[row - 1] - _REACH_S, time_s[row] + _REACH_S]))]
        after, unchanged = near >= row, [sigma_costs(near, np.full(len(near), state)) for state in (False, True)]
        around = slice(*np.searchsorted(time_s, [time_s[row] - _BEAT_S, time_s[row] + _BEAT_S]))
        change = _RHYTHM * _out_of_step(time_s[around], separations[around], rows[around] >= row)
        if track.seen_at_all[row - 1]:  # In plain sight the beat alone is no reason: people do break their step.
            change = _CHANGE + max(change, 0)
        for state in (0, 1):
            spliced = np.where(after, unchanged[state], unchanged[1 - state])
            steps[row, state, 1 - state] = change + (sigma_costs(near, after == state) - spliced).sum()
    return _exchanged(track, cheapest_path(own, steps[1:]).astype(bool))


def _out_of_step(time_s: Array, separations: Array, exchanged: Array) -> float:
    """How much less of the legs' swing a steady beat explains, if they are `exchanged`. Near 0 if there is no beat."""
    known = np.isfinite(separations)
    if known.sum() < _LEAST_FOR_A_BEAT:
        return 0
    phases = 2 * np.pi * _STRIDES_HZ[:, None] * time_s[known]
    waves = np.linalg.qr(np.stack([np.cos(phases), np.sin(phases)], -1))[0]
    swings = separations[known] * np.array([np.ones(known.sum()), np.where(exchanged[known], -1, 1)])
    explained = ((swings @ waves) ** 2).sum(-1).max(0) / ((swings[0] ** 2).sum() + _SWAY_HEIGHTS**2 * known.sum())
    return float((explained[0] - explained[1]) * explained.max() ** 4)


def _meetings(track: Track, seen: Array, apart: Array, close_heights: float) -> Array:
    """The keyframes from which the sides may have changed, given how far `apart` the ankles are in those `seen`."""
    closeness = np.where(np.diff(seen) > 1, 0, np.minimum(apart[1:], apart[:-1]) + 0.01 * (apart[1:] + apart[:-1]))
    # Of those that follow each other closely, only the closest: the gains of two changes there would not add up.
    chosen: list[int] = []
    for step in np.argsort(closeness)[: (closeness <= close_heights).sum()]:
        if (np.abs(track.time_s[chosen] - track.time_s[seen[step + 1]]) > _APART_S).all():
            chosen.append(seen[step + 1])
    return np.array(chosen, int)


def _exchanged(track: Track, keyframes: Array) -> Track:
    by_marker = {name: getattr(track, name).copy() for name in ("keypoints_px", "sigmas", "confidence")}
    for values in by_marker.values():
        values[keyframes] = values[keyframes][:, :, _LEGS_EXCHANGED]
    return replace(track, **by_marker)
