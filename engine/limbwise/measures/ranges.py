"""Range of motion: each angle's lowest and highest value."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import without_side
from limbwise.measures.cards import card
from limbwise.measures.estimates import SIDES, UNKNOWN, Estimate, Numbers, as_json, joints_showing, unseen, weights
from limbwise.measures.stretch import seen_joints
from limbwise.result import Result
from limbwise.shots import shot_starts_s, shots

_RAISED_DEG = (30, 150)  # Only between these elevations has an arm a plane, and so a rotation apart from it.


class Range(NamedTuple):
    low: Estimate
    high: Estimate
    width: Estimate


def ranges_in(
    rows: slice | Array, angles_deg: Mapping[str, Array], bounds_deg: Mapping[str, Array], seen: Array
) -> dict[str, Range]:
    """Of the angles that are known in any of the rows. `seen` is [row, joint]."""
    found, seen = {}, seen[rows]
    for name, whole in angles_deg.items():
        track = whole[rows]
        flags = unseen(seen[:, joints_showing(name)]) | unseen(np.isfinite(track)[:, None])
        if name.endswith(("shoulder_plane", "shoulder_rotation")):
            elevation_deg = angles_deg[f"{name.split('_')[0]}_shoulder_elevation"][rows]
            track = np.where((_RAISED_DEG[0] < elevation_deg) & (elevation_deg < _RAISED_DEG[1]), track, np.nan)
        if np.isfinite(track).any():
            ends = [np.nanargmin(track), np.nanargmax(track)]
            bounds = bounds_deg[name][rows][ends].tolist() if name in bounds_deg else [np.nan] * 2
            low, high = map(Estimate, track[ends].tolist(), bounds)
            width = Estimate(high.value - low.value, weights()["range"] * float(np.hypot(*bounds)), flags)
            found[name] = Range(low, high, width)
    return found


def side_by_side(widths: Mapping[str, Estimate]) -> Numbers:
    """Under names such as `knee_flexion_range_deg`."""
    numbers: Numbers = {}
    for name, width in widths.items():
        bare = without_side(name)
        left, right = (widths.get(f"{side}_{bare}", UNKNOWN) for side in SIDES)
        numbers[f"{bare}_range_deg"] = width if bare == name else (left, right)
    return numbers


def whole_ranges(result: Result) -> tuple[dict[str, list[float]], dict[str, Any]]:
    """The result's `range_deg`, and its card."""
    found, seen = np.isfinite(result.xyz_m[:, 0, 0]), seen_joints(result)
    ranges = ranges_in(found, result.angles_deg, result.angles90_deg, seen)
    if "pelvis_rotation" in ranges:  # Headings in different shots have nothing to do with each other.
        heading = {"pelvis_rotation": result.angles_deg["pelvis_rotation"]}
        parts = (
            ranges_in(shot, heading, result.angles90_deg, seen) for shot in shots(result.time_s, shot_starts_s(result))
        )
        ranges |= max(parts, key=lambda part: [each.width.value for each in part.values()])
    ends_deg = {name: [round(each.low.value, 2), round(each.high.value, 2)] for name, each in ranges.items()}
    numbers = side_by_side({name: each.width for name, each in ranges.items()})
    shown = card("range", "Range of motion", None, "Over the whole video", result.time_s[0], result.time_s[-1], numbers)
    for row in shown["rows"]:
        row["label"], angle = row["label"].removesuffix(" range"), row["name"].removesuffix("_range_deg")
        for value in row["values"]:
            own = ranges.get(f"{value['side']}_{angle}" if value["side"] else angle, Range(UNKNOWN, UNKNOWN, UNKNOWN))
            for end, written in (("low", as_json(own.low)), ("high", as_json(own.high))):
                value[end], value[f"{end}90"] = written["value"], written["error90"]
    return ends_deg, shown
