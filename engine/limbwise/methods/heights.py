"""How tall the people beside the subject are."""

import numpy as np

from limbwise.body import skeleton as sk
from limbwise.body.support import underside_m
from limbwise.cameras.checks import measured_height
from limbwise.cameras.units import HUMAN_M
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State
from limbwise.optimize.windows import WINDOW_KEYFRAMES, excerpts_of, floating_fit

_HEIGHT_SIGMA = 0.2  # of the log, among adults and children
_FLOOR_SIGMA_M = 0.04
_STANDING_M = (0.7, 2.2)  # Whoever would be shorter or taller stands on another level.


def height_in(problem: Problem, world: State) -> float | None:
    """By triangulation, or else the one at which this person stands on the floor of someone else's fit."""
    if len(world.cameras) > 1 and np.isfinite(measured_m := measured_height(world.cameras, problem.track)[0]):
        return round(float(np.clip(measured_m, *HUMAN_M)), 2)
    problem = problem.only(excerpts_of(len(problem.track.time_s), WINDOW_KEYFRAMES // 4))
    if not problem.track.observed[..., sk.ANKLES].any():
        return None
    state = floating_fit(problem, world)
    camera_m = state.paths[int(problem.track.seen.sum(0).argmax())].positions_m @ world.up
    over_soles_m = camera_m - underside_m(state.markers_m, world.up, problem.height_m).min(1)
    over_floor_m = float(np.median(camera_m - world.floor_m))
    # Seen from the floor's own level, every height stands on it.
    trust = 1 / (1 + (_FLOOR_SIGMA_M / over_floor_m / _HEIGHT_SIGMA) ** 2)
    factor = np.clip(np.median((camera_m - world.floor_m) / over_soles_m), 0.1, 10) ** trust
    height_m = round(float(problem.height_m * factor), 2)
    return height_m if _STANDING_M[0] < height_m < _STANDING_M[1] else None
