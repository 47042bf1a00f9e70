"""The subject in every view: people are tried one at a time, until their motion agrees with the first view's."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from limbwise.arrays import Array
from limbwise.cameras.association import Association, Candidate, associate, concluded
from limbwise.cameras.vanishing_points import Perspective, perspective_of
from limbwise.detection.detector import Crop
from limbwise.geometry.camera import Camera
from limbwise.inputs.recording import Recording
from limbwise.inputs.request import Request
from limbwise.lifting.temporal import lift
from limbwise.media.picture import Picture
from limbwise.motion import ASSUMED_HEIGHT_M
from limbwise.tracking.person import Person
from limbwise.tracking.reidentification import colours_of

_MOST_PEOPLE, _MOST_PEOPLE_IN_FILE = 4, 16  # followed in one view, before it is given up
_COLOUR_FRAMES = 4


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
    """Raises where a view cannot be placed. Without `sided`, tracks are outlines."""
    state, people, perspectives = _associated(request, first, others, sided, lines)
    matches = concluded(state, [recording.name for recording in request.recordings], request.calibrated, sided)
    return Subject([people[each.person] for each in matches], matches, [perspectives[each.view] for each in matches])


def sure_offset_s(request: Request, first: Person, view: int, others: Iterator[Person]) -> float | None:
    """Of another view's clock from that of `first`. None unless the subject's motion leaves no doubt."""
    _, *joined = _associated(request, first, {view: others}, sided=True, lines=True)[0].joined
    return next((each.offset_s for each in joined if each.beyond_doubt), None)


def _associated(
    request: Request, first: Person, others: dict[int, Iterator[Person]], sided: bool, lines: bool
) -> tuple[Association, list[Person], dict[int, Perspective]]:
    """One more person is tried in each open view, until all are joined. Also those tried, and each view's scene."""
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
    return state, people, perspectives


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
