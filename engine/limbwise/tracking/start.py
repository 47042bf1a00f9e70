"""Where a job starts: the frame in which the subject is known."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS
from limbwise.errors import LimbwiseError
from limbwise.tracking.reidentification import colours_of, likeness
from limbwise.detection.detector import Detector, Detection
from limbwise.detection.search import Choice, choose, people_in, regions_of
from limbwise.inputs.shot import Shot
from limbwise.media.picture import Picture
from limbwise.progress import Stages

_SEARCH_EVERY_S, _CENSUS_EVERY_S, _FEWEST_SEARCHES = 0.2, 1.0, 8
_THOROUGH_EVERY = 5


@dataclass(frozen=True)
class Start:
    frame: int
    picture: Picture
    clicks_px: Array | None  # [joint, 2] of the initial pose
    detection: Detection | None

    @property
    def points_px(self) -> Array:
        """The user's joints where they placed any, and else the network's."""
        found_px = np.full((len(JOINTS), 2), np.nan) if self.detection is None else self.detection.xy_px
        return found_px if self.clicks_px is None else np.where(np.isnan(self.clicks_px), found_px, self.clicks_px)


def find_start(shot: Shot, detector: Detector | None, stages: Stages) -> Start:
    """The initial pose's frame, or else the first selected frame that shows the subject."""
    stages.report("finding", 0, len(shot.frames))
    source, pose = shot.source, shot.initial_pose
    if pose is not None:
        picture = next((picture for _, picture in source.read([pose.frame])), None)
        if picture is None:
            raise LimbwiseError("unreadable_media", f"Frame {pose.frame}, which initial_pose is on, does not decode.")
        detection = choose(detector, picture, Choice(joints_px=pose.points_px())) if detector else None
        if detector and not detection:
            raise no_person(f"at the initial pose in frame {pose.frame}", "Check its pixels, or place more joints.")
        return Start(pose.frame, picture, pose.points_px(), detection)
    choice, spaced = Choice(point_px=shot.subject_px), _spaced(shot, _SEARCH_EVERY_S)
    for attempt, (frame, picture) in enumerate(source.read(shot.frames[spaced]) if detector else ()):
        stages.report("finding", int(spaced[attempt]), len(shot.frames))
        if detector and (detection := choose(detector, picture, choice, thorough=attempt % _THOROUGH_EVERY == 0)):
            return Start(frame, picture, None, detection)
    where = "at options.subject" if choice.point_px else "in the media"
    raise no_person(where, "Show the whole body, 100 pixels tall or more, or send an initial_pose.")


def possible_starts(shot: Shot, detector: Detector, subject: Start, stages: Stages) -> Iterator[Start]:
    """Everyone in another view, now and then; in each frame, those dressed most like the subject come first."""
    assert subject.detection is not None
    colours, spaced = colours_of(subject.picture, subject.detection), _spaced(shot, _CENSUS_EVERY_S)
    for row, (frame, picture) in zip(spaced, shot.source.read(shot.frames[spaced]), strict=False):
        stages.report("finding", int(row), len(shot.frames))
        people = people_in(detector, picture, regions_of(picture, tiled=True), 0.5)
        ranks = [likeness(colours_of(picture, one), colours) ** 4 * one.crop.side_px for one in people]
        yield from (Start(frame, picture, None, people[index]) for index in np.argsort(ranks)[::-1])


def _spaced(shot: Shot, every_s: float) -> Array:
    time_s = shot.source.time_s[shot.frames]
    every_s = min(every_s, np.ptp(time_s) / _FEWEST_SEARCHES + 1e-6)
    return np.unique((time_s - time_s[0]) // every_s, return_index=True)[1]


def no_person(where: str, remedy: str) -> LimbwiseError:
    return LimbwiseError("no_person", f"No person was found {where}. {remedy}")
