"""A track of any length, in overlapping windows; and the motion between its knots."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import BONES
from limbwise.geometry.rotations import unit
from limbwise.tracking.track import Track
from limbwise.optimize.fit import ClipFit
from limbwise.optimize.state import State

WINDOW_KNOTS, _OVERLAP_KNOTS, _EXCERPTS = 400, 40, 5


def fit_track(fit: ClipFit, track: Track, window: int = WINDOW_KNOTS) -> State:
    """A long track learns its body, cameras and floor from excerpts of all of it, and holds them in each window."""
    guess = fit.first_guess(track)
    if len(track.time_s) <= window:
        return fit.refined(track, guess, False)
    excerpts = excerpts_of(len(track.time_s), window)
    shared = fit.refined(track.only(excerpts), guess.only(excerpts), False)
    return _stepped(fit.refined, track, fit.first_guess(track, shared), window)


def refit_track(fit: ClipFit, track: Track, state: State) -> State:
    """After a small change in the track."""
    return _stepped(fit.descended, track, state, WINDOW_KNOTS)


def deviations_m(fit: ClipFit, track: Track, state: State, random: np.random.Generator) -> Array:
    """[knot, joint]."""
    return _in_windows(partial(fit.deviations_m, random=random), track, state, WINDOW_KNOTS)


def _stepped(step: Callable[[Track, State, bool], State], track: Track, state: State, window: int) -> State:
    if len(track.time_s) <= window:
        return step(track, state, False)
    return _unpacked(state, _in_windows(lambda *part: _packed(step(*part)), track, state, window))


def _in_windows(work: Callable[[Track, State, bool], Array], track: Track, state: State, window: int) -> Array:
    """[knot, value] of some work on each window, faded into each other. It is told whether there are several."""
    count, overlap = len(track.time_s), min(_OVERLAP_KNOTS, window // 3)
    sums, totals = np.empty(0), np.zeros((count, 1))
    for first in range(0, max(count - overlap, 1), window - overlap):
        knots = slice(first, first + window)
        values = work(track.only(knots), state.only(knots), count > window)
        from_end = np.minimum(np.arange(len(values)), np.arange(len(values))[::-1])[:, None]
        weights = np.sin(np.pi / 2 * np.minimum((from_end + 0.5) / overlap, 1)) ** 4
        sums = sums if first else np.zeros((count, values.shape[1]))
        sums[knots] += weights * values
        totals[knots] += weights
    return sums / totals


def _packed(state: State) -> Array:
    return np.hstack([state.roots_m, state.directions.reshape(len(state.roots_m), -1)])


def _unpacked(state: State, values: Array) -> State:
    return replace(state, roots_m=values[:, :3], directions=unit(values[:, 3:].reshape(len(values), BONES, 3)))


def excerpts_of(count: int, most: int) -> Array:
    """No more than `most` of `count` knots, in a few runs."""
    length = most // _EXCERPTS
    firsts = np.linspace(0, count - length, _EXCERPTS).astype(int)
    return np.arange(count) if count <= most else (firsts[:, None] + np.arange(length)).ravel()


def resampled(state: State, track: Track, time_s: Array) -> State:
    """At any times; NaN outside the spells in which the person was followed."""
    return _unpacked(state, track.between(_packed(state), time_s, curved=True))
