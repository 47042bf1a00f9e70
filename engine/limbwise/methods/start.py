"""Where a job starts: the frame in which the subject is known, and the way from there to all the others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS
from limbwise.errors import LimbwiseError
from limbwise.evidence.detector import Detector, Sighting
from limbwise.evidence.follower import Follower
from limbwise.evidence.subject import Choice, choose
from limbwise.inputs.request import Request
from limbwise.media.picture import Picture
from limbwise.media.source import read_backwards
from limbwise.progress import Stages

_SEARCH_EVERY_S, _FEWEST_SEARCHES = 0.2, 8
_THOROUGH_EVERY = 5
_MAX_STEP_S = 0.15  # between frames on the way from the initial pose to the selected part


@dataclass(frozen=True)
class Start:
    frame: int
    picture: Picture
    clicks_px: Array | None  # [joint, 2] of the initial pose
    sighting: Sighting | None

    @property
    def points_px(self) -> Array:
        """The user's joints where they placed any, and else the network's."""
        found_px = np.full((len(JOINTS), 2), np.nan) if self.sighting is None else self.sighting.xy_px
        return found_px if self.clicks_px is None else np.where(np.isnan(self.clicks_px), found_px, self.clicks_px)


def find_start(request: Request, detector: Detector | None, stages: Stages) -> Start:
    """The initial pose's frame, or else the first selected frame that shows the subject."""
    stages.report("finding", 0, len(request.frames))
    source, pose = request.shots[0].source, request.shots[0].initial_pose
    if pose is not None:
        picture = next((picture for _, picture in source.read([pose.frame])), None)
        if picture is None:
            raise LimbwiseError("unreadable_media", f"Frame {pose.frame}, which initial_pose is on, does not decode.")
        sighting = choose(detector, picture, Choice(joints_px=pose.points_px())) if detector else None
        if detector and not sighting:
            raise no_person(f"at the initial pose in frame {pose.frame}", "Check its pixels, or place more joints.")
        return Start(pose.frame, picture, pose.points_px(), sighting)
    choice = Choice(point_px=request.options.subject)
    time_s = source.time_s[request.frames]
    every_s = min(_SEARCH_EVERY_S, np.ptp(time_s) / _FEWEST_SEARCHES + 1e-6)
    _, spaced = np.unique((time_s - time_s[0]) // every_s, return_index=True)
    for attempt, (frame, picture) in enumerate(source.read(request.frames[spaced]) if detector else ()):
        stages.report("finding", int(spaced[attempt]), len(request.frames))
        if detector and (sighting := choose(detector, picture, choice, thorough=attempt % _THOROUGH_EVERY == 0)):
            return Start(frame, picture, None, sighting)
    where = "at options.subject" if choice.point_px else "in the media"
    raise no_person(where, "Show the whole body, 100 pixels tall or more, or send an initial_pose.")


def no_person(where: str, remedy: str) -> LimbwiseError:
    return LimbwiseError("no_person", f"No person was found {where}. {remedy}")


def onward(request: Request, start_frame: int) -> list[Iterator[tuple[int, Picture]]]:
    """Two runs of frames that lead away from the start, forwards and backwards, through all the selected ones."""
    frames, time_s = request.frames, request.shots[0].source.time_s
    between = np.r_[start_frame : frames[0], frames[-1] : start_frame]
    _, spaced = np.unique(time_s[between] // _MAX_STEP_S, return_index=True)
    route = np.union1d(frames, between[spaced])
    return [
        request.shots[0].source.read(route[route > start_frame]),
        read_backwards(request.shots[0].source, route[route < start_frame]),
    ]


def sighted(request: Request, detector: Detector, start: Start) -> Iterator[tuple[int, Picture, Sighting | None]]:
    """The start, then each frame of the runs from it, with the subject as the network sees them there."""
    assert start.sighting is not None
    yield start.frame, start.picture, start.sighting
    for run in onward(request, start.frame):
        follower = Follower(detector, start.picture, start.sighting, true_time_s(request, start.frame))
        for frame, picture in run:
            yield frame, picture, follower.see(picture, true_time_s(request, frame))


def true_time_s(request: Request, frame: int) -> float:
    fps = request.options.capture_fps
    return frame / fps if fps else float(request.shots[0].source.time_s[frame])
