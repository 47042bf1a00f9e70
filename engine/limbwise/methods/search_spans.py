"""Coarse-to-fine synchronisation: a long video is searched at a low frame rate, and then followed only where needed."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from limbwise.inputs.recording import Recording
from limbwise.inputs.request import Request
from limbwise.methods.association import sure_offset_s
from limbwise.tracking.keyframes import KeyframeSettings, first_in_each_step
from limbwise.tracking.person import Person

_COARSE_STEP_S = 0.2
_COARSE = KeyframeSettings(augmentations=0, mask_every_s=np.inf, bystander_step_s=1)
_MARGIN_S = 2  # on either side, for a clock that slips
_WORTHWHILE_FACTOR = 3  # between what would be searched and what is needed

PeopleIn = Callable[[int, Recording, KeyframeSettings], Iterator[Person]]


def narrowed(request: Request, subject: Person, people_in: PeopleIn) -> dict[int, Recording]:
    """The other views. Only the first view says which moments are needed, and a view with a user's pose stays whole."""
    recordings = {view: each for view, each in enumerate(request.recordings) if view != subject.view}
    if subject.view != 0:
        return recordings
    followed_s = np.append(subject.track.time_s, request.time_s)  # The track may begin at a pose outside the selection.
    span_s = np.array([followed_s.min() - _MARGIN_S, followed_s.max() + _MARGIN_S])
    for view, recording in recordings.items():
        time_s = recording.clock_s[recording.frames]
        if np.ptp(time_s) > _WORTHWHILE_FACTOR * np.ptp(span_s) and not recording.poses:
            coarse = replace(recording, frames=recording.frames[first_in_each_step(time_s, _COARSE_STEP_S)])
            if (offset_s := sure_offset_s(request, subject, view, people_in(view, coarse, _COARSE))) is not None:
                needed = slice(*np.searchsorted(time_s, span_s + offset_s))
                recordings[view] = replace(recording, frames=recording.frames[needed])
    return recordings
