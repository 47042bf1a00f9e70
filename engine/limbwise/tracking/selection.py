"""Who the subject is: whom the user points at, or else the most prominent person over the whole clip."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from limbwise.detection.detector import Detector
from limbwise.detection.search import Choice
from limbwise.inputs.recording import Recording
from limbwise.progress import Stages
from limbwise.tracking.following import follow_people
from limbwise.tracking.identities import Followed, Identity
from limbwise.tracking.keyframes import KeyframeSettings
from limbwise.tracking.start import Start, find_start

_POSED_WITHIN_HEIGHTS = 0.4  # A correction lies where the network was wrong.


def follow_subject(
    recording: Recording, searched: Recording, detector: Detector, settings: KeyframeSettings, stages: Stages
) -> tuple[Start, Followed] | None:
    """With the subject first. They are looked for in the frames of `searched`."""

    def from_start(start: Start | None) -> tuple[Start, Followed] | None:
        return (start, follow_people(recording, detector, start, settings, stages)) if start else None

    def at_the_users_point() -> tuple[Start, Followed] | None:
        return from_start(find_start(searched, detector, stages))

    def ranked_by(cost: Callable[[Identity], float]) -> tuple[Start, Followed] | None:
        if not (found := from_start(find_start(replace(searched, initial_pose=None), detector, stages))):
            return None
        best = min(found[1].people, key=cost)
        if np.isinf(cost(best)) or best is found[1].people[0]:
            return None if np.isinf(cost(best)) else found
        assert best.best is not None  # They were followed only loosely, so they are followed again.
        frame, detection = best.best
        return from_start(Start(frame, next(recording.source.read([frame]))[1], detection))

    def from_the_poses(person: Identity) -> float:
        heights = [person.distance(Choice(pose.points_px()), recording.clock_s[pose.frame]) for pose in recording.poses]
        return float(np.minimum(heights, 1).mean()) if min(heights) < _POSED_WITHIN_HEIGHTS else np.inf

    if not (pose := recording.initial_pose):
        return at_the_users_point() if recording.subject_px else ranked_by(lambda person: -person.prominence)
    if len(recording.frames) == 1:
        return at_the_users_point()
    if pose.exact and not settings.every_frame and recording.frames[0] <= pose.frame <= recording.frames[-1]:
        return ranked_by(from_the_poses) or at_the_users_point()  # A frame that needed correcting is a poor start.
    return at_the_users_point() or ranked_by(from_the_poses)
