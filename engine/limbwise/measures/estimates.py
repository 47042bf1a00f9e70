"""A number with how far it may be off, and how such numbers are written into a result."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.measures.stretch import Stretch
from limbwise.missing import plain

SIDES = ("left", "right")
FLAGS = {
    "height_assumed": "No height was given, so one is assumed, and this scales with it.",
    "unseen_joints": "This rests on joints that were hidden or out of the picture for much of the time.",
    "camera_moving": "The camera moved and its path was not found, which may distort this.",
    "turning": "There were too few straight steps, so steps in turns are counted too.",
}
WEIGHTS_PATH = Path(__file__).with_name("weights.json")
Z90 = 1.645
_ADULT_HEIGHTS = 0.09  # Nine adults in ten are within this share of the assumed height.
_LEAST_SEEN = 0.5  # of the frames. From the side, the near leg hides the far one for about a third of them.
_DIGITS = 4


@dataclass(frozen=True)
class Estimate:
    value: float
    error90: float  # The truth is within this, nine times in ten. NaN where the method gives no bounds.
    flags: frozenset[str] = frozenset()

    def as_length(self, stretch: Stretch) -> "Estimate":
        """With the uncertainties that only lengths and speeds have."""
        flags = self.flags | stretch.warnings & {"height_assumed", "camera_moving"}
        by_height = _ADULT_HEIGHTS * self.value * ("height_assumed" in flags)
        return replace(self, error90=float(np.hypot(self.error90, by_height)), flags=flags)


Numbers = dict[str, Estimate | tuple[Estimate, Estimate]]
"""By name. A pair is left and right."""

UNKNOWN = Estimate(np.nan, np.nan)


@cache
def weights() -> dict[str, float]:
    """For each number, its error over the fit's own bound. `training/measure_errors.py` learns them."""
    return json.loads(WEIGHTS_PATH.read_text())


def weight_name(name: str) -> str:
    """Numbers that come of the same errors share a weight."""
    if name.endswith("_range_deg"):
        return "range"
    if name.endswith("_variability_pct"):
        return "variability"
    return {"flight_pct": "double_support_pct", "depth_m": "dip_m"}.get(name, name)


def vertical_length(stretch: Stretch, frames: slice, name: str, value_m: float) -> Estimate:
    """Of the hips over the feet."""
    error_m = weights()[weight_name(name)] * stretch.uncertainty(frames) * stretch.height_m
    flags = unseen(stretch.seen[frames][:, sk.ANKLES].max(1, keepdims=True))
    return Estimate(value_m, error_m, flags).as_length(stretch)


def mean_of(estimates: Iterable[Estimate]) -> Estimate:
    """The errors of one fit's cycles are mostly alike, so they do not shrink."""
    known = [each for each in estimates if np.isfinite(each.value)]
    if not known:
        return UNKNOWN
    value, error90 = np.mean([(each.value, each.error90) for each in known], 0).tolist()
    flags = {flag for flag in FLAGS if 2 * sum(flag in each.flags for each in known) >= len(known)}
    return Estimate(value, error90, frozenset(flags))


def unseen(seen: Array) -> frozenset[str]:
    """The flag that [frame, joint] earns, if any."""
    return frozenset({"unseen_joints"} if seen.size and seen.mean(0).min() < _LEAST_SEEN else ())


def joints_showing(angle: str) -> list[int]:
    """The joints whose being seen says most of whether an angle was. Of the midline's, one side will do."""
    side, joint = angle.split("_")[0], sk.without_side(angle).split("_")[0]
    far_ends = {"hip": "knee", "knee": "ankle", "ankle": "toe", "foot": "toe", "shoulder": "elbow"}
    return sk.markers(f"{side}_{far_ends.get(joint, 'wrist')}") if side in SIDES else []


def fields(numbers: Numbers) -> dict[str, Any]:
    """The values under their names, and `error90` and `flags` with the same names."""

    def written(part: str) -> dict[str, Any]:
        return {
            name: dict(zip(SIDES, (as_json(each)[part] for each in one), strict=True))
            if isinstance(one, tuple)
            else as_json(one)[part]
            for name, one in numbers.items()
        }

    return written("value") | {"error90": written("error90"), "flags": written("flags")}


def as_json(estimate: Estimate) -> Mapping[str, Any]:
    if not np.isfinite(estimate.value):
        return {"value": None, "error90": None, "flags": []}
    value, error90 = (plain(np.array(each), _DIGITS) for each in (estimate.value, estimate.error90))
    return {"value": value, "error90": error90, "flags": sorted(estimate.flags)}
