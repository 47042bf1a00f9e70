"""A track of any length, in overlapping windows; and the motion between its knots."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline

from limbwise.arrays import Array
from limbwise.body.frames import unit
from limbwise.body.skeleton import JOINTS
from limbwise.trajectory.fit import ClipFit
from limbwise.trajectory.state import State
from limbwise.trajectory.track import Track

WINDOW_KNOTS, _OVERLAP_KNOTS, _EXCERPTS = 500, 60, 5


def fit_track(
    fit: ClipFit, track: Track, random: np.random.Generator, start: State | None = None, window: int = WINDOW_KNOTS
) -> tuple[State, Array]:
    """The fitted state, and the joints' deviations [knot, joint] in metres.

    A long track learns its body, camera and floor from excerpts of all of it. These are then held
    while each window is fitted, and neighbouring windows fade into each other.
    """
    count, guess = len(track.time_s), start or fit.first_guess(track)
    if count <= window:
        state = fit.refined(track, guess)
        return state, fit.deviations_m(track, state, False, random)
    excerpts = excerpts_of(count, window)
    shared = fit.refined(track.only(excerpts), guess.only(excerpts))
    guess = (
        replace(shared, roots_m=start.roots_m, directions=start.directions) if start else fit.first_guess(track, shared)
    )
    roots_m, directions, deviations_m = (
        np.zeros(shape) for shape in (guess.roots_m.shape, guess.directions.shape, (count, len(JOINTS)))
    )
    overlap, totals = min(_OVERLAP_KNOTS, window // 3), np.zeros(count)
    for first in range(0, count - overlap, window - overlap):
        knots = slice(first, first + window)
        part = track.only(knots)
        state = fit.refined(part, guess.only(knots), frozen=True)
        from_end = np.minimum(np.arange(len(part.time_s)), np.arange(len(part.time_s))[::-1])
        weights = np.sin(np.pi / 2 * np.minimum((from_end + 0.5) / overlap, 1)) ** 4
        roots_m[knots] += weights[:, None] * state.roots_m
        directions[knots] += weights[:, None, None] * state.directions
        deviations_m[knots] += weights[:, None] * fit.deviations_m(part, state, True, random)
        totals[knots] += weights
    return replace(shared, roots_m=roots_m / totals[:, None], directions=unit(directions)), deviations_m / totals[
        :, None
    ]


def excerpts_of(count: int, most: int) -> Array:
    """No more than `most` of `count` knots, in a few runs."""
    length = most // _EXCERPTS
    firsts = np.linspace(0, count - length, _EXCERPTS).astype(int)
    return np.arange(count) if count <= most else (firsts[:, None] + np.arange(length)).ravel()


def resampled(state: State, track: Track, time_s: Array) -> State:
    """At any times; NaN outside the spells in which the person was followed."""
    knots = np.hstack([state.roots_m, state.directions.reshape(len(state.roots_m), -1)])
    values = np.full((len(time_s), knots.shape[1]), np.nan)
    for spell in np.split(np.arange(len(knots)), np.flatnonzero(~track.joined)[1:]):
        spell_s = track.time_s[spell]
        inside = slice(*np.searchsorted(time_s, spell_s[[0, -1]] + (-1e-9, 1e-9)))
        values[inside] = CubicSpline(spell_s, knots[spell])(time_s[inside]) if len(spell) > 1 else knots[spell]
    return replace(state, roots_m=values[:, :3], directions=unit(values[:, 3:].reshape(len(values), -1, 3)))
