"""What leads a tracker: the rig, the first frame, and at each later one the views that show the subject."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.body.lift import Marks
from limbwise.body.skeleton import HEAD, JOINTS, MIRRORED, NECK, PELVIS
from limbwise.errors import LimbwiseError
from limbwise.evidence.blazepose import BlazePose
from limbwise.evidence.follower import Follower
from limbwise.fitting.eye import Eye, Glimpse
from limbwise.inputs.request import Request
from limbwise.media.picture import Picture
from limbwise.methods.bayesian import infer_frames
from limbwise.methods.following import follow
from limbwise.methods.inference import TwoStage
from limbwise.methods.lifting import track_of_motion
from limbwise.methods.moments import glimpses_of, pictures_at
from limbwise.methods.start import Start, find_start
from limbwise.methods.survey import survey_views
from limbwise.progress import Stages
from limbwise.result import Notice
from limbwise.rig.assembly import Member
from limbwise.rig.rig import Rig
from limbwise.trajectory.motion import ASSUMED_HEIGHT_M
from limbwise.trajectory.windows import fit_track, resampled

_MIDLINE = np.isin(range(len(JOINTS)), [PELVIS, NECK, HEAD])
_OUTLINE_SPREADS = np.where(_MIDLINE, 0.04, 0.15)

Glimpser = Callable[[float, tuple[Picture | None, ...]], list[Glimpse]]
"""From a time and each view's picture then."""


@dataclass(frozen=True)
class Guide:
    rig: Rig
    eyes: list[Eye]
    height_m: float
    start: Start  # in the rig's first view
    start_s: float
    glimpses: list[Glimpse]  # at the start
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
    start, eye = find_start(shot, detector, stages), Eye(rig.cameras[0])
    start_s, height_m = shot.clock_s[start.frame], request.options.height_m or ASSUMED_HEIGHT_M

    def new_run() -> Glimpser:
        if not (detector and start.sighting):
            return _all_of([eye])
        follower = Follower(detector, start.picture, start.sighting, start_s)

        def glimpses(time_s: float, pictures: tuple[Picture | None, ...]) -> list[Glimpse]:
            sighting = pictures[0] and follower.see(pictures[0], time_s)
            return [Glimpse(eye, pictures[0], sighting)] if pictures[0] and sighting else []

        return glimpses

    first = Glimpse(eye, start.picture, start.sighting)
    return Guide(rig, [eye], height_m, start, start_s, [first], [Marks(eye.camera, start.points_px)], new_run)


def _by_network(request: Request, stages: Stages, random: np.random.Generator) -> Guide:
    """A whole-clip fit places the cameras, and says where in each view the network is to look."""
    following = follow(request, stages, random)
    state = fit_track(following.fit, following.track)
    rig, start, detector = replace(following.fit.rig, cameras=state.cameras), following.start, BlazePose()
    eyes, start_s = [Eye(camera) for camera in rig.cameras], _start_s(request, rig, start)

    def glimpses(time_s: float, pictures: tuple[Picture | None, ...]) -> list[Glimpse]:
        joints_m = resampled(state, following.track, np.array([time_s])).joints_m[0]
        return glimpses_of(joints_m, eyes, pictures, detector) if np.isfinite(joints_m).all() else []

    others = glimpses(start_s, (None, *next(pictures_at(request, rig, np.array([start_s])))[1:]))
    marks = [Marks(eyes[0].camera, start.points_px)]
    marks += [Marks(each.eye.camera, each.sighting.xy_px) for each in others if each.sighting]
    first = [Glimpse(eyes[0], start.picture, start.sighting), *others]
    return Guide(rig, eyes, following.fit.height_m, start, start_s, first, marks, lambda: glimpses, following.notices)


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
    rig, eyes = survey.rig, [Eye(camera) for camera in survey.rig.cameras]
    start_s, marks = _start_s(request, rig, start), [Marks(eyes[0].camera, start.points_px)]
    for eye, member, offset_s in list(zip(eyes, survey.members, rig.offsets_s, strict=True))[1:]:
        points_px: Array = member.track.between(member.track.keypoints_px, np.array([start_s + offset_s]))[0, 0]
        marks.append(Marks(eye.camera, (points_px + points_px[MIRRORED]) / 2, _OUTLINE_SPREADS))
    first = _all_of(eyes)(start_s, next(pictures_at(request, rig, np.array([start_s]))))
    return Guide(rig, eyes, survey.height_m, start, start_s, first, marks, lambda: _all_of(eyes), survey.notices)


def _all_of(eyes: list[Eye]) -> Glimpser:
    return lambda _, pictures: [Glimpse(eye, picture) for eye, picture in zip(eyes, pictures, strict=True) if picture]


def _start_s(request: Request, rig: Rig, start: Start) -> float:
    return float(request.shots[rig.views[0]].clock_s[start.frame] - rig.offsets_s[0])
