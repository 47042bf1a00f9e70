"""A walker's legs, where the network exchanges them as they pass each other, and holds that for a step or more.

The keypoints then move no more than true ones, so `tracking.sides` cannot tell. But the ankles meet and part again on
the same sides. Around such places the temporal network decides, as it does for outlines.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import ANKLES, HIPS, LEFT_ANKLE, SHOULDERS
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.methods.leg_sides import with_leg_swaps_resolved
from limbwise.missing import filled
from limbwise.tracking.track import Track

_MEETING_HEIGHTS, _STEP_HEIGHTS, _STRIDE_HEIGHTS = 0.08, 0.13, 0.17  # between the ankles
_IN_VIEW = 0.9
_AROUND_S, _SHORTEST_S = 2.5, 2.0
_UPRIGHT_COSINE, _MOSTLY = 0.9, 0.95


def with_steps_in_turn(track: Track, camera: Camera, weights: Mapping[str, Array], tick: Callable[[], None]) -> Track:
    """For one view. The sides stay as they are where the user has placed joints."""
    separations = np.diff(track.keypoints_px[:, 0, ANKLES, 0], axis=1)[:, 0] / track.height_px[:, 0]
    if (known := np.isfinite(separations)).sum() < 3:
        return track
    separations, doubtful = filled(separations[known], known), np.zeros(len(known), bool)
    apart = np.flatnonzero(np.abs(separations) > _STEP_HEIGHTS)
    for before, after in pairwise(apart):
        in_view = track.observed[before:after, 0][:, HIPS + ANKLES].mean() > _IN_VIEW
        if (
            in_view
            and separations[before] * separations[after] > 0
            and np.abs(separations[before:after]).min() < _MEETING_HEIGHTS
        ):
            doubtful[
                slice(*np.searchsorted(track.time_s, track.time_s[[before, after]] + np.array([-1, 1]) * _AROUND_S))
            ] = True
    doubtful &= known  # Across a gap, there is too little to go by.
    trunks = unit(track.keypoints_px[:, 0, HIPS].mean(1) - track.keypoints_px[:, 0, SHOULDERS].mean(1))
    values = {name: getattr(track, name).copy() for name in ("keypoints_px", "sigmas", "confidence", "depths")}
    for rows in np.split(np.arange(len(known)), np.flatnonzero(np.diff(doubtful) | ~track.joined[1:]) + 1):
        part = track.only(rows)
        if (
            not doubtful[rows[0]]
            or np.ptp(part.time_s) < _SHORTEST_S
            or (trunks[rows, 1] < _UPRIGHT_COSINE).mean() > 1 - _MOSTLY
        ):
            continue
        if (
            min(separations[rows].max(), -separations[rows].min()) < _STRIDE_HEIGHTS
        ):  # In a walk, each foot leads in turn.
            continue
        posed = np.isfinite(part.pinned_px).max((1, 2, 3))
        posed[[0, -1]] |= np.append(track.joined, False)[[rows[0], rows[-1] + 1]]  # It goes on from there.
        settled = with_leg_swaps_resolved(part, camera, weights, posed, tick)
        for name, each in values.items():
            each[rows] = getattr(settled, name)
        values["depths"][rows[np.abs(settled.keypoints_px - part.keypoints_px)[:, 0, LEFT_ANKLE, 0] > 0]] = np.nan
    return replace(track, **values)
