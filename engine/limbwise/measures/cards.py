"""The numbers in one shape for every activity, labelled for people. The page, the report and the CSV show these."""

from typing import Any

from limbwise.measures.estimates import SIDES, Numbers, as_json

# A name's ending gives its unit, and the digits that are worth showing.
_UNITS = {
    "_m_s": ("m/s", 2), "_steps_min": ("steps/min", 0), "_pct": ("%", 0), "_deg": ("°", 0), "_m": ("m", 2),
    "_s": ("s", 2),
}  # fmt: skip
_LABELS = {
    "out_s": "Time to the peak", "hold_s": "Time at the peak", "back_s": "Time back", "duration_s": "Time for one",
    "five_s": "Time for five", "best_height_m": "Highest", "dip_m": "Depth of the dip",
}  # fmt: skip


def unit_of(name: str) -> tuple[str, str, int]:
    """A number's label, its unit, and its digits."""
    ending = next((ending for ending in _UNITS if name.endswith(ending)), "")
    label = _LABELS.get(name) or name.removesuffix(ending).replace("_", " ").capitalize()
    return label, *_UNITS.get(ending, ("", 0))


def card(
    kind: str, title: str, count: int | None, detail: str, start_s: float, end_s: float, numbers: Numbers
) -> dict[str, Any]:
    """Without the rows in which nothing is known."""
    rows = []
    for name, number in numbers.items():
        sided = zip(SIDES, number, strict=True) if isinstance(number, tuple) else [(None, number)]
        values = [{"side": side, **as_json(each)} for side, each in sided]
        if any(each["value"] is not None for each in values):
            label, unit, digits = unit_of(name)
            rows.append({"name": name, "label": label, "unit": unit, "digits": digits, "values": values})
    times = {"start_s": round(float(start_s), 3), "end_s": round(float(end_s), 3)}
    return {"kind": kind, "title": title, "count": count, "detail": detail, **times, "rows": rows}
