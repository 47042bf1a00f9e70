"""What the samplers are given: the cameras, and at each moment the views that show the subject."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import HEAD, JOINTS, MIRRORED, NECK, PELVIS
from limbwise.cameras.camera_set import CameraSet
from limbwise.errors import LimbwiseError
from limbwise.geometry.camera import Camera
from limbwise.inputs.request import Request
from limbwise.lifting.two_stage import TwoStage
from limbwise.media.playback import frames_at, read_each
from limbwise.methods.association import scene_perspective, subject_in_views
from limbwise.methods.bayesian import infer_frames
from limbwise.methods.outlines import person_in_motion
from limbwise.methods.subject import people_by_view
from limbwise.methods.views import adjusted_views, joined_views
from limbwise.motion import ASSUMED_HEIGHT_M
from limbwise.particles.appearance import AppearanceModel, Observation
from limbwise.particles.lift import ImagePoints
from limbwise.particles.samplers.ground import Ground
from limbwise.progress import Stages
from limbwise.result import Notice
from limbwise.tracking.keyframes import EVERY_FRAME
from limbwise.tracking.person import Person

_OUTLINE_SIGMAS = np.where(np.isin(range(len(JOINTS)), [PELVIS, NECK, HEAD]), 0.04, 0.15)
_MEASURED_TILT_RAD, _ASSUMED_TILT_RAD = np.radians([2, 15])  # sigmas of up, with the scene's lines and without


@dataclass(frozen=True)
class SamplerViews:
    cameras: CameraSet
    height_m: float
    start_frame: int  # of the first view in `cameras`
    people: list[Person] = field(default_factory=list)  # [view], where there are keypoints
    outline_points: list[ImagePoints] = field(
        default_factory=list
    )  # of the later views at the start, where there are none
    notices: list[Notice] = field(default_factory=list)
    ground: Ground | None = None  # for one view with no keypoints

    def start_s(self, request: Request) -> float:
        return float(request.recordings[self.cameras.views[0]].clock_s[self.start_frame] - self.cameras.offsets_s[0])

    def observations(
        self, request: Request, appearances: list[AppearanceModel], time_s: Array
    ) -> Iterator[tuple[list[Observation], Array]]:
        """For each of some rising or falling times: what shows the subject, and [view] which views have a picture."""
        recordings = [request.recordings[view] for view in self.cameras.views]
        frames = [
            frames_at(recording.clock_s, self.cameras.own_time_s(view, time_s))
            for view, recording in enumerate(recordings)
        ]
        readers = [read_each(recording.source, own) for recording, own in zip(recordings, frames, strict=True)]
        for row, pictures in enumerate(zip(*readers, strict=True)):
            tracked = [self.people[view].in_frame(own[row]) if self.people else None for view, own in enumerate(frames)]
            observations = [
                Observation(appearance, picture, pose)
                for appearance, picture, pose in zip(appearances, pictures, tracked, strict=True)
                if picture and (pose or not self.people)
            ]
            yield observations, np.array([picture is not None for picture in pictures])


def sampler_views(request: Request, stages: Stages) -> SamplerViews:
    if len(request.recordings) > 1:
        return _by_keypoints(request, stages) if request.has_keypoints else _by_outlines(request, stages)
    recording, height_m = request.recordings[0], request.options.height_m or ASSUMED_HEIGHT_M
    cameras = CameraSet.lone(
        recording.cameras[0] if recording.cameras else Camera.typical(recording.source.size), request.calibrated
    )
    if recording.initial_pose and not request.has_keypoints:
        found = scene_perspective(recording, recording.initial_pose.frame)
        if not request.calibrated:
            cameras = CameraSet.lone(Camera(recording.source.size, found.focal_px))
        ground = Ground(found.up, _MEASURED_TILT_RAD if found.measured else _ASSUMED_TILT_RAD, height_m)
        return SamplerViews(cameras, height_m, recording.initial_pose.frame, ground=ground)
    person = people_by_view(request, EVERY_FRAME, stages)[0]
    return SamplerViews(cameras, height_m, person.start_frame, [person])


def _by_keypoints(request: Request, stages: Stages) -> SamplerViews:
    subject = subject_in_views(request, *people_by_view(request, EVERY_FRAME, stages), sided=True)
    views = adjusted_views(request, joined_views(request, subject, sided=True))
    return SamplerViews(
        views.cameras, views.height_m, subject.people[0].start_frame, subject.people, notices=views.notices
    )


def _by_outlines(request: Request, stages: Stages) -> SamplerViews:
    """The two-stage model's poses, rough as they are from outlines alone, line the views up."""
    lead, pose = next(
        (view, recording.initial_pose) for view, recording in enumerate(request.recordings) if recording.initial_pose
    )
    people: dict[int, Iterator[Person]] = {}
    for view, recording in enumerate(request.recordings):
        alone = replace(request, recordings=(recording,), frames=recording.frames)
        try:
            people[view] = iter([replace(person_in_motion(alone, infer_frames(alone, stages, TwoStage)), view=view)])
        except LimbwiseError as error:
            if error.code != "no_person" or view == lead:
                raise
    subject = subject_in_views(request, next(people.pop(lead)), people, sided=False, lines=False)
    views = joined_views(request, subject, sided=False)
    found = SamplerViews(views.cameras, views.height_m, pose.frame, notices=views.notices)
    for camera, match, offset_s in list(
        zip(views.cameras.cameras, subject.matches, views.cameras.offsets_s, strict=True)
    )[1:]:
        points_px = match.track.between(match.track.keypoints_px, np.array([found.start_s(request) + offset_s]))[0, 0]
        found.outline_points.append(
            ImagePoints(camera, (points_px[: len(JOINTS)] + points_px[MIRRORED]) / 2, _OUTLINE_SIGMAS)
        )
    return found
