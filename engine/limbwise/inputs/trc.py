"""Markers from a TRC file: three lines of settings, two of labels, then a row for each sample."""

import io
import itertools
import json
from collections.abc import Iterator

import numpy as np

from limbwise.arrays import Array
from limbwise.inputs.markers import Markers, useful_markers

_ROUNDED_TIME_S = 0.0051  # Some writers give the time two decimals.
_MOST_CELLS = 30_000


def is_trc(content: bytes) -> bool:
    start = content[:1024].decode(json.detect_encoding(content), "replace")
    return not start.lstrip().startswith("{") and "pathfiletype" in start.lower()


def read_trc(content: bytes, max_samples: int) -> Markers:
    """Stops one sample past `max_samples`."""
    lines = itertools.dropwhile(lambda line: "pathfiletype" not in line[1].lower(), _lines(content, 3 * max_samples))
    if len(header := list(itertools.islice(lines, 5))) < 5 or "x" not in header[4][1].lower():
        raise ValueError("its header is incomplete: it must have five lines, the last with X1, Y1, Z1 and so on")
    keys, values, labels = ([cell.strip(' "\n') for cell in line.split("\t", _MOST_CELLS)] for _, line in header[1:4])
    if len(filled := [value for value in values if value]) >= sum(map(bool, keys)):  # OpenSim's examples double tabs.
        keys, values = [key for key in keys if key], filled
    settings = dict(zip(map(str.lower, keys), values, strict=False))
    if "units" not in settings:
        raise ValueError(f"line {header[1][0]} names no Units, or its cells are not separated by tabs")
    labels = [label for label in labels[2:] if label]
    if (count := settings.get("nummarkers", "")).isdecimal() and int(count) != len(labels):
        raise ValueError(f"NumMarkers is {count[:20]}, but line {header[3][0]} names {len(labels)} markers")
    markers = useful_markers(labels)
    columns = [0, 1, *(2 + 3 * place + axis for place in markers.values() for axis in range(3))]
    rows = list(itertools.islice(lines, max_samples + 1))
    table = np.empty((len(rows), len(columns)))
    for row, (number, line) in enumerate(rows):
        table[row] = _numbers(number, line, columns)
    time_s = _times(table[:, 0], table[:, 1], settings.get("datarate", ""), [number for number, _ in rows])
    return Markers.of(time_s, list(markers), table[:, 2:].reshape(len(rows), len(markers), 3), settings["units"])


def _lines(content: bytes, most: int) -> Iterator[tuple[int, str]]:
    """Those that are not blank, with their numbers."""
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), "replace"), 1):
        if line.strip():
            yield number, line
        elif number > most + 100:
            raise ValueError("most of its lines are blank")


def _numbers(number: int, line: str, columns: list[int]) -> list[float]:
    """Editors trim the tabs of missing markers from a row's end, and some systems add markers that have no name."""
    cells = line.rstrip().split("\t", _MOST_CELLS)
    if (len(cells) - 2) % 3:
        raise ValueError(f"line {number} has {len(cells)} cells, not two and then three for each marker")
    try:
        return [float(cells[column].strip(' "') or "nan") if column < len(cells) else np.nan for column in columns]
    except ValueError as error:
        shown = str(error).rpartition(": ")[2][:40]
        raise ValueError(f"line {number} has {shown} where a number such as -1.25 belongs") from None


def _times(frames: Array, stated_s: Array, rate: str, line_numbers: list[int]) -> Array:
    """The stated times, or the exact ones of which they are a rounding."""
    if rate.replace(".", "", 1).isdecimal() and float(rate) > 0 and np.all(np.diff(frames) > 0):
        even_s = stated_s[:1] + (frames - frames[:1]) / float(rate)
        if np.all(np.abs(even_s - stated_s) < _ROUNDED_TIME_S):
            return even_s
    faults = np.flatnonzero(~np.isfinite(stated_s) | ~(np.diff(stated_s, prepend=-np.inf) > 0))
    if len(faults):
        raise ValueError(f"the time in line {line_numbers[faults[0]]} is missing, or no later than the one before")
    return stated_s
