"""Correcting the subject's tracks: through the network's gaps, and outward from the user's corrections."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.inputs.request import Request
from limbwise.methods.association import Subject
from limbwise.methods.subject import noise_of
from limbwise.progress import Stages
from limbwise.resampling import usual_step_s
from limbwise.result import Notice
from limbwise.tracking.person import Person, with_poses

# A shorter gap is bridged as well as AMDMC could do it, and over a longer one AMDMC strays.
_SHORTEST_GAP_S, _LONGEST_GAP_S = 0.35, 2.2
_LEAST_STEPS = 2.5  # of the track's usual ones: a file with few entries is not all gaps


def with_corrections(request: Request, subject: Subject, stages: Stages) -> Subject:
    """The subject's tracks, corrected where the network has no answer or is overruled."""

    def tick() -> None:
        stages.report("correcting", 0, len(request.frames))

    people = [_corrected(request, person, len(subject.people) == 1, tick) for person in subject.people]
    matches = [
        match if person is before else replace(match, track=person.track)
        for match, person, before in zip(subject.matches, people, subject.people, strict=True)
    ]
    return replace(subject, people=people, matches=matches)


def correction_notices(subject: Subject, frames: Array) -> list[Notice]:
    """For a result whose rows are the played `frames`."""
    spans = subject.people[0].outlined if len(subject.people) == 1 else ()
    rows = [row for first, last in spans for row in np.flatnonzero((frames >= first) & (frames <= last)).tolist()]
    message = "The network saw nobody here, so silhouettes and colours alone were used."
    return [Notice("detector_failed", message, tuple(sorted({*rows})))] if rows else []


def _corrected(request: Request, person: Person, alone: bool, tick: Callable[[], None]) -> Person:
    """Only a view that is `alone` has its gaps followed: another camera's keypoints tell more than outlines."""
    recording = request.recordings[person.view]
    poses = [pose for pose in recording.poses if pose.exact and pose.frame in person.frames]
    if len(recording.frames) == 1 or not (poses or (alone and _gaps(request, person))):
        return person
    from limbwise.methods.carrying import with_carried
    from limbwise.methods.gaps import gap_keyframes
    from limbwise.methods.restarts import restarted
    from limbwise.tracking.splicing import with_keyframes, without_poses

    person = without_poses(person)
    for pose in poses:
        person = restarted(request, person, pose, tick)
    for before, after in _gaps(request, person) if alone else ():
        if keyframes := gap_keyframes(request, person, np.searchsorted(person.frames, (before, after)), tick):
            person = with_keyframes(person, recording, keyframes, noise_of(request))
            person = replace(person, outlined=(*person.outlined, (before + 1, after - 1)))
    if poses:
        person = with_carried(request, person, poses, tick)
    return with_poses(person, recording.poses, carried=True) if recording.poses else person


def _gaps(request: Request, person: Person) -> list[tuple[int, int]]:
    """The played frames on either side of each stretch of one shot in which the network looked and found nobody."""
    recording, frames = request.recordings[person.view], person.frames[person.track.seen[:, 0]]
    lengths_s, missed = np.diff(recording.clock_s[frames]), np.diff(np.searchsorted(recording.frames, frames)) > 1
    selected = (frames[1:] > recording.frames[0]) & (frames[:-1] < recording.frames[-1])
    fitting = (lengths_s > _SHORTEST_GAP_S) & (lengths_s < _LONGEST_GAP_S) & (np.diff(person.shots_of(frames)) == 0)
    fitting &= lengths_s > _LEAST_STEPS * usual_step_s(recording.clock_s[frames])
    return [(int(frames[row]), int(frames[row + 1])) for row in np.flatnonzero(missed & selected & fitting)]
