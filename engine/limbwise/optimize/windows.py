"""A track of any length, in overlapping windows."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.model import average_sizes_m
from limbwise.body.pose import Pose
from limbwise.optimize.fit import FREE, descended, fit_keyframes, free_variables
from limbwise.optimize.initial import initial_state
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State

WINDOW_KEYFRAMES, _OVERLAP_KEYFRAMES, _EXCERPTS = 280, 30, 5


def fit_track(problem: Problem, window: int = WINDOW_KEYFRAMES, world: State | None = None) -> State:
    """A long track learns its body, cameras and floor from excerpts of all of it, and holds them in each window.

    Where another person's fit is given as the `world`, its cameras and its floor are kept.
    """
    rows = excerpts_of(len(problem.track.time_s), window)
    known = world and replace(world, sizes_m=average_sizes_m(problem.height_m))
    free: list[Hashable] = ["sizes"] if world else free_variables(problem)
    shared = fit_keyframes(problem.only(rows), initial_state(problem, known).only(rows), free)
    if len(problem.track.time_s) <= window:
        return shared
    poses = in_windows(lambda *part: fit_keyframes(*part).pose.rows, problem, initial_state(problem, shared), window)
    return replace(shared, pose=Pose.from_rows(poses), path=problem.path)


def floating_fit(problem: Problem, world: State | None = None) -> State:
    """A quick fit of an average body, with no floor."""
    state = initial_state(problem, world and replace(world, sizes_m=average_sizes_m(problem.height_m)))
    poses = in_windows(lambda part, start, _: descended(part, start, FREE, []).pose.rows, problem, state)
    return replace(state, pose=Pose.from_rows(poses))


def in_windows(
    work: Callable[[Problem, State, list[Hashable]], Array],
    problem: Problem,
    state: State,
    window: int = WINDOW_KEYFRAMES,
) -> Array:
    """[keyframe, value] of some work on each window, faded into each other. Among several, nothing shared is free."""
    count, overlap = len(problem.track.time_s), min(_OVERLAP_KEYFRAMES, window // 3)
    sums, totals = np.empty(0), np.zeros((count, 1))
    for first in range(0, max(count - overlap, 1), window - overlap):
        rows = slice(first, first + window)
        values = work(problem.only(rows), state.only(rows), [] if count > window else free_variables(problem))
        from_end = np.minimum(np.arange(len(values)), np.arange(len(values))[::-1])[:, None]
        weights = np.sin(np.pi / 2 * np.minimum((from_end + 0.5) / overlap, 1)) ** 4
        sums = sums if first else np.zeros((count, values.shape[1]))
        sums[rows] += weights * values
        totals[rows] += weights
    return sums / totals


def excerpts_of(count: int, most: int) -> Array:
    """No more than `most` of `count` keyframes, in a few runs."""
    length = most // _EXCERPTS
    firsts = np.linspace(0, count - length, _EXCERPTS).astype(int)
    return np.arange(count) if count <= most else (firsts[:, None] + np.arange(length)).ravel()
