"""The network follows the subject through every view."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from limbwise.geometry.camera import Camera
from limbwise.errors import LimbwiseError
from limbwise.detection import weights
from limbwise.detection.blazepose import BlazePose
from limbwise.detection.noise_model import calibration
from limbwise.detection.detector import Detector
from limbwise.cameras.vanishing_points import Perspective, perspective_of
from limbwise.inputs.request import Request
from limbwise.lifting.two_stage import TwoStage
from limbwise.methods.lifting import make_track
from limbwise.tracking.keyframes import Look, gather_looks
from limbwise.tracking.start import Start, find_start, no_person, possible_starts
from limbwise.methods.survey import settled, survey_views
from limbwise.priors.model import Model
from limbwise.progress import Stages
from limbwise.result import Notice
from limbwise.cameras.association import Member
from limbwise.tracking.track import Track
from limbwise.thread_pool import BoundedThreadPool
from limbwise.optimize.fit import ClipFit

_LANDMARK_MODEL = weights.HEAVY
_MOVING_SHARE = 0.15  # of the looks; beyond it, one frame's up is not the clip's
_SAME_PERSON_SIDES = 0.1


@dataclass(frozen=True)
class Recipe:
    """The stages of `auto` that run, so that a benchmark can weigh each."""

    second_opinions: bool = True
    perspective: bool = True
    clip_fit: bool = True
    contact: bool = True
    hard_frames: bool = True


WHOLE = Recipe()


@dataclass(frozen=True)
class Following:
    detector: Detector
    start: Start  # in the rig's first view
    looks: list[list[Look]]  # [view of the rig][look]
    fit: ClipFit
    track: Track
    notices: list[Notice]


def follow(request: Request, stages: Stages, random: np.random.Generator, recipe: Recipe = WHOLE) -> Following:
    detector, known = BlazePose(_LANDMARK_MODEL), calibration(_LANDMARK_MODEL)
    lead, start = _first_start(request, detector, stages)
    network = _lifter(request.model)
    behind: dict[Track, tuple[list[Look], Perspective]] = {}

    def followed(view: int, start: Start) -> Member:
        shot, size = request.shots[view], request.shots[view].source.size
        with BoundedThreadPool() as pool:
            wanted = recipe.perspective and (view == lead or not shot.cameras)
            lines = pool.submit(perspective_of, start.picture) if wanted else None
            looks = gather_looks(shot, detector, start, stages, recipe.second_opinions)
        stages.report("lifting", 0, len(looks))
        perspective = (lines.result() if lines else None) or Perspective.typical(size)
        if np.mean([look.camera_moving for look in looks]) > _MOVING_SHARE:
            perspective = replace(Perspective.typical(size), focal_px=perspective.focal_px)
        cameras = shot.cameras or (Camera(size, perspective.focal_px),)
        track = make_track(looks, start, cameras[0].at_origin(), network, known, random, stages)
        behind[track] = looks, perspective
        return Member(view, track, cameras)

    def people_in(view: int) -> Iterator[Member]:
        shot, tried = request.shots[view], list[Track]()
        for other in possible_starts(shot, detector, start, stages):
            if not any(_covers(track, shot.clock_s[other.frame], other) for track in tried):
                yield (member := followed(view, other))
                tried.append(member.track)

    survey, total = survey_views(request, followed(lead, start), people_in), len(request.frames)
    looks, perspectives = zip(*(behind[member.track] for member in survey.members), strict=True)
    fit = ClipFit(
        request.model, survey.rig, perspectives[:1] if request.calibrated else perspectives, survey.height_m,
        known.offsets, lambda: stages.report("fitting", 0, total), recipe.contact,
    )  # fmt: skip
    fit, track, notices = settled(request, survey, fit)
    if not len(track.time_s):
        raise no_person("in the selected frames", "Check start_s and end_s.")
    return Following(detector, start, list(looks), fit, track, notices)


@lru_cache(maxsize=1)
def _lifter(model: Model) -> TwoStage:
    return TwoStage(model, detector=True, silhouette=False)


def _first_start(request: Request, detector: Detector, stages: Stages) -> tuple[int, Start]:
    """The view in which the user points the subject out, or else the first that shows anyone."""
    pointed = [view for view, shot in enumerate(request.shots) if shot.initial_pose or shot.subject_px]
    views = pointed[-1:] or range(len(request.shots))
    shots = replace(request.shots[0], frames=request.frames), *request.shots[1:]
    for view in views[:-1]:
        try:
            return view, find_start(shots[view], detector, stages)
        except LimbwiseError as error:
            if error.code != "no_person":
                raise
    return views[-1], find_start(shots[views[-1]], detector, stages)


def _covers(track: Track, time_s: float, start: Start) -> bool:
    assert start.detection is not None
    misses_px = np.linalg.norm(track.between(track.keypoints_px, np.array([time_s])) - start.detection.xy_px, axis=-1)
    return bool(np.median(misses_px) < _SAME_PERSON_SIDES * start.detection.crop.side_px)
