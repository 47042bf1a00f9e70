"""Joint centres as C3D markers, in millimetres and in the result's own axes, with the events of its measures."""

import warnings
from pathlib import Path
from typing import Any

import c3d
import numpy as np

from limbwise.exports.clock import Clock
from limbwise.result import Result

_MOST_ITEMS = 255  # of one parameter
_MOST_EVENTS = 9 * _MOST_ITEMS  # All parameters together have 255 blocks, and the library counts each of them twice.


class _Writer(c3d.Writer):
    """The library's own reads a first frame past 65,535 back wrongly, and so moves it."""

    first_frame = 1

    def set_start_frame(self, frame: int = 1) -> None:
        self.first_frame = frame
        super().set_start_frame(frame)


def write(result: Result, path: Path) -> None:
    clock = Clock.of(result, whole_ticks=True)  # C3D has frame numbers but no times
    writer = _Writer(point_rate=clock.rate_hz, point_units="mm")
    writer.set_point_labels(result.joints)
    writer.set_start_frame(round(clock.time_s[0] * clock.rate_hz) + 1)
    up = int(np.abs(result.up).argmax())
    writer.set_screen_axis("+Y" if up == 0 else "+X", ("+" if result.up[up] > 0 else "-") + "XYZ"[up])
    _add_events(writer, _events(result.measures or {}))
    points = np.zeros((len(clock.time_s), len(result.joints), 5), np.float32)  # x, y, z, residual and cameras
    points[..., :3] = 1e3 * clock.sample(result.xyz_m)
    points[np.isnan(points).any(-1), 3] = -1
    frames = np.empty((len(points), 2), object)  # Each has its points, and no analog samples.
    for frame, its_points in zip(frames, points, strict=True):
        frame[0], frame[1] = its_points, np.empty((0, 0))
    writer.add_frames(frames)
    with path.open("wb") as file, warnings.catch_warnings(action="ignore"):  # It warns that there is no analog data.
        writer.write(file)


def _events(measures: dict[str, Any]) -> list[tuple[float, str, str]]:
    """Times, contexts and labels. Those of gait are spelt as gait laboratories' programs expect."""
    events = [
        (each["time_s"], each["side"].title(), each["kind"].replace("_", " ").title())
        for each in (measures.get("gait") or {}).get("events", ())
    ]
    for each in measures.get("jumps", ()):
        events += [(each[f"{moment}_s"], "General", moment.title()) for moment in ("takeoff", "landing")]
    for each in measures.get("repetitions", ()):
        context = (each["side"] or "general").title()
        events += [(each[f"{moment}_s"], context, f"Rep {moment.title()}") for moment in ("start", "peak", "end")]
    return sorted(events)[:_MOST_EVENTS]


def _add_events(writer: _Writer, events: list[tuple[float, str, str]]) -> None:
    """Those that one parameter cannot hold go on in `TIMES2` and so on, as C3D's point labels do."""
    for number, first in enumerate(range(0, len(events), _MOST_ITEMS), 1):
        group, suffix = writer.get_create("EVENT"), str(number) * (number > 1)
        times_s, contexts, labels = zip(*events[first : first + _MOST_ITEMS], strict=True)
        group.add(f"USED{suffix}", "Number of events", 2, "<h", len(labels))
        times = np.column_stack(np.divmod(times_s, 60)).astype("<f4")
        group.add(f"TIMES{suffix}", "Minutes and seconds", 4, "", times.tobytes(), 2, len(labels))
        for name, texts in (("CONTEXTS", contexts), ("LABELS", labels)):
            group.add_str(name + suffix, name.title(), *writer.pack_labels(texts), len(texts))
