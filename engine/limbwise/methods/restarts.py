"""A correction on a frame in which the track has nobody, or somebody else, starts the track anew."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import HIPS, SHOULDERS
from limbwise.detection.blazepose import BlazePose
from limbwise.detection.keypoints import apparent_height, completed
from limbwise.inputs.initial_pose import InitialPose
from limbwise.inputs.recording import Recording
from limbwise.inputs.request import Request
from limbwise.methods.gaps import outward_keyframes
from limbwise.methods.subject import noise_of
from limbwise.tracking.keyframes import Keyframe, first_in_each_step
from limbwise.tracking.person import Person
from limbwise.tracking.redetection import redetected
from limbwise.tracking.splicing import with_keyframes
from limbwise.tracking.track import LONGEST_GAP_S

_LOST_HEIGHTS = 0.15  # A track whose hips or shoulders are further than this from a correction's does not show it.
_OUTWARD_S = 0.6  # AMDMC is trusted so long with no known pose ahead.


def restarted(request: Request, person: Person, pose: InitialPose, tick: Callable[[], None]) -> Person:
    """The pose must place both shoulders and both hips, which is what a crop needs."""
    recording, track, xy_px = request.recordings[person.view], person.track, completed(pose.points_px())
    tracked_px = track.between(track.keypoints_px, recording.clock_s[[pose.frame]])[0, 0]
    height_px = float(apparent_height(xy_px))
    off_px = np.linalg.norm((tracked_px - xy_px)[[SHOULDERS, HIPS]].mean(1), axis=1).max()
    if np.isnan(xy_px[SHOULDERS + HIPS]).any() or not height_px > 1 or off_px < _LOST_HEIGHTS * height_px:
        return person
    start = replace(Keyframe.unseen(pose.frame), xy_px=xy_px, confidence=1 + 0 * xy_px[:, 0], height_px=height_px)
    keyframes, outlined = [start], list(person.outlined)
    for route in filter(len, _routes(recording, person, pose)):
        found = redetected(recording, BlazePose(), person, start, route, tick) if request.has_masks else []
        since_s = np.abs(recording.clock_s[route] - recording.clock_s[pose.frame])
        tracked = np.isin(route[since_s < LONGEST_GAP_S], person.frames[track.seen[:, 0]]).any()
        if not found and not tracked and len(near := route[since_s < _OUTWARD_S]):
            found = outward_keyframes(request, person, start, int(near[-1]), tick)
            frames = [int(near[0]), found[-1].frame] if found else []
            outlined += [(min(frames), max(frames))] if frames else []
        keyframes += found
    keyframes.sort(key=lambda each: each.frame)
    return replace(with_keyframes(person, recording, keyframes, noise_of(request)), outlined=tuple(outlined))


def _routes(recording: Recording, person: Person, pose: InitialPose) -> tuple[Array, Array]:
    """The frames that lead away from a correction, backwards and forwards, as far as a cut or the next correction."""
    frames = recording.frames[person.shots_of(recording.frames) == person.shots_of(pose.frame)]
    spaced = first_in_each_step(recording.clock_s[frames] - recording.clock_s[pose.frame])
    frames = np.union1d(frames[spaced], frames[-1:])
    others = [each.frame for each in recording.poses if each.exact and each is not pose]
    frames = frames[~np.isin(frames, others) & (np.searchsorted(others, frames) == np.searchsorted(others, pose.frame))]
    return frames[frames < pose.frame][::-1], frames[frames > pose.frame]
