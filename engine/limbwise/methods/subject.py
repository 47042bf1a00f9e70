"""From media to 2D tracks: the subject in every view, whatever gives the keypoints."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS
from limbwise.cameras.association import Association, Candidate, associate, concluded
from limbwise.cameras.vanishing_points import Perspective, perspective_of
from limbwise.detection.blazepose import BlazePose
from limbwise.detection.detector import Crop
from limbwise.detection.noise_model import NoiseModel, blazepose_noise, generic_noise
from limbwise.geometry.camera import Camera
from limbwise.inputs.recording import Recording
from limbwise.inputs.request import Request
from limbwise.lifting.temporal import lift
from limbwise.media.picture import Picture
from limbwise.motion import ASSUMED_HEIGHT_M
from limbwise.progress import Stages
from limbwise.tracking.following import follow_people
from limbwise.tracking.identities import Followed, Identity
from limbwise.tracking.keyframes import KeyframeSettings
from limbwise.tracking.linking import people_in_file
from limbwise.tracking.person import Person, person_of
from limbwise.tracking.reidentification import colours_of
from limbwise.tracking.selection import follow_subject
from limbwise.tracking.start import Start, possible_starts, subject_not_found
from limbwise.tracking.tracker import everyone_beside

_MOST_PEOPLE, _MOST_PEOPLE_IN_FILE = 4, 16  # followed in one view, before it is given up
_SAME_PERSON_HEIGHTS = 0.14
_COLOUR_FRAMES = 4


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

    def others(view: int) -> Iterator[Person]:
        tried: list[Person] = []
        for other in possible_starts(recordings[view], detector, start, stages):
            if not any(_covers(person, recordings[view], other) for person in tried):
                first = everyone_beside(detector, other.picture, other.detection, settings.everyone)
                there = follow_people(recordings[view], detector, other.frame, first, settings, stages)
                for place in range(len(there.people) if settings.everyone else 1):
                    tried.append(_person(request, view, there, place, other.frame))
                    yield tried[-1]

    return _person(request, lead, followed, 0, start.frame), {
        view: others(view) for view in range(len(recordings)) if view != lead
    }


def scene_perspective(recording: Recording, frame: int) -> Perspective:
    picture: Picture | None = next((picture for _, picture in recording.source.read([frame])), None)
    expected = Perspective.typical(recording.source.size, recording.source.lens)
    return (picture and perspective_of(picture, expected)) or expected


@dataclass(frozen=True)
class Subject:
    """In each view that shows them, first the one in which they were chosen."""

    people: list[Person]
    matches: list[Candidate]
    perspectives: list[Perspective]


def subject_in_views(
    request: Request, first: Person, others: dict[int, Iterator[Person]], sided: bool, lines: bool = True
) -> Subject:
    """One more person is tried in each open view, until all views are joined. Without `sided`, tracks are outlines."""
    people: list[Person] = []
    perspectives: dict[int, Perspective] = {}

    def candidate(person: Person) -> Candidate:
        recording = request.recordings[person.view]
        if person.view not in perspectives:
            wanted = lines and (person is first or not recording.cameras)
            perspectives[person.view] = (
                scene_perspective(recording, person.start_frame)
                if wanted
                else Perspective.typical(recording.source.size)
            )
        cameras = recording.cameras or (Camera(recording.source.size, perspectives[person.view].focal_px),)
        poses = lift(person.track, cameras[:1], [None], request.model.temporal).joints[:, 0] if others else np.empty(0)
        people.append(person)
        colours = _colours(recording, person) if others and not recording.cameras else None
        return Candidate(person.view, len(people) - 1, person.track, poses, cameras, colours)

    state, height_m = Association((candidate(first),)), request.options.height_m or ASSUMED_HEIGHT_M
    for _ in range(_MOST_PEOPLE_IN_FILE if request.recordings[0].keypoints else _MOST_PEOPLE):
        more = [
            candidate(person) for view, each in others.items() if view not in state.views for person in islice(each, 1)
        ]
        state = associate(state, more, request.calibrated, sided, height_m)
    matches = concluded(state, [recording.name for recording in request.recordings], request.calibrated, sided)
    return Subject([people[each.person] for each in matches], matches, [perspectives[each.view] for each in matches])


def _from_file(request: Request, view: int, settings: KeyframeSettings) -> Iterator[Person]:
    recording = request.recordings[view]
    followed, pose = people_in_file(recording, settings.every_frame), recording.initial_pose
    for place in range(len(followed.people)):
        yield _person(request, view, followed, place, pose.frame if pose else 0)


def _person(request: Request, view: int, followed: Followed, place: int, chosen_in: int) -> Person:
    """One of those who were followed, with the rest for bystanders. The user's poses are of that one."""

    def built(identity: Identity, recording: Recording) -> Person:
        person = person_of(view, recording, identity.keyframes, noise_of(request), chosen_in, followed.cuts)
        still = np.full(person.track.seen.shape, not followed.camera_may_move)
        return replace(person, track=replace(person.track, still_camera=still))

    recording, (*others,) = request.recordings[view], followed.people
    person = built(others.pop(place), recording)
    return replace(person, bystanders=tuple(built(each, replace(recording, poses=())) for each in others))


def _colours(recording: Recording, person: Person) -> Array:
    """The mean histogram of a few frames, spread over the track."""
    track, rows = person.track, np.flatnonzero(person.track.seen[:, 0])
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, _COLOUR_FRAMES).astype(int))]
    histograms = []
    for frame, picture in recording.source.read(person.frames[rows]):
        row = np.searchsorted(person.frames, frame)
        xy_px = track.keypoints_px[row, 0]
        histograms.append(colours_of(picture, xy_px, Crop.of_person(xy_px, track.height_px[row, 0])))
    return np.mean(histograms, 0)


def _covers(person: Person, recording: Recording, start: Start) -> bool:
    known_px = person.track.between(person.track.keypoints_px, recording.clock_s[[start.frame]])[0, 0]
    distances_px = np.linalg.norm(known_px - start.detection.xy_px, axis=-1)[LIMB_JOINTS]
    return bool(np.median(distances_px) < _SAME_PERSON_HEIGHTS * np.nanmedian(person.track.height_px))
