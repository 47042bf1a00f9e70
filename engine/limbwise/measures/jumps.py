"""The numbers of jumps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from limbwise.body import skeleton as sk
from limbwise.measures.cards import card
from limbwise.measures.estimates import UNKNOWN, Estimate, Numbers, fields, mean_of, unseen
from limbwise.measures.flights import CLEAR_M, GRAVITY_M_S2, Flight
from limbwise.measures.signals import at
from limbwise.measures.steps import Bout
from limbwise.measures.stretch import Stretch

_LEAST_HEIGHT = 0.015  # in body heights
_LEAP_RATIO = 1.8  # A flight this much longer than the others of a run is a jump within it.
_RUNNING_FLIGHT_S = 0.2
_LONGEST_CONTACT_S = 1.0  # After more time on the ground, a jump is no rebound.
_DIP_WITHIN_S = 1.5
_VERTICAL_SHARE = 0.5  # of `radius90_m`, most of which lies in depth
_SCALE_ERROR = 0.03  # of a fit whose height is given


@dataclass(frozen=True)
class Jump:
    stretch: Stretch
    flight: Flight
    dip: int  # the frames in which the pelvis is lowest before it, and highest
    peak: int
    numbers: dict[str, Estimate]


def jumps_of(stretch: Stretch, flights: list[Flight], bouts: list[Bout]) -> list[Jump]:
    found = []
    for number, flight in enumerate(flights):
        frames = slice(int(flight.takeoff), int(flight.landing) + 2)
        thighs_seen = np.isfinite([stretch.angles_deg[f"{side}_hip_flexion"][frames] for side in ("left", "right")])
        if thighs_seen.mean() > 0.5 and not _is_stride(stretch, flight, flights, bouts):
            jump = _jump(stretch, flight, frames, flights[number - 1].landing if number else -np.inf)
            if jump.numbers["height_m"].value > _LEAST_HEIGHT * stretch.height_m:
                found.append(jump)
    return found


def _is_stride(stretch: Stretch, flight: Flight, flights: list[Flight], bouts: list[Bout]) -> bool:
    """Runners leave the ground at every step, from one foot to the other, and so do the first steps of a run."""
    feet_m = stretch.joints_m("toe")[..., 1]
    leaving, landing = (at(feet_m[:, 0] - feet_m[:, 1], place) / stretch.height_m for place in flight)
    longest = _RUNNING_FLIGHT_S * stretch.rate_hz
    for bout in bouts:
        if bout.first < flight.landing and flight.takeoff < bout.last:
            lengths = [each.landing - each.takeoff for each in flights if bout.first < each.landing < bout.last]
            longest = max(longest, np.median(lengths)) if len(lengths) > 2 else longest
    changes_foot = leaving * landing < 0 and min(abs(leaving), abs(landing)) > 0.02
    return bool(changes_foot and flight.landing - flight.takeoff < _LEAP_RATIO * longest)


def _jump(stretch: Stretch, flight: Flight, frames: slice, last_landing: float) -> Jump:
    pelvis_m, rate_hz = stretch.xyz_m[:, sk.PELVIS, 1], stretch.rate_hz
    height_m = float(pelvis_m[frames].max() - at(pelvis_m, flight.takeoff))
    flags = unseen(stretch.seen[frames][:, sk.ANKLES].max(1, keepdims=True))
    foot_m = _VERTICAL_SHARE * float(stretch.radius90_m[frames][:, sk.TOES].mean())
    # A foot that is placed too high leaves early, by its error over the speed at takeoff.
    moment_s = float(np.hypot(foot_m / np.sqrt(2 * GRAVITY_M_S2 * max(height_m, foot_m, CLEAR_M)), 0.3 / rate_hz))
    contact_s = (flight.takeoff - last_landing) / rate_hz
    lead_in_m = pelvis_m[int(max(flight.takeoff - _DIP_WITHIN_S * rate_hz, last_landing, 0)) : frames.start + 1]
    lowest = len(lead_in_m) - 1 - int(lead_in_m[::-1].argmin())
    dip_m = float(lead_in_m[: lowest + 1].max() - lead_in_m[lowest])

    def length(value_m: float) -> Estimate:
        return Estimate(value_m, float(np.hypot(foot_m, _SCALE_ERROR * value_m)), flags).as_length(stretch)

    numbers = {
        "height_m": length(height_m),
        "flight_time_s": Estimate((flight.landing - flight.takeoff) / rate_hz, 2 * moment_s, flags),
        "contact_time_s": Estimate(contact_s, 2 * moment_s, flags) if contact_s < _LONGEST_CONTACT_S else UNKNOWN,
        "dip_m": length(dip_m),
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
