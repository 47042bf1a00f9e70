"""Who the subject is: whom the user points at, or else the most prominent person over the whole clip."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from limbwise.detection.detector import Detector
from limbwise.detection.search import Choice, prominence
from limbwise.inputs.recording import Recording
from limbwise.progress import Stages
from limbwise.tracking.following import track_people
from limbwise.tracking.identities import Identity, TrackedPeople
from limbwise.tracking.keyframes import KeyframeSettings
from limbwise.tracking.start import Start, find_start
from limbwise.tracking.tracker import everyone_beside

_POSED_WITHIN_HEIGHTS = 0.4  # A correction lies where the network was wrong.


def follow_subject(
    recording: Recording, searched: Recording, detector: Detector, settings: KeyframeSettings, stages: Stages
) -> tuple[Start, TrackedPeople] | None:
    """With the subject first. They are looked for in the frames of `searched`."""

    def followed(start: Start | None, anyone: bool = False) -> tuple[Start, TrackedPeople] | None:
        if not start:
            return None
        first = everyone_beside(detector, start.picture, start.detection, settings.everyone)
        first.sort(key=lambda seen: -prominence(seen.detection) * anyone)
        return replace(start, detection=first[0].detection), track_people(
            recording, detector, start.frame, first, settings, stages
        )

    def at_the_users_point() -> tuple[Start, TrackedPeople] | None:
        return followed(find_start(searched, detector, stages))

    def ranked_by(cost: Callable[[Identity], float]) -> tuple[Start, TrackedPeople] | None:
        start = find_start(replace(searched, initial_pose=None), detector, stages)
        if not (found := followed(start, anyone=not searched.subject_px)):
            return None
        best = min(found[1].people, key=cost)
        if np.isinf(cost(best)) or best is found[1].people[0]:
            return None if np.isinf(cost(best)) else found
        assert best.best is not None  # Only the first was followed as a subject is, so they are followed again.
        frame, crop = best.best
        picture = next(recording.source.read([frame]))[1]
        return followed(Start(frame, picture, detector.detect(picture, crop)))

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
