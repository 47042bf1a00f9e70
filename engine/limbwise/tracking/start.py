"""Where a job starts: the frame in which the subject is known."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.detection.detector import Detection, Detector
from limbwise.detection.search import Choice, choose, people_in, regions_of
from limbwise.errors import LimbwiseError
from limbwise.inputs.recording import Recording
from limbwise.media.picture import Picture
from limbwise.progress import Stages
from limbwise.tracking.reidentification import colours_of, similarity

_SEARCH_EVERY_S, _OTHERS_EVERY_S, _FEWEST_SEARCHES = 0.2, 1.0, 8
_THOROUGH_EVERY = 5


@dataclass(frozen=True)
class Start:
    frame: int
    picture: Picture
    detection: Detection


def choice_in(recording: Recording) -> Choice:
    """`subject` is a pixel of the first selected frame, so it says nothing of a pose on another."""
    if not (pose := recording.initial_pose):
        return Choice(point_px=recording.subject_px)
    return Choice(pose.points_px(), recording.subject_px if pose.frame == recording.frames[0] else None)


def find_start(recording: Recording, detector: Detector, stages: Stages) -> Start | None:
    """The initial pose's frame, or else the first selected frame that shows the subject."""
    stages.report("finding", 0, len(recording.frames))
    if pose := recording.initial_pose:
        picture = posed_picture(recording)
        detection = choose(detector, picture, choice_in(recording))
        return Start(pose.frame, picture, detection) if detection else None
    choice, spaced = choice_in(recording), _spaced(recording, _SEARCH_EVERY_S)
    for attempt, (frame, picture) in enumerate(recording.source.read(recording.frames[spaced])):
        stages.report("finding", int(spaced[attempt]), len(recording.frames))
        if detection := choose(detector, picture, choice, thorough=attempt % _THOROUGH_EVERY == 0):
            return Start(frame, picture, detection)
    return None


def posed_picture(recording: Recording) -> Picture:
    assert recording.initial_pose is not None
    frame = recording.initial_pose.frame
    if (picture := next((picture for _, picture in recording.source.read([frame])), None)) is None:
        raise LimbwiseError("unreadable_media", f"Frame {frame}, which initial_pose is on, does not decode.")
    return picture


def possible_starts(recording: Recording, detector: Detector, subject: Start, stages: Stages) -> Iterator[Start]:
    """Everyone in another view, now and then; in each frame, those dressed most like the subject come first."""
    colours, spaced = (
        colours_of(subject.picture, subject.detection.xy_px, subject.detection.crop),
        _spaced(recording, _OTHERS_EVERY_S),
    )
    for row, (frame, picture) in zip(spaced, recording.source.read(recording.frames[spaced]), strict=False):
        stages.report("finding", int(row), len(recording.frames))
        people = people_in(detector, picture, regions_of(picture, tiled=True), 0.5)
        ranks = [
            similarity(colours_of(picture, one.xy_px, one.crop), colours) ** 4 * one.crop.side_px for one in people
        ]
        yield from (Start(frame, picture, people[index]) for index in np.argsort(ranks)[::-1])


def _spaced(recording: Recording, every_s: float) -> Array:
    time_s = recording.source.time_s[recording.frames]
    every_s = min(every_s, np.ptp(time_s) / _FEWEST_SEARCHES + 1e-6)
    return np.unique((time_s - time_s[0]) // every_s, return_index=True)[1]


def subject_not_found(recording: Recording) -> LimbwiseError:
    if recording.initial_pose:
        return no_person(
            f"at the initial pose in frame {recording.initial_pose.frame}", "Check its pixels, or place more joints."
        )
    where = (
        "at options.subject" if recording.subject_px else "in the keypoints" if recording.keypoints else "in the media"
    )
    return no_person(where, "Show the whole body, 100 pixels tall or more, or send an initial_pose.")


def no_person(where: str, remedy: str) -> LimbwiseError:
    return LimbwiseError("no_person", f"No person was found {where}. {remedy}")
