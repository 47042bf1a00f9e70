"""What a video's motion amounts to: gait, repetitions, jumps and range of motion. docs/measures.md defines each."""

from typing import Any

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.measures.cycles import find_sets
from limbwise.measures.estimates import FLAGS
from limbwise.measures.flights import find_flights
from limbwise.measures.gait import gait
from limbwise.measures.jumps import Jump, jumps, jumps_of
from limbwise.measures.ranges import whole_ranges
from limbwise.measures.repetitions import ExerciseSet, exercise_only, repetitions
from limbwise.measures.step_table import Step, steps_of, turns
from limbwise.measures.steps import Legs, find_bouts
from limbwise.measures.stretch import stretches
from limbwise.result import Result

__all__ = ["measure", "measures_of"]

_TURN_WITHIN_S = 2.0  # of a bout. A turn on the spot lies between two.


def measures_of(result: Result) -> dict[str, Any]:
    """Those that it has. One that was stored without them is measured now."""
    if measures := result.measures or measure(result):
        return measures
    raise LimbwiseError("invalid_export", "A single picture has no measures. Use angles.csv, or send a video.")


def measure(result: Result) -> dict[str, Any] | None:
    """One person's `measures`, as plain JSON values. A photo has none."""
    if len(result.time_s) < 2:
        return None
    steps: list[Step] = []
    turns_s: list[tuple[float, float]] = []
    found_jumps: list[Jump] = []
    sets: list[ExerciseSet] = []
    for stretch in stretches(result):
        legs = Legs.of(stretch)
        bouts, flights, turn_spans = find_bouts(legs), find_flights(stretch), turns(legs)
        free, reach = np.ones(len(stretch.time_s), bool), round(_TURN_WITHIN_S * stretch.rate_hz)
        for bout in bouts:
            steps += steps_of(stretch, legs, bout, turn_spans)
            free[bout.first : bout.last + 1] = False
        turns_s += [
            (stretch.time_at_s(first), stretch.time_at_s(last))
            for first, last in turn_spans
            if not free[max(first - reach, 0) : last + reach].all()
        ]
        found_jumps += jumps_of(stretch, flights, bouts)
        exercises = (exercise_only(stretch, cycles, flights) for cycles in find_sets(stretch, free))
        sets += [ExerciseSet(stretch, cycles) for cycles in exercises if cycles]
    walked, gait_cards = gait(steps, turns_s)
    listed_repetitions, listed_sets, set_cards = repetitions(sets)
    listed_jumps, jump_cards = jumps(found_jumps)
    range_deg, range_card = whole_ranges(result)
    cards = [*sorted([*gait_cards, *set_cards, *jump_cards], key=lambda card: card["start_s"]), range_card]
    measures = {
        "gait": walked,
        "repetitions": listed_repetitions,
        "sets": listed_sets,
        "jumps": listed_jumps,
        "range_deg": range_deg,
        "cards": cards,
    }
    used = {flag for card in cards for row in card["rows"] for value in row["values"] for flag in value["flags"]}
    return measures | {"flags": {flag: text for flag, text in FLAGS.items() if flag in used}}
