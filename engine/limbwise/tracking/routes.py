"""The way from the frame in which the subject is known to all the others."""

from collections.abc import Iterator

import numpy as np

from limbwise.arrays import Array
from limbwise.inputs.recording import Recording
from limbwise.media.picture import Picture
from limbwise.media.playback import read_backwards

_MAX_STEP_S = 0.15  # between frames on the way from the initial pose to the selected part


def routes(recording: Recording, frames: Array, start_frame: int) -> tuple[Array, Array]:
    """Two runs of frames that lead away from the start, forwards and backwards, through all of `frames`."""
    between = np.r_[start_frame : frames[0], frames[-1] : start_frame]
    _, spaced = np.unique(recording.source.time_s[between] // _MAX_STEP_S, return_index=True)
    route = np.union1d(frames, between[spaced])
    return route[route > start_frame], route[route < start_frame][::-1]


def onward(recording: Recording, start_frame: int) -> list[Iterator[tuple[int, Picture]]]:
    """The pictures along both routes through the recording."""
    forwards, backwards = routes(recording, recording.frames, start_frame)
    return [recording.source.read(forwards), read_backwards(recording.source, backwards[::-1])]
