"""A long JSON reference as many short ones. Parsed whole, it would take fifteen times its size in memory."""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct

from limbwise.errors import LimbwiseError
from limbwise.inputs.large_json import decode, split_list, standard_json

PART_BYTES = 1 << 20
_NULL = Raw(b"null")


class _View(Struct):
    xy_px: Raw = _NULL
    height_px: Raw = _NULL
    visible: Raw = _NULL


class _Views(Struct, array_like=True):
    first: _View | None = None  # The other views are skipped.


class _Document(Struct):
    joints: Raw
    time_s: Raw
    xyz_m: Raw = _NULL
    views: _Views | None = None


def too_many_frames(max_frames: int) -> LimbwiseError:
    detail = f"reference has more than the limit of {max_frames:,} frames (LIMBWISE_MAX_FRAMES)."
    return LimbwiseError("limit_exceeded", detail)


def reference_parts(content: bytes, max_frames: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each part's first frame, and its parsed JSON. Raises `ValueError` with the cause."""
    document = decode(standard_json(content), _Document)
    view = (document.views and document.views.first) or _View()
    if (times := split_list(document.time_s, max_frames)) is None:
        raise too_many_frames(max_frames)
    tracks = {"time_s": times}
    for name, raw in [("xyz_m", document.xyz_m), *((name, getattr(view, name)) for name in _View.__struct_fields__)]:
        if raw != _NULL:
            tracks[name] = split_list(raw, len(times)) or []
            if len(tracks[name]) != len(times):
                raise ValueError(f"{name} does not have the {len(times)} frames of time_s")
    longest_bytes = sum(max(map(len, frames), default=0) for frames in tracks.values())
    if max(longest_bytes, len(document.joints)) > PART_BYTES:
        raise ValueError(f"joints, or one of its frames, takes over {PART_BYTES:,} bytes")
    joints, step = decode(document.joints, Any), PART_BYTES // max(longest_bytes, 1)
    for first in range(0, max(len(times), 1), step):
        part = {name: [decode(frame, Any) for frame in frames[first : first + step]] for name, frames in tracks.items()}
        yield first, {"joints": joints, "time_s": part.pop("time_s"), "xyz_m": part.pop("xyz_m", None), "views": [part]}
