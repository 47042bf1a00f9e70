"""The numbers of jumps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.measures.cards import card
from limbwise.measures.estimates import UNKNOWN, Estimate, Numbers, fields, mean_of, unseen, vertical_length, weights
from limbwise.measures.flights import Flight
from limbwise.measures.signals import at
from limbwise.measures.steps import Bout
from limbwise.measures.stretch import Stretch

_LEAST_HEIGHT = 0.015  # in body heights
_LEAP_RATIO = 1.8  # A flight this much longer than the others of a run is a jump within it.
_RUNNING_FLIGHT_S = 0.2
_LONGEST_CONTACT_S = 1.0  # After more time on the ground, a jump is no rebound.
_DIP_WITHIN_S = 1.5
_FEET_APART = 0.02  # in height, in body heights: the person then stands on one of them


@dataclass(frozen=True)
class Jump:
    stretch: Stretch
    flight: Flight
    dip: int  # the frames in which the pelvis is lowest before it, and highest
    peak: int
    numbers: dict[str, Estimate]


def jumps_of(stretch: Stretch, flights: list[Flight], bouts: list[Bout]) -> list[Jump]:
    found = []
    for number in np.flatnonzero(~_are_strides(stretch, np.reshape(flights, (-1, 2)), bouts)).tolist():
        flight = flights[number]
        frames = slice(int(flight.takeoff), int(flight.landing) + 2)
        if stretch.thighs_seen(frames):
            jump = _jump(stretch, flight, frames, flights[number - 1].landing if number else -np.inf)
            if jump.numbers["height_m"].value > _LEAST_HEIGHT * stretch.height_m:
                found.append(jump)
    return found


def _are_strides(stretch: Stretch, flights: Array, bouts: list[Bout]) -> Array:
    """[flight]. Runners leave the ground at every step, from one foot to the other."""
    left, right = at(stretch.joints_m("toe")[..., 1] / stretch.height_m, flights).T
    changes_foot = ((left - right).prod(0) < 0) & (np.abs(left - right).min(0) > _FEET_APART)
    lengths_s, usual_s = np.diff(flights)[:, 0] / stretch.rate_hz, np.full(len(flights), _RUNNING_FLIGHT_S)
    for bout in bouts:
        if (during := (bout.first < flights[:, 1]) & (flights[:, 0] < bout.last)).sum() > 2:
            usual_s[during] = max(_RUNNING_FLIGHT_S, np.median(lengths_s[during]))
    return changes_foot & (lengths_s < _LEAP_RATIO * usual_s)


def _jump(stretch: Stretch, flight: Flight, frames: slice, last_landing: float) -> Jump:
    pelvis_m, rate_hz = stretch.xyz_m[:, sk.PELVIS, 1], stretch.rate_hz
    height_m = float(pelvis_m[frames].max() - at(pelvis_m, flight.takeoff))
    contact_s = (flight.takeoff - last_landing) / rate_hz
    lead_in_m = pelvis_m[int(max(flight.takeoff - _DIP_WITHIN_S * rate_hz, last_landing, 0)) : frames.start + 1]
    lowest = len(lead_in_m) - 1 - int(lead_in_m[::-1].argmin())
    flags = unseen(stretch.seen[frames][:, sk.ANKLES].max(1, keepdims=True))
    error_s = weights()["flight_time_s"] * stretch.uncertainty(frames)
    numbers = {
        "height_m": vertical_length(stretch, frames, "height_m", height_m),
        "flight_time_s": Estimate((flight.landing - flight.takeoff) / rate_hz, error_s, flags),
        "contact_time_s": Estimate(contact_s, error_s, flags) if contact_s < _LONGEST_CONTACT_S else UNKNOWN,
        "dip_m": vertical_length(stretch, frames, "dip_m", float(lead_in_m[: lowest + 1].max() - lead_in_m[lowest])),
    }
    dip = frames.start + 1 - len(lead_in_m) + lowest
    return Jump(stretch, flight, dip, frames.start + int(pelvis_m[frames].argmax()), numbers)


def jumps(found: list[Jump]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The result's `jumps`, and their card."""
    listed: list[dict[str, Any]] = []
    for jump in found:
        places = {
            "dip_s": jump.dip,
            "takeoff_s": jump.flight.takeoff,
            "peak_s": jump.peak,
            "landing_s": jump.flight.landing,
        }
        times = {name: round(jump.stretch.time_at_s(place), 4) for name, place in places.items()}
        listed.append(times | fields(dict(jump.numbers)))
    if not found:
        return [], []
    numbers: Numbers = {name: mean_of(jump.numbers[name] for jump in found) for name in found[0].numbers}
    if len(found) > 1:
        numbers = {"best_height_m": max((jump.numbers["height_m"] for jump in found), key=lambda e: e.value), **numbers}
    title, detail = ("Jumps", f"Means of {len(found)} jumps") if len(found) > 1 else ("Jump", "One jump")
    return listed, [card("jumps", title, len(found), detail, listed[0]["takeoff_s"], listed[-1]["landing_s"], numbers)]
