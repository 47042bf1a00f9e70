"""A bone that points toward the camera looks like one that points away, and descent seldom crosses between the two."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import LOWER_BONES, TIPS, UPPER_BONES
from limbwise.geometry.rotations import unit
from limbwise.tracking.track import Track
from limbwise.optimize.solver import Cost
from limbwise.optimize.state import State
from limbwise.viterbi import cheapest_path

_FLIPS = np.array([(False, False), (True, False), (False, True), (True, True)])[:, None, :, None]
_USUAL_TURN_RAD_S, _TURN_WEIGHT = 3, 6


def with_best_flips(state: State, track: Track, costs: Sequence[Cost]) -> State:
    """Each limb in turn takes the cheapest path through its four readings. `costs` are those of single knots."""
    for bones in np.transpose([UPPER_BONES, LOWER_BONES]):
        sights, lines = unit(state.joints_m[:, TIPS[bones]]), state.directions[:, bones]
        readings = lines - 2 * _FLIPS * sights * (sights * lines).sum(-1, keepdims=True)
        states = [_with_bones(state, bones, reading) for reading in readings]
        own = np.transpose([np.sum([cost(each).energies for cost in costs], 0) for each in states])
        turns = ((readings[:, None, 1:] - readings[None, :, :-1]) ** 2).sum(-1)
        turns = _TURN_WEIGHT * np.log1p(turns / (_USUAL_TURN_RAD_S * track.steps_s[:, None]) ** 2).sum(-1)
        path = cheapest_path(own, np.moveaxis(turns, -1, 0))
        state = _with_bones(state, bones, readings[path, np.arange(len(path))])
    return state


def _with_bones(state: State, bones: Array, lines: Array) -> State:
    directions = state.directions.copy()
    directions[:, bones] = lines
    return replace(state, directions=directions)
