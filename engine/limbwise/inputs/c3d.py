"""Markers from a C3D file. The reader is pure Python, so a damaged upload cannot crash the process."""

import io
import itertools
import warnings
from collections.abc import Callable

import c3d
import numpy as np

from limbwise.arrays import Array
from limbwise.inputs.markers import Markers, useful_markers


def is_c3d(content: bytes) -> bool:
    return content[1:2] == b"\x50" and not content[:1].isalnum()  # a block number, then the format's mark


class _Reader(c3d.Reader):
    @property
    def first_frame(self) -> int:
        """The library's own weighs the high word by 65,535, one too few."""
        words = self.get("TRIAL:ACTUAL_START_FIELD")
        return int(words.uint16_array[0]) + (int(words.uint16_array[1]) << 16) if words else self.header.first_frame


def read_c3d(content: bytes, max_samples: int) -> Markers:
    """Stops one sample past `max_samples`. Frame 1 is at time 0."""
    names, points, unit, rate_hz, first = read_c3d_points(content, max_samples, useful_markers)
    return Markers.of((first - 1 + np.arange(len(points))) / rate_hz, names, points, unit)


def read_c3d_points(
    content: bytes, max_samples: int, wanted: Callable[[list[str]], dict[str, int]]
) -> tuple[list[str], Array, str, float, int]:
    """Names, points [sample, point, 3], unit, rate and first frame. `wanted` gives each name's place in the labels."""
    # It warns of every file that has no force plates.
    with warnings.catch_warnings(action="ignore"):
        try:
            reader = _Reader(io.BytesIO(content))
            lists = itertools.takewhile(bool, (reader.get(f"POINT:LABELS{more}") for more in ("", *range(2, 99))))
            labels = [str(label) for names in lists for label in names.string_array.ravel()][: reader.point_used]
            unit = reader.get("POINT:UNITS")
            unit = (unit.string_value.strip(" \0") if unit else "") or "mm"
            rate_hz, first, last = float(reader.point_rate), int(reader.first_frame), int(reader.last_frame)
        except Exception:  # Damage surfaces as anything from AssertionError to struct.error.
            raise ValueError("its header is damaged") from None
        markers = wanted(labels)
        if not 0 < rate_hz < np.inf:
            raise ValueError("it has no point rate")
        places, frames = list(markers.values()), itertools.islice(reader.read_frames(copy=False), max_samples + 1)
        try:
            points = np.array([frame[places, :4] for _, frame, _ in frames], float).reshape(-1, len(places), 4)
        except Exception:
            raise ValueError("its frames are damaged") from None
    if len(points) < min(last - first, max_samples):
        raise ValueError(f"it is cut off after {len(points)} of its {last - first + 1} frames")
    points[points[..., 3] < 0] = np.nan  # a residual of -1
    return list(markers), points[..., :3], unit, rate_hz, first
