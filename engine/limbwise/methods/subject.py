"""From media to 2D tracks: the subject, and the people of the other views, whatever gives the keypoints."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from limbwise.body.skeleton import LIMB_JOINTS
from limbwise.detection.blazepose import BlazePose
from limbwise.detection.noise_model import NoiseModel, blazepose_noise, generic_noise
from limbwise.inputs.recording import Recording
from limbwise.inputs.request import Request
from limbwise.methods.search_spans import narrowed
from limbwise.progress import Stages
from limbwise.tracking.following import track_people
from limbwise.tracking.identities import Identity, TrackedPeople
from limbwise.tracking.keyframes import KeyframeSettings
from limbwise.tracking.linking import people_in_file
from limbwise.tracking.person import Person, person_of
from limbwise.tracking.selection import follow_subject
from limbwise.tracking.start import Start, possible_starts, subject_not_found
from limbwise.tracking.tracker import everyone_beside

_SAME_PERSON_HEIGHTS = 0.14


def noise_of(request: Request) -> NoiseModel:
    return generic_noise() if request.recordings[0].keypoints else blazepose_noise()


def people_by_view(
    request: Request, settings: KeyframeSettings, stages: Stages
) -> tuple[Person, dict[int, Iterator[Person]]]:
    """The subject, and the people of each other view. Those are followed one at a time, when they are asked for.

    The subject is chosen in the view in which the user points them out, or else in the first that shows anyone.
    """
    recordings = request.recordings
    pointed = [view for view, recording in enumerate(recordings) if recording.initial_pose or recording.subject_px]
    views = pointed[-1:] or range(len(recordings))
    if recordings[0].keypoints:
        people = {view: _from_file(request, view, settings) for view in range(len(recordings))}
        subject = next((person for view in views for person in people[view]), None)
        if subject is None:
            raise subject_not_found(recordings[views[-1]])
        return subject, {view: each for view, each in people.items() if view != subject.view}
    detector, searched = BlazePose(), (replace(recordings[0], frames=request.frames), *recordings[1:])
    for lead in views:
        if found := follow_subject(recordings[lead], searched[lead], detector, settings, stages):
            break
    else:
        raise subject_not_found(recordings[views[-1]])
    start, followed = found

    def people_in(view: int, recording: Recording, settings: KeyframeSettings) -> Iterator[Person]:
        tried: list[Person] = []
        for other in possible_starts(recording, detector, start, stages):
            if not any(_covers(person, recording, other) for person in tried):
                first = everyone_beside(detector, other.picture, other.detection, settings.everyone)
                there = track_people(recording, detector, other.frame, first, settings, stages)
                for place in range(len(there.people) if settings.everyone else 1):
                    tried.append(_person(request, view, there, place, other.frame))
                    yield tried[-1]

    subject = _person(request, lead, followed, 0, start.frame)
    others = narrowed(request, subject, people_in)
    return subject, {view: people_in(view, recording, settings) for view, recording in others.items()}


def _from_file(request: Request, view: int, settings: KeyframeSettings) -> Iterator[Person]:
    recording = request.recordings[view]
    followed, pose = people_in_file(recording, settings.every_frame, int(request.frames[0])), recording.initial_pose
    for place in range(len(followed.people)):
        yield _person(request, view, followed, place, pose.frame if pose else 0)


def _person(request: Request, view: int, followed: TrackedPeople, place: int, chosen_in: int) -> Person:
    """One of those who were followed, with the rest for bystanders. The user's poses are of that one."""

    def built(identity: Identity, recording: Recording) -> Person:
        person = person_of(view, recording, identity.keyframes, noise_of(request), chosen_in, followed.cuts)
        still = np.full(person.track.seen.shape, not followed.camera_may_move)
        return replace(person, track=replace(person.track, still_camera=still))

    recording, (*others,) = request.recordings[view], followed.people
    person = built(others.pop(place), recording)
    return replace(person, bystanders=tuple(built(each, replace(recording, poses=())) for each in others))


def _covers(person: Person, recording: Recording, start: Start) -> bool:
    known_px = person.track.between(person.track.keypoints_px, recording.clock_s[[start.frame]])[0, 0]
    distances_px = np.linalg.norm(known_px - start.detection.xy_px, axis=-1)[LIMB_JOINTS]
    return bool(np.median(distances_px) < _SAME_PERSON_HEIGHTS * np.nanmedian(person.track.height_px))
