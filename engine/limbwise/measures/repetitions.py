"""The numbers of repetitions: tempo and range for any exercise, and more for those that lower the body on the legs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from limbwise.body import skeleton as sk
from limbwise.geometry.rotations import unit
from limbwise.measures.cards import card
from limbwise.measures.cycles import Cycle
from limbwise.measures.estimates import (
    SIDES,
    UNKNOWN,
    Estimate,
    Numbers,
    fields,
    joints_showing,
    mean_of,
    unseen,
    vertical_length,
)
from limbwise.measures.flights import Flight
from limbwise.measures.ranges import ranges_in, side_by_side
from limbwise.measures.stretch import UP, Stretch

# Those that say what an exercise moves. The others repeat them, or are too uncertain.
_ANGLES = (
    "hip_flexion", "hip_adduction", "knee_flexion", "ankle_dorsiflexion", "shoulder_elevation", "shoulder_rotation",
    "elbow_flexion", "trunk_flexion", "trunk_lateral_bending", "trunk_rotation", "neck_flexion", "neck_bending",
    "neck_rotation",
)  # fmt: skip
_MOVES_DEG, _MOVES_SHARE = 12, 0.25  # An angle moves if its range is over both: the second is of the widest.
_ONE_SIDED = 0.55  # the ratio of the sides' ranges under which a repetition is one side's
_LEAST_DEPTH, _LEAST_KNEE_DEG = 0.05, 25  # in body heights
_UPRIGHT, _FEET_APART = 0.4, 0.15  # in heights: the hips over the feet at the top; a move of a foot, or a split stance
_ON_FLOOR = 0.3  # the neck's height in a plank, in body heights
_STEP = 0.1  # in heights
_SEATED = 0.1  # in heights; a squatting trunk stays within half this of the ankles
_TIMING_SHARE = 0.1  # of a way out or back, whose slow ends are hard to place
_TITLES = {"squat": "Squats", "rise": "Rises from a seat", "other": "Repetitions"}


@dataclass(frozen=True)
class ExerciseSet:
    stretch: Stretch
    cycles: list[Cycle]


def exercise_only(stretch: Stretch, cycles: list[Cycle], flights: list[Flight]) -> list[Cycle]:
    """Without jumps, and without steps that were too unsteady for gait.

    A cycle with a flight is a jump, unless it goes down to the floor as a burpee does, or is a jumping jack.
    """
    takeoffs, landings = np.reshape(flights, (-1, 2)).T

    def is_jump(cycle: Cycle) -> bool:
        frames = _frames(cycle)
        xyz = stretch.xyz_m[frames] / stretch.height_m
        across = unit(xyz[:, sk.LEFT_HIP] - xyz[:, sk.RIGHT_HIP])
        spread = ((xyz[:, sk.LEFT_ANKLE] - xyz[:, sk.RIGHT_ANKLE]) * across).sum(1)
        flies = ((frames.start < landings) & (takeoffs < frames.stop)).any()
        return bool(flies and xyz[:, sk.NECK, 1].min() > _ON_FLOOR and np.ptp(spread) < _FEET_APART)

    def is_stride(cycle: Cycle) -> bool:
        """Each foot is ahead of the other in turn, and both stay near the floor under level hips."""
        xyz = stretch.xyz_m[_frames(cycle)] / stretch.height_m
        forward = unit(np.cross(xyz[:, sk.LEFT_HIP] - xyz[:, sk.RIGHT_HIP], UP))
        ahead = ((xyz[:, sk.ANKLES] - xyz[:, [sk.PELVIS]]) * forward[:, None]).sum(-1)
        lead, under = ahead[:, 0] - ahead[:, 1], xyz[:, [sk.PELVIS], 1] - xyz[:, sk.ANKLES, 1]
        return bool(min(lead.max(), -lead.min(), *np.ptp(ahead, axis=0)) > _STEP and under.min() > _UPRIGHT - _STEP)

    kept = [cycle for cycle in cycles if not (is_jump(cycle) or is_stride(cycle))]
    return kept if 2 * len(kept) > len(cycles) else []


def repetitions(sets: list[ExerciseSet]) -> tuple[list[dict[str, Any]], list[dict[str, Any]], list[dict[str, Any]]]:
    """The result's `repetitions` and `sets`, and a card for each set."""
    listed: list[dict[str, Any]] = []
    summaries, cards = [], []
    for number, each in enumerate(sets):
        stretch, cycles = each.stretch, each.cycles
        widths = _moving_ranges(stretch, cycles)
        kinds = [_kind(stretch, cycle) for cycle in cycles]
        kind = max(kinds, key=kinds.count)
        sides = [_side(own) for own in widths]
        sides = (
            sides if 2 * sum(map(bool, sides)) > len(sides) and kind not in ("squat", "rise") else [None] * len(sides)
        )
        numbers = [
            _tempo(stretch, cycle, own) | (_depth(stretch, cycle) if kind else {}) | side_by_side(own)
            for cycle, own in zip(cycles, widths, strict=True)
        ]
        for cycle, side, own in zip(cycles, sides, numbers, strict=True):
            places = {"start_s": cycle.start, "peak_s": (cycle.arrival + cycle.departure) / 2, "end_s": cycle.end}
            times = {name: round(stretch.time_at_s(place), 3) for name, place in places.items()}
            listed.append(times | {"set": number, "side": side} | fields(own))
        means = _means(numbers, sides)
        if kind in ("squat", "rise") and len(cycles) >= 5:
            five_s = (cycles[4].end - cycles[0].start) / stretch.rate_hz
            means = {"five_s": replace(_tempo(stretch, cycles[0], widths[0])["duration_s"], value=five_s), **means}
        start_s, end_s = listed[-len(cycles)]["start_s"], listed[-1]["end_s"]
        about = {"kind": kind or "other", "count": len(cycles), "start_s": start_s, "end_s": end_s}
        summaries.append(about | fields(means))
        by_side = ", ".join(f"{sides.count(side)} {side}" for side in SIDES if side in sides)
        detail = f"{len(cycles)} repetitions" + f" ({by_side})" * bool(by_side)
        cards.append(card("repetitions", _TITLES[kind or "other"], len(cycles), detail, start_s, end_s, means))
    return sorted(listed, key=lambda each: each["start_s"]), summaries, cards


def _frames(cycle: Cycle) -> slice:
    """With the slow ends, which lie outside the cycle."""
    margin = _TIMING_SHARE * (cycle.end - cycle.start)
    return slice(max(round(cycle.start - margin), 0), round(cycle.end + margin) + 1)


def _moving_ranges(stretch: Stretch, cycles: list[Cycle]) -> list[dict[str, Estimate]]:
    """For each repetition, the ranges of the angles that move in the set, on both sides."""
    angles = {name: track for name, track in stretch.angles_deg.items() if sk.without_side(name) in _ANGLES}
    ranges = [ranges_in(_frames(cycle), angles, stretch.angles90_deg, stretch.seen) for cycle in cycles]
    usual_deg = {
        bare: np.median(
            [
                max((r.width.value for name, r in own.items() if sk.without_side(name) == bare), default=0)
                for own in ranges
            ]
        )
        for bare in _ANGLES
    }
    least_deg = max(_MOVES_DEG, _MOVES_SHARE * max(usual_deg.values()))
    return [
        {name: each.width for name, each in own.items() if usual_deg[sk.without_side(name)] > least_deg}
        for own in ranges
    ]


def _side(widths: dict[str, Estimate]) -> str | None:
    left, right = (sum(each.value for name, each in widths.items() if name.startswith(side)) for side in SIDES)
    return "left" if right < _ONE_SIDED * left else "right" if left < _ONE_SIDED * right else None


def _tempo(stretch: Stretch, cycle: Cycle, widths: dict[str, Estimate]) -> dict[str, Estimate]:
    """It rests on the angle that moves most."""
    flags = max(widths.values(), key=lambda width: width.value, default=UNKNOWN).flags
    out_s, hold_s, back_s = (np.diff(cycle) / stretch.rate_hz).tolist()
    out90_s, back90_s = np.hypot(_TIMING_SHARE * np.array([out_s, back_s]), 1 / stretch.rate_hz).tolist()
    return {
        "duration_s": Estimate(out_s + hold_s + back_s, float(np.hypot(out90_s, back90_s)), flags),
        "out_s": Estimate(out_s, out90_s, flags),
        "hold_s": Estimate(hold_s, float(np.hypot(out90_s, back90_s)), flags),
        "back_s": Estimate(back_s, back90_s, flags),
    }


def _kind(stretch: Stretch, cycle: Cycle) -> str | None:
    """None unless the legs lower and raise the body. A lunge, or a squat on one leg, is "other"."""
    frames, height_m = _frames(cycle), stretch.height_m
    feet_m, pelvis_m = stretch.joints_m("ankle")[frames], stretch.xyz_m[frames, sk.PELVIS]
    hips_m = pelvis_m[:, 1] - feet_m[..., 1].min(1)
    knees_deg = np.array([stretch.angles_deg[f"{side}_knee_flexion"][frames] for side in SIDES])
    bends_deg = knees_deg[:, hips_m.argmin()] - knees_deg[:, hips_m.argmax()]
    if not (hips_m.max() > _UPRIGHT * height_m and np.ptp(hips_m) > _LEAST_DEPTH * height_m):
        return None
    if not (bends_deg > _LEAST_KNEE_DEG).any():
        return None
    lowest = frames.start + hips_m.argmin()
    across = stretch.xyz_m[lowest, sk.LEFT_HIP] - stretch.xyz_m[lowest, sk.RIGHT_HIP]
    apart_m = stretch.xyz_m[lowest, sk.LEFT_ANKLE] - stretch.xyz_m[lowest, sk.RIGHT_ANKLE]
    split_m = np.linalg.norm(np.cross(apart_m, across)) / np.linalg.norm(across)
    moved_m = np.ptp(np.linalg.norm(feet_m[:, 0] - feet_m[:, 1], axis=1))
    if max(split_m, moved_m) > _FEET_APART * height_m or bends_deg.min() < _ONE_SIDED * bends_deg.max():
        return "other"
    # Only a seat can hold up a trunk that is well behind the feet.
    trunk_m = stretch.xyz_m[frames][:, [sk.PELVIS, sk.NECK]].mean(1) - feet_m.mean(1)
    behind_m = (trunk_m @ unit(np.cross(UP, across)))[hips_m < hips_m.min() + _LEAST_DEPTH * height_m / 2].max()
    starts_low = hips_m[0] < hips_m[round((cycle.arrival + cycle.departure) / 2) - frames.start]
    return "rise" if starts_low or behind_m > _SEATED * height_m else "squat"


def _depth(stretch: Stretch, cycle: Cycle) -> Numbers:
    frames = _frames(cycle)
    hips_m = stretch.xyz_m[frames, sk.PELVIS, 1] - stretch.joints_m("ankle")[frames, :, 1].min(1)
    lowest, depth_m = frames.start + int(hips_m.argmin()), float(np.ptp(hips_m))

    def angle(name: str, frame: int | None = None) -> Estimate:
        """In that frame, or else where it is largest."""
        track = stretch.angles_deg.get(name, np.full(len(stretch.time_s), np.nan))
        frame = frames.start + int(np.nan_to_num(track[frames], nan=-np.inf).argmax()) if frame is None else frame
        if np.isnan(track[frame]):
            return UNKNOWN
        return Estimate(
            track[frame], stretch.angles90_deg[name][frame], unseen(stretch.seen[frames][:, joints_showing(name)])
        )

    return {
        "depth_m": vertical_length(stretch, frames, "depth_m", depth_m),
        "trunk_lean_deg": angle("trunk_flexion"),
        "peak_knee_flexion_deg": (angle("left_knee_flexion"), angle("right_knee_flexion")),
        "knee_valgus_deg": (angle("left_knee_valgus", lowest), angle("right_knee_valgus", lowest)),
    }


def _means(numbers: list[Numbers], sides: list[str | None]) -> Numbers:
    """Where the sides take turns, each side's mean is over its own repetitions."""
    means: Numbers = {}
    for name in dict.fromkeys(name for own in numbers for name in own):
        found = [(own[name], side) for own, side in zip(numbers, sides, strict=True) if name in own]
        if isinstance(found[0][0], tuple):
            left, right = (
                mean_of(
                    pair[place] for pair, side in found if isinstance(pair, tuple) and (side == own or own not in sides)
                )
                for place, own in enumerate(SIDES)
            )
            means[name] = left, right
        else:
            means[name] = mean_of(one for one, _ in found if isinstance(one, Estimate))
    return means
