"""What the commands show of a job."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from limbwise import Result
from limbwise.progress import Progress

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
    """A bar on a terminal, and nothing in a log."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = ("{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


def summary(result: Result) -> str:
    found = np.isfinite(result.xyz_m).any(axis=(1, 2))
    lines = [f"Found the person in {found.sum()} of {found.size} frames."]
    for title, key, formats in (("Fit", "fit", _FIT), ("Error against the reference", "reference", _REFERENCE)):
        if figures := _figures(result.metrics.get(key) or {}, formats):
            lines.append(f"{title}: {figures}.")
    return "\n".join(lines + [f"Warning: {notice.message}" for notice in result.warnings])


def _figures(metrics: Mapping[str, Any], formats: Mapping[str, str]) -> str:
    values = {name: np.array(metrics.get(name), float) for name in formats}  # None becomes NaN
    return ", ".join(formats[name].format(value) for name, value in values.items() if np.isfinite(value))
