"""The shots of a result: the stretches between its cuts, across which nothing may be joined."""

from itertools import pairwise

import numpy as np

from limbwise.arrays import Array
from limbwise.resampling import interpolate
from limbwise.result import Result


def shot_starts_s(result: Result) -> Array:
    """The time of the first row of each shot but the first."""
    rows = {row for notice in result.warnings if notice.code == "scene_cut" for row in notice.frames if row}
    return result.time_s[sorted(rows)]


def shots(time_s: Array, starts_s: Array) -> list[slice]:
    """Rising times, parted by shot. A shot with none of them is left out."""
    edges = np.unique([0, *np.searchsorted(time_s, starts_s - 1e-6), len(time_s)]).tolist()
    return [slice(first, end) for first, end in pairwise(edges)]


def interpolate_in_shots(time_s: Array, known_s: Array, values: Array, starts_s: Array) -> Array:
    """As `interpolate`, but a shot's last value is held up to the cut, and its first from the cut on."""
    known = shots(known_s, starts_s)
    firsts_s = known_s[[shot.start for shot in known[1:]]]
    edges = np.searchsorted(time_s, starts_s[np.searchsorted(starts_s, firsts_s + 1e-6) - 1] - 1e-6)
    parts = zip(np.split(time_s, edges), known, strict=True)
    return np.concatenate([interpolate(part_s, known_s[shot], values[shot]) for part_s, shot in parts])
