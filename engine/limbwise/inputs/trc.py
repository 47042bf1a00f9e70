"""Markers from a TRC file: three lines of settings, two of labels, then a row for each sample."""

import json

import numpy as np

from limbwise.arrays import Array
from limbwise.inputs.markers import Markers, joint_markers

_ROUNDED_TIME_S = 0.0051  # Some writers give the time two decimals.


def is_trc(content: bytes) -> bool:
    return not (start := _text(content[:1024])).lstrip().startswith("{") and "pathfiletype" in start.lower()


def read_trc(content: bytes, max_samples: int) -> Markers:
    """Stops one sample past `max_samples`."""
    lines = [(number, line) for number, line in enumerate(_text(content).splitlines(), 1) if line.strip()]
    start = next(index for index, (_, line) in enumerate(lines) if "pathfiletype" in line.lower())
    if len(lines) < start + 5:
        raise ValueError("its five lines of header are incomplete")
    keys, values, labels = ([cell.strip(' "') for cell in line.split("\t")] for _, line in lines[start + 1 : start + 4])
    settings = dict(zip(map(str.lower, keys), values, strict=False))
    if "units" not in settings:
        raise ValueError(f"line {lines[start + 1][0]} names no Units, or its cells are not separated by tabs")
    labels = [label for label in labels[2:] if label]
    if (count := settings.get("nummarkers", "")).isdecimal() and int(count) != len(labels):
        raise ValueError(f"NumMarkers is {count[:20]}, but line {lines[start + 3][0]} names {len(labels)} markers")
    markers = joint_markers(labels)
    columns = [0, 1, *(2 + 3 * place + axis for place in markers.values() for axis in range(3))]
    rows = lines[start + 5 : start + 6 + max_samples]
    table = np.empty((len(rows), len(columns)))
    for row, (number, line) in enumerate(rows):
        table[row] = _numbers(number, line, columns, 2 + 3 * len(labels))
    time_s = _times(table[:, 0], table[:, 1], settings.get("datarate", ""), [number for number, _ in rows])
    return Markers.of(time_s, list(markers), table[:, 2:].reshape(len(rows), len(markers), 3), settings["units"])


def _text(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), "replace")


def _numbers(number: int, line: str, columns: list[int], width: int) -> list[float]:
    cells = line.rstrip().split("\t", width)
    if len(cells) > width or (len(cells) - 2) % 3:
        raise ValueError(f"line {number} has {len(cells)} cells, not two and then three for each marker")
    cells += [""] * (width - len(cells))  # Editors trim the tabs of the last markers when those are missing.
    try:
        return [float(cells[column].strip(' "') or "nan") for column in columns]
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
