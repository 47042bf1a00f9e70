"""What leads a tracker: the rig, the first frame, and at each later one the views that show the subject."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.particles.lift import Marks
from limbwise.body.skeleton import HEAD, JOINTS, MIRRORED, NECK, PELVIS
from limbwise.errors import LimbwiseError
from limbwise.detection.blazepose import BlazePose
from limbwise.tracking.tracker import Tracker
from limbwise.particles.appearance import AppearanceModel, Observation
from limbwise.inputs.request import Request
from limbwise.media.picture import Picture
from limbwise.methods.bayesian import infer_frames
from limbwise.methods.following import follow
from limbwise.lifting.two_stage import TwoStage
from limbwise.methods.lifting import track_of_motion
from limbwise.methods.moments import glimpses_of, pictures_at
from limbwise.tracking.start import Start, find_start
from limbwise.methods.survey import survey_views
from limbwise.progress import Stages
from limbwise.result import Notice
from limbwise.cameras.association import Member
from limbwise.cameras.camera_set import Rig
from limbwise.motion import ASSUMED_HEIGHT_M
from limbwise.optimize.windows import fit_track, resampled

_MIDLINE = np.isin(range(len(JOINTS)), [PELVIS, NECK, HEAD])
_OUTLINE_SPREADS = np.where(_MIDLINE, 0.04, 0.15)

Glimpser = Callable[[float, tuple[Picture | None, ...]], list[Observation]]
"""From a time and each view's picture then."""


@dataclass(frozen=True)
class Guide:
    rig: Rig
    appearances: list[AppearanceModel]
    height_m: float
    start: Start  # in the rig's first view
    start_s: float
    observations: list[Observation]  # at the start
    marks: list[Marks]  # at the start
    new_run: Callable[[], Glimpser]  # away from the start
    notices: list[Notice] = field(default_factory=list)


def guide_for(request: Request, stages: Stages, random: np.random.Generator) -> Guide:
    if len(request.shots) == 1:
        return _lone_view(request, stages)
    return _by_network(request, stages, random) if request.options.detector else _by_outlines(request, stages)


def _lone_view(request: Request, stages: Stages) -> Guide:
    shot, detector = request.shots[0], BlazePose() if request.options.detector else None
    rig = Rig.lone(shot.cameras[0] if shot.cameras else Camera.typical(shot.source.size), request.calibrated)
    start, appearance = find_start(shot, detector, stages), AppearanceModel(rig.cameras[0])
    start_s, height_m = shot.clock_s[start.frame], request.options.height_m or ASSUMED_HEIGHT_M

    def new_run() -> Glimpser:
        if not (detector and start.detection):
            return _all_of([appearance])
        tracker = Tracker(detector, start.picture, start.detection, start_s)

        def observations(time_s: float, pictures: tuple[Picture | None, ...]) -> list[Observation]:
            detection = pictures[0] and tracker.see(pictures[0], time_s)
            return [Observation(appearance, pictures[0], detection)] if pictures[0] and detection else []

        return observations

    first = Observation(appearance, start.picture, start.detection)
    return Guide(rig, [appearance], height_m, start, start_s, [first], [Marks(appearance.camera, start.points_px)], new_run)


def _by_network(request: Request, stages: Stages, random: np.random.Generator) -> Guide:
    """A whole-clip fit places the cameras, and says where in each view the network is to look."""
    following = follow(request, stages, random)
    state = fit_track(following.fit, following.track)
    rig, start, detector = replace(following.fit.rig, cameras=state.cameras), following.start, BlazePose()
    appearances, start_s = [AppearanceModel(camera) for camera in rig.cameras], _start_s(request, rig, start)

    def observations(time_s: float, pictures: tuple[Picture | None, ...]) -> list[Observation]:
        joints_m = resampled(state, following.track, np.array([time_s])).joints_m[0]
        return glimpses_of(joints_m, appearances, pictures, detector) if np.isfinite(joints_m).all() else []

    others = observations(start_s, (None, *next(pictures_at(request, rig, np.array([start_s])))[1:]))
    marks = [Marks(appearances[0].camera, start.points_px)]
    marks += [Marks(each.appearance.camera, each.detection.xy_px) for each in others if each.detection]
    first = [Observation(appearances[0], start.picture, start.detection), *others]
    return Guide(rig, appearances, following.fit.height_m, start, start_s, first, marks, lambda: observations, following.notices)


def _by_outlines(request: Request, stages: Stages) -> Guide:
    """The two-stage model's poses, rough as they are from outlines alone, line the views up."""

    def people_in(view: int) -> Iterator[Member]:
        shot = request.shots[view]
        alone = replace(request, shots=(shot,), frames=shot.frames)
        try:
            yield Member(view, track_of_motion(infer_frames(alone, stages, TwoStage), alone.time_s), shot.cameras)
        except LimbwiseError as error:
            if error.code != "no_person" or view == lead:
                raise

    lead = next(view for view, shot in enumerate(request.shots) if shot.initial_pose)
    start, survey = (
        find_start(request.shots[lead], None, stages),
        survey_views(request, next(people_in(lead)), people_in),
    )
    rig, appearances = survey.rig, [AppearanceModel(camera) for camera in survey.rig.cameras]
    start_s, marks = _start_s(request, rig, start), [Marks(appearances[0].camera, start.points_px)]
    for appearance, member, offset_s in list(zip(appearances, survey.members, rig.offsets_s, strict=True))[1:]:
        points_px: Array = member.track.between(member.track.keypoints_px, np.array([start_s + offset_s]))[0, 0]
        marks.append(Marks(appearance.camera, (points_px + points_px[MIRRORED]) / 2, _OUTLINE_SPREADS))
    first = _all_of(appearances)(start_s, next(pictures_at(request, rig, np.array([start_s]))))
    return Guide(rig, appearances, survey.height_m, start, start_s, first, marks, lambda: _all_of(appearances), survey.notices)


def _all_of(appearances: list[AppearanceModel]) -> Glimpser:
    return lambda _, pictures: [Observation(appearance, picture) for appearance, picture in zip(appearances, pictures, strict=True) if picture]


def _start_s(request: Request, rig: Rig, start: Start) -> float:
    return float(request.shots[rig.views[0]].clock_s[start.frame] - rig.offsets_s[0])
