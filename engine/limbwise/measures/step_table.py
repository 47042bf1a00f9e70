"""Each step of a stretch: its times and lengths, and whether it belongs in a mean."""

from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.filters import running_median, windows
from limbwise.geometry.rotations import unit
from limbwise.measures.signals import at, runs, smoothed
from limbwise.measures.steps import Bout, Legs
from limbwise.measures.stretch import UP, Stretch
from limbwise.missing import filled

_TURN_SIGMA_S, _TURNING_RAD_S, _LEAST_TURN_RAD = 0.3, np.radians(20), np.radians(40)
_TURN_TAILS = 0.1  # of its angle at each end, which is mostly the smoothing's
_SETTLED_S = 0.07  # after its strike, a foot has stopped rolling down
_BELT_SHARE = 0.5  # of the speed, past which the ground moves and not the person
_SLOWEST_RUNNING_S, _FALSE_FLIGHT_S = 0.48, 0.06  # a step; a flight in a walk
_ODD_RATIO = 1.4  # A step this much longer or shorter in time than that foot's others is a stop, a hop or a miss.


@dataclass(frozen=True)
class Step:
    """One foot's swing and landing. What a bout's or a stretch's end cuts off is NaN."""

    stretch: Stretch
    side: int
    off: float  # places between frames
    strike: float
    last_strike: float  # this foot's
    frames: slice  # from the other foot's swing to this one's end
    time_s: float  # from the other foot's strike
    off_time_s: float  # from the other foot's lift-off to this one's
    swing_s: float
    overlap_s: float  # from the other foot's strike to this one's lift-off: double support, or minus the flight
    length_m: float
    width_m: float
    travel_m: float  # of the hips over the ground, in `time_s`
    in_depth: float  # from 0 across a lone camera's line of sight to 1 along it
    running: bool
    on_belt: bool
    turning: bool
    steady: bool  # not a start, a stop or an odd one


def turns(legs: Legs) -> Array:
    """[turn, 2]: first and last frames."""
    heading_rad = np.unwrap(np.arctan2(legs.forward[:, 0], legs.forward[:, 2]))
    rate_rad_s = np.gradient(smoothed(heading_rad, _TURN_SIGMA_S, legs.rate_hz)) * legs.rate_hz
    spans = []
    for first, end in (*runs(rate_rad_s > _TURNING_RAD_S), *runs(rate_rad_s < -_TURNING_RAD_S)):
        turned_rad = np.abs(rate_rad_s[first:end]).cumsum() / legs.rate_hz
        if turned_rad[-1] > _LEAST_TURN_RAD:
            spans.append(first + np.searchsorted(turned_rad / turned_rad[-1], (_TURN_TAILS, 1 - _TURN_TAILS)))
    return np.array(sorted(spans, key=min), int).reshape(-1, 2)


def steps_of(stretch: Stretch, legs: Legs, bout: Bout, turn_spans: Array) -> list[Step]:
    count, rate_hz, final = len(bout.sides), stretch.rate_hz, len(stretch.time_s) - 1
    usual = np.median(np.diff(bout.middles))
    middles = np.array([bout.middles[0] - usual, *bout.middles, bout.middles[-1] + usual]).clip(0, final).astype(int)
    before, last = (np.append([np.nan] * back, bout.strikes[:-back]) for back in (1, 2))
    time_s, overlap_s = (bout.strikes - before) / rate_hz, (bout.offs - before) / rate_hz
    off_time_s, swing_s = np.diff(bout.offs, prepend=np.nan) / rate_hz, (bout.strikes - bout.offs) / rate_hz

    # On a treadmill, places are those on the belt.
    frames = np.arange(middles[0], middles[-1] + 1)
    ground_m = (
        np.column_stack([np.interp(frames, bout.middles, each) for each in bout.ground_m_s.T]).cumsum(0) / rate_hz
    )
    hips_m = legs.pelvis_m[frames]
    on_belt = np.linalg.norm(ground_m[-1]) > _BELT_SHARE * _path_m((hips_m - ground_m)[middles - frames[0]])
    hips_m = hips_m - on_belt * ground_m
    ankles_m = stretch.joints_m("ankle")[frames] - on_belt * ground_m[:, None]
    # It follows the floor's slope, which may be the fit's error.
    ahead = unit(hips_m[middles[2:] - frames[0]] - hips_m[middles[:-2] - frames[0]])
    places_m = _places_m(ankles_m, bout, middles - frames[0], frames[0], rate_hz)
    moves_m = np.diff(places_m, axis=0)
    length_m = (moves_m * ahead).sum(1)
    width_m = (moves_m * unit(np.cross(UP, ahead))).sum(1) * (1 - 2 * bout.sides)
    travel_m = ((at(hips_m, bout.strikes - frames[0]) - at(hips_m, before - frames[0])) * ahead).sum(1)

    running = _running(time_s, overlap_s)
    turning = np.any((turn_spans[:, :1] <= bout.middles) & (bout.middles <= turn_spans[:, 1:]), 0)
    in_depth = (ahead * stretch.view_directions[bout.middles.clip(0, final)]).sum(1) ** 2
    # A walker who seems to fly has had left and right mistaken, which spoils the steps on both sides too.
    steady = ~_odd(time_s) & ~windows(~running & (overlap_s < -_FALSE_FLIGHT_S), 3).any(-1)
    steady[0] &= bout.middles[0] < 1.5 * usual
    steady[-1] &= final - bout.middles[-1] < 1.5 * usual
    return [
        Step(
            stretch, int(bout.sides[n]), bout.offs[n], bout.strikes[n], last[n],
            slice(middles[n], middles[n + 2] + 1), time_s[n], off_time_s[n], swing_s[n], overlap_s[n],
            length_m[n], width_m[n], travel_m[n], in_depth[n], running[n], bool(on_belt), turning[n], steady[n],
        )
        for n in range(count)
    ]  # fmt: skip


def _places_m(ankles_m: Array, bout: Bout, middles: Array, origin: int, rate_hz: float) -> Array:
    """[swing + 1, 3]: where the foot stands that the first swing passes, and where each one lands."""
    strikes = np.append(middles[1] - _SETTLED_S * rate_hz, bout.strikes - origin)
    strikes[0] = strikes[0] if middles[1] else np.nan
    places_m = np.full((len(strikes), 3), np.nan)
    for number, side in enumerate([1 - bout.sides[0], *bout.sides]):
        if np.isfinite(strikes[number]) and strikes[number] <= middles[number + 1]:
            first = min(round(strikes[number] + _SETTLED_S * rate_hz), middles[number + 1])
            places_m[number] = np.median(ankles_m[max(first, 0) : middles[number + 1] + 1, side], 0)
    return places_m


def _running(time_s: Array, overlap_s: Array) -> Array:
    """[step]: it and most of its neighbours are quick, and have more flight than double support over a stride."""

    def usual(values: Array) -> Array:
        known = np.isfinite(values)
        whole = filled(values[known], known) if known.any() else np.ones(len(values))
        return running_median((whole + np.append(whole[1], whole[:-1])) / 2, 5)

    return (usual(overlap_s) < 0) & (usual(time_s) < _SLOWEST_RUNNING_S)


def _path_m(points_m: Array) -> float:
    return float(np.linalg.norm(np.diff(points_m, axis=0), axis=1).sum())


def _odd(time_s: Array) -> Array:
    odd = np.zeros(len(time_s), bool)
    for side in (0, 1):
        own = np.flatnonzero(np.isfinite(time_s) & (np.arange(len(time_s)) % 2 == side))
        if len(own):
            ratios = time_s[own] / running_median(time_s[own], 5)
            odd[own] = (ratios > _ODD_RATIO) | (ratios < 1 / _ODD_RATIO)
    return odd
