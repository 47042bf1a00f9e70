"""Spells in the air: the body falls freely, and both feet have left what they stood on."""

from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.geometry.rotations import unit
from limbwise.measures.signals import falls_to, runs, smoothed
from limbwise.measures.stretch import Stretch

GRAVITY_M_S2 = 9.81
CLEAR_M = 0.02  # A sole this far up has left the ground.
_LEAST_CLEARANCE = 0.03  # in body heights; a fit's planted feet wander by half this
_FALLING, _LEAST_FALL_S = 0.4, 0.12  # the share of gravity that smoothing leaves of a short flight, and for how long
_TOES = 0.035  # from the ball of the foot to their tips, in heights. They leave the ground last.
_POINTED = 0.044  # the ankle's rise on tiptoe, in heights, with which rendered jumps have no bias
_SIGMA_S = 0.035
_GROUND_WITHIN_S = 0.3  # of a free fall's ends
# Shares of the body's mass, with each segment's split between its ends.
_MASSES = {"pelvis": 0.2, "neck": 0.17, "head": 0.07, "shoulder": 0.035, "elbow": 0.02, "wrist": 0.015, "hip": 0.09,
           "knee": 0.08, "ankle": 0.04}  # fmt: skip


class Flight(NamedTuple):
    """Places between frames."""

    takeoff: float
    landing: float


def _soles_m(stretch: Stretch) -> Array:
    """[frame, side]: the height of each foot's lowest point, up to a constant."""
    heels_m, balls_m = stretch.joints_m("heel"), stretch.joints_m("toe")
    return np.minimum(heels_m, balls_m + _TOES * stretch.height_m * unit(balls_m - heels_m))[..., 1]


def find_flights(stretch: Stretch) -> list[Flight]:
    """The ground is where the feet were just before and just after, so a box or a wrong floor does no harm."""
    rate_hz, final = stretch.rate_hz, len(stretch.time_s) - 1
    centre_m = sum(share * stretch.xyz_m[:, sk.markers(name), 1].sum(1) for name, share in _MASSES.items())
    falling = np.diff(smoothed(np.asarray(centre_m), _SIGMA_S, rate_hz), 2) * rate_hz**2 < -_FALLING * GRAVITY_M_S2
    sole_m, reach = _soles_m(stretch).min(1), round(_GROUND_WITHIN_S * rate_hz)
    ankle_m = stretch.joints_m("ankle")[..., 1].min(1)
    flights: list[Flight] = []
    for first, last in _joined(np.add(runs(falling), (1, 0)), _LEAST_FALL_S * rate_hz / 2):
        if last - first + 1 < _LEAST_FALL_S * rate_hz:
            continue
        start, stop, top = max(first - reach, 0), min(last + reach, final), first + sole_m[first : last + 1].argmax()
        before_m, after_m = (_ground_m(part_m) for part_m in (sole_m[start : first + 1], sole_m[last : stop + 1]))
        least_m = _LEAST_CLEARANCE * stretch.height_m
        if sole_m[top] - after_m < least_m / 2 or sole_m[top] - min(before_m, after_m) < least_m:
            continue
        takeoff, landing = (
            _touch(stretch, sole_m, ankle_m, top, ground)
            for ground in (range(start, first + 1)[::-1], range(last, stop + 1))
        )
        # A flight that the stretch's end cuts short would take some moment in the air for the ground.
        whole = first > reach / 3 and final - last > reach / 3
        if whole and landing - takeoff >= _LEAST_FALL_S * rate_hz and not (flights and takeoff < flights[-1].landing):
            flights.append(Flight(takeoff, landing))
    return flights


def _ground_m(heights_m: Array) -> float:
    return float(np.percentile(heights_m, 25))


def _touch(stretch: Stretch, sole_m: Array, ankle_m: Array, top: int, ground: range) -> float:
    """Where the sole is `CLEAR_M` over the ground, on the way from the top through the frames of `ground`.

    A fit knows a foot's pitch poorly, and people point their feet much alike. So this is midway between the moment by
    the fitted sole and that by the ankle of a foot that is pointed as usual. A drop from a height begins at its top.
    """
    by_sole = falls_to(sole_m, _ground_m(sole_m[ground]) + CLEAR_M, top, ground[-1])
    standing_m = _ground_m(ankle_m[ground])
    raised_m = min(CLEAR_M + _POINTED * stretch.height_m, 0.7 * (ankle_m[top] - standing_m))
    return (by_sole + falls_to(ankle_m, standing_m + max(raised_m, CLEAR_M), top, ground[-1])) / 2


def _joined(spans: Array, gap: float) -> Array:
    """[span, 2], with those that noise has parted made one."""
    apart = np.flatnonzero(spans[1:, 0] - spans[:-1, 1] > gap)
    return np.column_stack([spans[[0, *apart + 1], 0], spans[[*apart, -1], 1]]) if len(spans) else spans
