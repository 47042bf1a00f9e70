"""The measures for spreadsheets: one row for each number, so that any activities and any videos share the columns."""

import csv
import io
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from limbwise.measures import measure, measures_of
from limbwise.measures.cards import unit_of
from limbwise.result import Result

_COLUMNS = (
    "file",
    "person",
    "activity",
    "item",
    "start_s",
    "end_s",
    "measure",
    "side",
    "value",
    "unit",
    "error90",
    "flags",
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")

Row = dict[str, Any]


def write(result: Result, path: Path) -> None:
    """One person's summaries, and then each repetition, jump and event."""
    measures, about = measures_of(result), {"file": _as_text(result.views[0].name), "person": result.person}
    _write(path, (about | row for row in (*_summaries(measures), *_items(measures))))


def write_many(named: Iterable[tuple[str, Result]], path: str | PathLike[str]) -> None:
    """The summaries of everyone in each result, under its file's name. A photo has a row with no measure."""

    def rows() -> Iterator[Row]:
        for name, result in named:
            for each in result.everyone:
                about, measures = {"file": _as_text(name), "person": each.person}, each.measures or measure(each)
                yield from (about | row for row in (measures and list(_summaries(measures))) or [{}])

    _write(Path(path), rows())


def _as_text(name: str) -> str:
    """Spreadsheets run a cell that begins as a formula does, unless an apostrophe comes first."""
    return f"'{name}" if name.startswith(_FORMULA_STARTS) or name.lstrip().startswith(_FORMULA_STARTS) else name


def _write(path: Path, rows: Iterable[Row]) -> None:
    text = io.StringIO()
    table = csv.DictWriter(text, _COLUMNS)
    table.writeheader()
    table.writerows(rows)
    content = text.getvalue()
    # Excel takes a file for UTF-8 only if it begins with the byte order mark, which some other readers keep.
    path.write_bytes(content.encode("ascii" if content.isascii() else "utf-8-sig", "replace"))


def _number(name: str, side: str | None, value: float, error90: float | None = None, flags: Iterable[str] = ()) -> Row:
    unit = unit_of(name)[1].replace("°", "deg")
    return {"measure": name, "side": side, "value": value, "unit": unit, "error90": error90, "flags": " ".join(flags)}


def _summaries(measures: dict[str, Any]) -> Iterator[Row]:
    for card in measures["cards"]:
        about = {"activity": card["title"], "start_s": card["start_s"], "end_s": card["end_s"]}
        if card["count"]:
            yield about | _number("count", None, card["count"])
        for row in card["rows"]:
            for each in (each for each in row["values"] if each["value"] is not None):
                yield about | _number(row["name"], each["side"], each["value"], each["error90"], each["flags"])
                for end in ("low", "high") if "low" in each else ():
                    name = row["name"].replace("_range_", f"_{end}_")
                    yield about | _number(name, each["side"], each[end], each[f"{end}90"], each["flags"])


def _items(measures: dict[str, Any]) -> Iterator[Row]:
    titles = [card["title"] for card in measures["cards"] if card["kind"] == "repetitions"]
    for number, each in enumerate(measures["repetitions"], 1):
        about = {"activity": titles[each["set"]], "item": number, "start_s": each["start_s"], "end_s": each["end_s"]}
        yield about | _number("peak_s", each["side"], each["peak_s"])
        yield from (about | row for row in _numbers(each))
    for number, each in enumerate(measures["jumps"], 1):
        about = {"activity": "Jump", "item": number, "start_s": each["takeoff_s"], "end_s": each["landing_s"]}
        yield from (about | row for row in _numbers(each))
    for number, each in enumerate((measures["gait"] or {}).get("events", ()), 1):
        yield {"activity": "Gait event", "item": number} | _number(f"{each['kind']}_s", each["side"], each["time_s"])


def _numbers(item: dict[str, Any]) -> Iterator[Row]:
    for name in item["error90"]:
        parts = item[name], item["error90"][name], item["flags"][name]
        for side in item[name] if isinstance(item[name], dict) else [None]:
            value, error90, flags = (part[side] if side else part for part in parts)
            if value is not None:
                yield _number(name, side, value, error90, flags)
