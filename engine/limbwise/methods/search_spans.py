"""Coarse-to-fine synchronisation: a long video is searched at a low frame rate, and then followed only where needed."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from limbwise.inputs.recording import Recording
from limbwise.inputs.request import Request
from limbwise.methods.association import sure_offsets_s
from limbwise.tracking.keyframes import KeyframeSettings, first_in_each_step
from limbwise.tracking.person import Person

_COARSE_STEP_S = 0.2
_COARSE = KeyframeSettings(augmentations=0, mask_every_s=np.inf, bystander_step_s=1)
_MARGIN_S = 2  # on either side, for a clock that slips
_WORTHWHILE_FACTOR = 3  # between what would be searched and what is needed

PeopleIn = Callable[[int, Recording, KeyframeSettings], Iterator[Person]]


def narrowed(request: Request, subject: Person, people_in: PeopleIn) -> dict[int, Recording]:
    """The other views. Where the offset is in doubt, or the user has placed joints, all their frames are kept."""
    lead = request.recordings[subject.view]
    span_s = lead.clock_s[lead.frames[[0, -1]]] + np.array([-1, 1]) * _MARGIN_S
    recordings = {view: each for view, each in enumerate(request.recordings) if view != subject.view}
    coarse = {
        view: people_in(view, _thinned(each), _COARSE)
        for view, each in recordings.items()
        if np.ptp(each.clock_s[each.frames]) > _WORTHWHILE_FACTOR * np.ptp(span_s) and not each.poses
    }
    for view, offset_s in sure_offsets_s(request, subject, coarse).items() if coarse else ():
        frames = recordings[view].frames
        needed = slice(*np.searchsorted(recordings[view].clock_s[frames], span_s + offset_s))
        recordings[view] = replace(recordings[view], frames=frames[needed])
    return recordings


def _thinned(recording: Recording) -> Recording:
    frames = recording.frames
    return replace(recording, frames=frames[first_in_each_step(recording.clock_s[frames], _COARSE_STEP_S)])
