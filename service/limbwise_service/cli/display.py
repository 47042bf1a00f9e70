"""What the commands show of a job."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from limbwise import Result
from limbwise.progress import Progress

_MOST_SPANS, _MOST_PEOPLE, _MOST_CARDS, _MOST_ROWS = 6, 12, 6, 4
_FIT = {
    "silhouette_overlap": "silhouette overlap {:.2f}",
    "edge_distance_px": "edge distance {:.1f} px",
    "reprojection_px": "reprojection {:.1f} px",
}
_REFERENCE = {
    "e2d_pct": "E2D {:.2f}% of height",
    "pck_pct": "PCK {:.0f}%",
    "rooted_mm": "rooted {:.0f} mm",
    "aligned_mm": "aligned {:.0f} mm",
    "world_mm": "world {:.0f} mm",
}


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """On a terminal, a bar with the time that the stage still needs. In a log, nothing."""
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn("{task.completed}/{task.total}"),
        progress.TimeRemainingColumn(),
        progress.TaskProgressColumn("left"),
    )
    # Rich would send what is printed meanwhile to its own stream, even where stdout is a pipe.
    console, shares_terminal = Console(stderr=True), sys.stdout.isatty()
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=shares_terminal) as bar:
        bar.add_task("starting", total=None)

        def show(stage: str, done: int, total: int) -> None:
            (task,) = bar.tasks
            if stage == task.description and task.completed <= done and (done or task.total is None):
                bar.update(task.id, completed=done, total=total if done else None)
            else:  # Each stage has a pace of its own. One that counts nothing gets a pulsing bar.
                bar.remove_task(task.id)
                bar.add_task(stage, completed=done, total=total if done else None)

        yield show


def tell(*words: str) -> None:
    """One line on stderr, whatever a file's name or a server's message holds."""
    print(printable(" ".join(words)), file=sys.stderr)


def printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in " ".join(str(text).split()))


def summary(result: Result) -> str:
    found = np.isfinite(result.xyz_m).any(axis=(1, 2))
    frames = f"{found.sum():,} of {found.size:,} frames" if found.size > 1 else "the picture"
    cameras = f", from {len(result.views)} cameras" if len(result.views) > 1 else ""
    lines = [f"Found the person in {frames}{cameras}."]
    lines += _people(result)
    for title, key, formats in (("Fit", "fit", _FIT), ("Error against the reference", "reference", _REFERENCE)):
        if figures := _figures(result.metrics.get(key) or {}, formats):
            lines.append(f"{title}: {figures}.")
    if height_m := result.run["options"].get("height_m"):
        assumed = any(notice.code == "height_assumed" for notice in result.warnings)
        lines.append(f"Height: {height_m:.2f} m{', assumed' if assumed else ''}.")
    lines += _measures(result.measures or {})
    for notice in result.warnings:
        extent = f" ({_times(result.time_s, notice.frames)})" if notice.frames and found.size > 1 else ""
        lines.append(f"Warning {printable(notice.code)}{extent}: {printable(notice.message)}")
    return "\n".join(lines)


def _people(result: Result) -> list[str]:
    """A line for each, where there are several: the ids are what --person takes."""
    lines = []
    for person in result.people[:_MOST_PEOPLE] if len(result.people) > 1 else []:
        state = "shown here" if person.id == result.person else "fitted" if person.fitted else "not fitted"
        x_px, y_px = person.xy_px
        seen = f"from {person.first_s:.2f} s at {x_px:.0f},{y_px:.0f} to {person.last_s:.2f} s"
        lines.append(f"Person {person.id}: {seen}; {state}.")
    return lines + [f"And {len(result.people) - _MOST_PEOPLE:,} more."] * (len(result.people) > _MOST_PEOPLE)


def _measures(measures: Mapping[str, Any]) -> list[str]:
    """The first numbers of what happened. The exports have them all."""
    cards, lines = [card for card in measures.get("cards", []) if card["kind"] != "range"], []
    for card in cards[:_MOST_CARDS]:
        lines.append(printable(f"{card['title']}, {card['start_s']:.2f}-{card['end_s']:.2f} s: {card['detail']}."))
        known = [row for row in card["rows"] if any(each["value"] is not None for each in row["values"])]
        for row in known[:_MOST_ROWS]:
            numbers = ", ".join(_number(each, row["digits"]) for each in row["values"] if each["value"] is not None)
            flags = ", ".join(dict.fromkeys(flag for each in row["values"] for flag in each["flags"]))
            lines.append("  " + printable(f"{row['label']}: {numbers} {row['unit']} {flags and f'({flags})'}"))
    return lines + [f"And {len(cards) - _MOST_CARDS:,} more, in measures.csv."] * (len(cards) > _MOST_CARDS)


def _number(measured: Mapping[str, Any], digits: int) -> str:
    """As in `left 0.66 +/-0.03`. No error is rounded down to 0."""
    words = [measured["side"], f"{measured['value']:.{digits}f}"]
    if measured["error90"] is not None:
        words.append(f"+/-{max(measured['error90'], 10**-digits):.{digits}f}")
    return " ".join(filter(None, words))


def _times(time_s: np.ndarray, frames: Sequence[int]) -> str:
    """As in `0.40-1.20 s, 3.00 s; 26 of 120 frames`."""
    rows = np.unique(frames)
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    spans = [f"{time_s[run[0]]:.2f}" + (f"-{time_s[run[-1]]:.2f} s" if len(run) > 1 else " s") for run in runs]
    more = f" and {len(spans) - _MOST_SPANS:,} more" if len(spans) > _MOST_SPANS else ""
    return f"{', '.join(spans[:_MOST_SPANS])}{more}; {len(rows):,} of {len(time_s):,} frames"


def _figures(metrics: Mapping[str, Any], formats: Mapping[str, str]) -> str:
    values = {name: np.array(metrics.get(name), float) for name in formats}  # None becomes NaN
    return ", ".join(formats[name].format(value) for name, value in values.items() if np.isfinite(value))
