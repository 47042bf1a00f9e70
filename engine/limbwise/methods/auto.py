"""The default method: keypoints are tracked, a network lifts them, and one fit makes them a body in motion."""

from dataclasses import dataclass, field, replace

import numpy as np

from limbwise.body.model import OFFSETS
from limbwise.cameras.voting import outvoted
from limbwise.errors import LimbwiseError
from limbwise.inputs.checks import MIN_JOINTS_WITHOUT_DETECTOR
from limbwise.inputs.request import Request
from limbwise.lifting.temporal import lift
from limbwise.lifting.two_stage import TwoStage
from limbwise.methods.bayesian import infer_frames
from limbwise.methods.corrections import with_corrections
from limbwise.methods.fitted_motion import fit_metrics, fitted_motion
from limbwise.methods.outlines import person_in_motion
from limbwise.methods.samplers import track_parts
from limbwise.methods.subject import Subject, noise_of, people_by_view, scene_perspective, subject_in_views
from limbwise.methods.views import Views, adjusted_views, joined_views
from limbwise.motion import Motion
from limbwise.optimize.problem import Problem
from limbwise.optimize.settings import FitSettings
from limbwise.optimize.windows import fit_track
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.progress import Stages
from limbwise.tracking.keyframes import KeyframeSettings
from limbwise.tracking.start import no_person


@dataclass(frozen=True)
class Settings:
    keyframes: KeyframeSettings = field(default_factory=KeyframeSettings)
    fit: FitSettings = field(default_factory=FitSettings)
    scene_lines: bool = True  # read the focal length and up from vanishing points


def auto(request: Request, stages: Stages, settings: Settings = Settings()) -> Motion:
    if not request.has_keypoints:
        return _without_network(request, stages)
    try:
        first, others = people_by_view(request, settings.keyframes, stages)
    except LimbwiseError as error:
        return _after_failed_detection(request, stages, error)
    subject = subject_in_views(request, first, others, sided=True, lines=settings.scene_lines)
    subject = with_corrections(request, subject, stages)
    views, problem = problem_of(request, subject, settings.fit, stages)
    state = fit_track(problem)
    motion = fitted_motion(problem, state, request.time_s, np.random.default_rng(request.options.seed))
    return replace(
        motion, fit=fit_metrics(request, subject.people, problem, state), notices=motion.notices + views.notices
    )


def problem_of(request: Request, subject: Subject, settings: FitSettings, stages: Stages) -> tuple[Views, Problem]:
    """From the 2D tracks to the cameras and the lifted poses."""
    total, offsets = len(request.frames), noise_of(request).offsets
    stages.report("lifting", 0, total)
    views = adjusted_views(request, joined_views(request, subject, sided=True), offsets)
    track = views.track(request.time_s)
    if not len(track.time_s):
        raise no_person("in the selected frames", "Check start_s and end_s.")
    if len(views.cameras.views) > 1:
        track = outvoted(views.cameras.cameras, track, views.height_m)
    problem = views.problem(request, track, offsets)
    return views, replace(problem, settings=settings, tick=lambda: stages.report("fitting", 0, total))


def _after_failed_detection(request: Request, stages: Stages, error: LimbwiseError) -> Motion:
    """One camera and an initial pose are enough without the network."""
    recording = request.recordings[0]
    pose = recording.initial_pose if len(request.recordings) == 1 and not recording.keypoints else None
    if error.code != "no_person" or not pose or len(pose.xy_px) < MIN_JOINTS_WITHOUT_DETECTOR:
        raise error
    try:
        motion = _without_network(
            replace(request, options=request.options.model_copy(update={"detector": False})), stages
        )
    except LimbwiseError as second:
        raise error if second.code == "no_person" else second from None
    message = "The network saw nobody at the initial pose, so silhouettes and colours alone were used."
    motion.warn("detector_failed", message, np.ones(len(request.frames), bool))
    return motion


def _without_network(request: Request, stages: Stages) -> Motion:
    """AMDMC from the initial pose, or else the two-stage model, gives the keypoints."""
    posed, total = any(recording.initial_pose for recording in request.recordings), len(request.frames)
    rough = track_parts(request, stages, amdmc) if posed else infer_frames(request, stages, TwoStage)
    person, cameras = person_in_motion(request, rough), rough.cameras
    perspective = scene_perspective(request.recordings[person.view], person)
    if not request.calibrated:
        cameras = replace(cameras, cameras=(replace(cameras.cameras[0], focal_px=perspective.focal_px),))
    lifts = lift(person.track, cameras.cameras, [None] * len(cameras.views), request.model.temporal)
    problem = Problem(
        person.track, lifts, cameras, (perspective,), rough.height_m, np.zeros_like(OFFSETS), request.model,
        tick=lambda: stages.report("fitting", 0, total),
    )  # fmt: skip
    motion = fitted_motion(problem, fit_track(problem), request.time_s, np.random.default_rng(request.options.seed))
    message = "With no detector and no initial pose, outlines alone give the pose, and often a wrong one. Send either."
    motion.warn("outlines_only", message, np.full(total, not posed))
    return replace(
        motion, fit=rough.fit, device=rough.device, settings=rough.settings, notices=rough.notices + motion.notices
    )
