"""Which leg is which over a whole clip, when outlines gave the joints.

From the side, the legs exchanged make the same outline, and after a pillar no motion joins them to those before it.
But the temporal network knows gaits: its sigmas grow where a step comes out of turn, or against the arms' swing.
Viterbi's algorithm finds the spans to exchange under which they are least.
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
# In the sum of the sigmas' logs, times seconds: for overruling the sampler for a second, and for a change in plain sight.
_OVERRULING, _CHANGE = 0.2, 1.0


def with_legs_settled(
    track: Track, camera: Camera, weights: Mapping[str, Array], posed: Array, tick: Callable[[], None]
) -> Track:
    """For one view. The sides stay as they are in the `posed` keyframes [keyframe]."""
    time_s, seen = track.time_s, np.flatnonzero(track.seen_at_all)
    if len(seen) < 3:
        return track
    durations_s = np.minimum(np.gradient(time_s), _REACH_S)

    def doubts(rows: Array, exchanged: Array) -> Array:
        tick()
        lifts = lift(_exchanged(track.only(rows), exchanged), [camera], [None], weights)
        sigmas = np.concatenate([lifts.depth_sigmas[:, 0, 1:], lifts.angle_sigmas[:, 0]], 1)
        return durations_s[rows] * np.nansum(np.log(sigmas), 1)

    rows = np.arange(len(time_s))
    own = np.column_stack([doubts(rows, np.full(len(rows), state)) for state in (False, True)])
    own[:, 1] += np.where(posed, np.inf, _OVERRULING * durations_s)
    steps = np.tile(np.where(np.eye(2), 0, np.inf), (len(rows), 1, 1))
    for row in _meetings(track, seen):
        near = rows[slice(*np.searchsorted(time_s, [time_s[row - 1] - _REACH_S, time_s[row] + _REACH_S]))]
        after, unchanged = near >= row, [doubts(near, np.full(len(near), state)) for state in (False, True)]
        for state in (0, 1):
            spliced = np.where(after, unchanged[state], unchanged[1 - state])
            steps[row, state, 1 - state] = (
                _CHANGE * track.seen_at_all[row - 1] + (doubts(near, after == state) - spliced).sum()
            )
    return _exchanged(track, cheapest_path(own, steps[1:]).astype(bool))


def _meetings(track: Track, seen: Array) -> Array:
    """The keyframes from which the sides may have changed."""
    apart = (
        np.linalg.norm(np.diff(track.keypoints_px[seen, 0][:, ANKLES], axis=1)[:, 0], axis=1) / track.height_px[seen, 0]
    )
    closeness = np.where(np.diff(seen) > 1, 0, np.minimum(apart[1:], apart[:-1]))
    # Of those that follow each other closely, only the closest: the gains of two changes there would not add up.
    chosen: list[int] = []
    for step in np.argsort(closeness)[: (closeness < _CLOSE_HEIGHTS).sum()]:
        if (np.abs(track.time_s[chosen] - track.time_s[seen[step + 1]]) > _APART_S).all():
            chosen.append(seen[step + 1])
    return np.array(chosen, int)


def _exchanged(track: Track, keyframes: Array) -> Track:
    by_marker = {name: getattr(track, name).copy() for name in ("keypoints_px", "sigmas", "confidence")}
    for values in by_marker.values():
        values[keyframes] = values[keyframes][:, :, _LEGS_EXCHANGED]
    return replace(track, **by_marker)
