"""The numbers of walking and running: means over the straight, steady steps."""

from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.measures.cards import card
from limbwise.measures.estimates import SIDES, UNKNOWN, Z90, Estimate, Numbers, fields, unseen, weight_name, weights
from limbwise.measures.gait_cycles import cycles_deg
from limbwise.measures.step_table import Step
from limbwise.missing import known_mean

_FEWEST_STEPS = 2  # for a mean, below which turns, starts and stops are let in
_FEWEST_FOR_VARIABILITY, _FEWEST_OF_SECOND_KIND = 6, 4
_EVENT_ERROR_S = 0.025  # of the rule itself, which the rendered walks cannot show: they are timed by the same rule
_IN_DEPTH = 1.5  # Walks along a lone camera's line of sight have this many times more error than those across it.
_LENGTHS = ("speed_m_s", "step_length_m", "stride_length_m", "step_width_m")


def gait(steps: list[Step], turns_s: list[tuple[float, float]]) -> tuple[dict[str, Any] | None, list[dict[str, Any]]]:
    """The result's `gait`, and its cards."""
    steps = [step for step in steps if step.stretch.thighs_seen(step.frames)]
    kinds = sorted(([step for step in steps if step.running == running] for running in (False, True)), key=len)
    timed = [[step for step in kind if step.time_s > 0] for kind in kinds]
    if not timed[1]:
        return None, []
    main, main_card = _summary(kinds[1])
    other, other_card = _summary(kinds[0]) if len(timed[0]) >= _FEWEST_OF_SECOND_KIND else (None, None)
    events: list[dict[str, Any]] = [
        {"side": SIDES[step.side], "kind": kind, "time_s": round(step.stretch.time_at_s(place), 4)}
        for step in steps
        for kind, place in (("foot_off", step.off), ("foot_strike", step.strike))
        if np.isfinite(place)
    ]
    about = {
        "events": sorted(events, key=lambda event: event["time_s"]),
        "turns": [{"start_s": round(start_s, 3), "end_s": round(end_s, 3)} for start_s, end_s in turns_s],
    }
    return main | about | {"other": other}, [each for each in (main_card, other_card) if each]


def _summary(steps: list[Step]) -> tuple[dict[str, Any], dict[str, Any]]:
    straight = [step for step in steps if not step.turning]
    choices = ([step for step in straight if step.steady], straight, steps)
    used = next((each for each in choices if sum(step.time_s > 0 for step in each) >= _FEWEST_STEPS), steps)
    kind, on_belt = "running" if used[0].running else "walking", bool(2 * sum(s.on_belt for s in used) > len(used))
    numbers, count = _numbers(used), int(sum(np.isfinite(step.strike) for step in used))
    summary = {"kind": kind, "treadmill": on_belt, "steps": count, **fields(numbers), "cycles_deg": cycles_deg(used)}
    # With the camera's path lost, the floor passes by as a belt would.
    lost = "camera_moving" in used[0].stretch.warnings
    detail = f"{count} steps" + ("" if lost else ", on a treadmill" if on_belt else ", overground")
    detail += ", turns left out" * (len(straight) < len(steps) and used is not steps)
    start_s = steps[0].stretch.time_at_s(np.fmin(steps[0].off, steps[0].strike))
    end_s = steps[-1].stretch.time_at_s(np.fmax(steps[-1].off, steps[-1].strike))
    return summary, card("gait", kind.title(), count, detail, start_s, end_s, numbers)


class _Means:
    """Of one quantity: for each side, and over both, so that an odd step more of a limp's long side adds no bias."""

    def __init__(self, values: list[float], sides: Array) -> None:
        own = [np.array(values)[(sides == side) & np.isfinite(values)] for side in (0, 1)]
        self.sided = np.array([known_mean(each) for each in own])
        self.both = float(known_mean(self.sided))
        self.counts = np.array([len(each) for each in own])
        squares = sum(((each - mean) ** 2).sum() for each, mean in zip(own, self.sided, strict=True))
        self.sd = float(np.sqrt(squares / max((self.counts - 1).clip(0).sum(), 1)))  # within a side
        self.sided_sampling90 = Z90 * self.sd / np.sqrt(self.counts.clip(1))
        self.sampling90 = Z90 * self.sd / np.sqrt(max(self.counts.sum(), 1))

    def asymmetry(self) -> tuple[float, float]:
        """Left less right, in percent of their mean, and its sampling90."""
        return 100 * (self.sided[0] - self.sided[1]) / self.both, 100 * np.hypot(*self.sided_sampling90) / abs(
            self.both
        )

    def variability(self) -> tuple[float, float]:
        """The coefficient of variation in percent, and its sampling90."""
        if self.counts.sum() < _FEWEST_FOR_VARIABILITY:
            return np.nan, np.nan
        variation = 100 * self.sd / abs(self.both)
        return variation, Z90 * variation / np.sqrt(2 * (self.counts.sum() - 2))


def _values(steps: list[Step]) -> dict[str, tuple[Any, Any]]:
    """Each number, or its two sides, with the part of its error that the steps' own scatter shows."""
    sides = np.array([step.side for step in steps])
    time, off_time, swing, overlap, length, width, travel = (
        _Means([getattr(step, name) for step in steps], sides)
        for name in ("time_s", "off_time_s", "swing_s", "overlap_s", "length_m", "width_m", "travel_m")
    )
    speed = _Means([step.travel_m / step.time_s for step in steps], sides)
    # A mean of intervals rests on its first and last event alone, so lift-offs count beside the strikes.
    stride_s = 2 * float(known_mean(np.array([time.both, off_time.both])))
    shared = "flight" if steps[0].running else "double_support"
    return {
        "speed_m_s": (travel.both / time.both, speed.sampling90),
        "cadence_steps_min": (120 / stride_s, 60 * time.sampling90 / time.both**2),
        "step_length_m": (length.sided, length.sided_sampling90),
        "step_time_s": (time.sided, time.sided_sampling90),
        "stance_time_s": (stride_s - swing.sided, swing.sided_sampling90),
        "swing_time_s": (swing.sided, swing.sided_sampling90),
        "stance_pct": (100 - 100 * swing.sided / stride_s, 100 * swing.sided_sampling90 / stride_s),
        "swing_pct": (100 * swing.sided / stride_s, 100 * swing.sided_sampling90 / stride_s),
        "stride_length_m": (2 * length.both, 2 * length.sampling90),
        "stride_time_s": (stride_s, 2 * time.sampling90),
        "step_width_m": (width.both, width.sampling90),
        f"{shared}_pct": (100 * abs(overlap.both) / time.both, 100 * overlap.sampling90 / time.both),
        "step_length_asymmetry_pct": length.asymmetry(),
        "step_time_asymmetry_pct": time.asymmetry(),
        "swing_time_asymmetry_pct": swing.asymmetry(),
        "step_length_variability_pct": length.variability(),
        "step_time_variability_pct": time.variability(),
    }


def _numbers(steps: list[Step]) -> Numbers:
    values, stretch = _values(steps), steps[0].stretch
    flags = unseen(np.vstack([step.stretch.seen[step.frames][:, sk.ANKLES] for step in steps]))
    flags |= {"turning"} if any(step.turning for step in steps) else set()
    uncertainty = np.mean([step.stretch.uncertainty(step.frames) for step in steps])
    depth_factor = 1 + _IN_DEPTH * np.mean([step.in_depth for step in steps])
    step_s = values["stride_time_s"][0] / 2
    by_rule = dict.fromkeys(("stance_time_s", "swing_time_s"), _EVENT_ERROR_S)
    by_rule |= dict.fromkeys(("stance_pct", "swing_pct"), 50 * _EVENT_ERROR_S / step_s)
    by_rule |= dict.fromkeys(("double_support_pct", "flight_pct"), 100 * _EVENT_ERROR_S / step_s)

    def estimate(name: str, value: float, sampling90: float) -> Estimate:
        if not np.isfinite(value):
            return UNKNOWN
        size = stretch.height_m if name in _LENGTHS else 1
        by_fit = weights()[weight_name(name)] * uncertainty * size * (1 if name == "step_width_m" else depth_factor)
        found = Estimate(float(value), float(np.linalg.norm([by_fit, sampling90, by_rule.get(name, 0)])), flags)
        return found.as_length(stretch) if name in _LENGTHS else found

    return {
        name: (estimate(name, value[0], sampling90[0]), estimate(name, value[1], sampling90[1]))
        if np.ndim(value)
        else estimate(name, value, sampling90)
        for name, (value, sampling90) in values.items()
    }
