"""Reading a source by the clock, and in either direction."""

from collections.abc import Iterator

import numpy as np

from limbwise.arrays import Array
from limbwise.media.picture import Picture
from limbwise.media.source import Source
from limbwise.resampling import nearest, usual_step_s

NO_FRAME = -1


def clock_of(source: Source, capture_fps: float | None) -> Array:
    """True time of every played frame."""
    return source.time_s if capture_fps is None else np.arange(len(source.time_s)) / capture_fps


def frames_at(clock_s: Array, time_s: Array) -> Array:
    """The nearest played frames; `NO_FRAME` where the video has not begun or has ended."""
    slack_s = 0.75 * usual_step_s(clock_s)
    return np.where((time_s > -slack_s) & (time_s < clock_s[-1] + slack_s), nearest(time_s, clock_s), NO_FRAME)


def read_backwards(source: Source, frames: Array, chunk: int = 32) -> Iterator[tuple[int, Picture]]:
    """Rising `frames` from the last to the first, holding one chunk at a time."""
    for end in range(len(frames), 0, -chunk):
        yield from reversed(list(source.read(frames[max(0, end - chunk) : end])))


def read_each(source: Source, frames: Array) -> Iterator[Picture | None]:
    """One picture for each of some rising or falling frames, which may repeat; None where there is none."""
    wanted = frames[frames != NO_FRAME]
    sense = -1 if len(wanted) and wanted[-1] < wanted[0] else 1
    decoded = source.read(np.unique(wanted)) if sense > 0 else read_backwards(source, np.unique(wanted))
    number, picture = -sense * np.inf, None
    for frame in frames:
        while frame != NO_FRAME and sense * number < sense * frame:
            number, picture = next(decoded, (sense * np.inf, None))
        yield picture if number == frame else None
