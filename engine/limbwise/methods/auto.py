"""The default method: the network proposes, the two-stage model lifts, and one fit makes it a body in motion."""

from dataclasses import dataclass, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.errors import LimbwiseError
from limbwise.evidence import weights
from limbwise.evidence.blazepose import BlazePose
from limbwise.evidence.calibration import calibration
from limbwise.evidence.perspective import Perspective, perspective_of
from limbwise.evidence.window import window_around
from limbwise.inputs.checks import MIN_JOINTS_WITHOUT_DETECTOR
from limbwise.inputs.request import Request
from limbwise.methods.bayesian import infer_frames
from limbwise.methods.inference import TwoStage
from limbwise.methods.lifting import make_track, track_of_motion
from limbwise.methods.looks import Look, gather_looks
from limbwise.methods.second_look import settle_hard_frames
from limbwise.methods.start import find_start
from limbwise.methods.tracking import track as track_parts
from limbwise.metrics.fit import fit_to_silhouette
from limbwise.progress import Stages
from limbwise.samplers.amdmc import amdmc
from limbwise.samplers.schedule import Schedule
from limbwise.scoring import make_scorer
from limbwise.trajectory.fit import ClipFit
from limbwise.trajectory.motion import ASSUMED_HEIGHT_M, Motion
from limbwise.trajectory.reading import read_motion
from limbwise.trajectory.state import State
from limbwise.trajectory.windows import fit_track

_LANDMARK_MODEL = weights.HEAVY
_MOVING_SHARE = 0.15  # of the looks; beyond it, one frame's up is not the clip's


@dataclass(frozen=True)
class Recipe:
    """The stages that run, so that a benchmark can weigh each."""

    second_opinions: bool = True
    perspective: bool = True
    clip_fit: bool = True
    contact: bool = True
    hard_frames: bool = True


def auto(request: Request, stages: Stages, recipe: Recipe = Recipe()) -> Motion:
    if not request.options.detector:
        return _without_network(request, stages)
    options, size = request.options, request.shots[0].source.size
    scorer, detector, known = make_scorer(options.renderer), BlazePose(_LANDMARK_MODEL), calibration(_LANDMARK_MODEL)
    try:
        start = find_start(request, detector, stages)
    except LimbwiseError as error:
        if (
            error.code != "no_person"
            or not request.shots[0].initial_pose
            or len(request.shots[0].initial_pose.xy_px) < MIN_JOINTS_WITHOUT_DETECTOR
        ):
            raise
        try:
            motion = _without_network(replace(request, options=options.model_copy(update={"detector": False})), stages)
        except LimbwiseError as second:
            raise error if second.code == "no_person" else second from None
        message = "The network saw nobody at the initial pose, so silhouettes and colours alone were used."
        motion.warn("detector_failed", message, np.ones(len(request.frames), bool))
        return motion
    looks = gather_looks(request, detector, start, stages, recipe.second_opinions)

    stages.report("lifting", 0, len(looks))
    random, height_m = np.random.default_rng(options.seed), options.height_m or ASSUMED_HEIGHT_M
    perspective = (perspective_of(start.picture) if recipe.perspective else None) or Perspective.typical(size)
    if np.mean([look.camera_moving for look in looks]) > _MOVING_SHARE:
        perspective = replace(Perspective.typical(size), focal_px=perspective.focal_px)
    network = TwoStage(request.model, detector=True, silhouette=False)
    frames, track = make_track(looks, start, Camera(size, perspective.focal_px), network, known, random, stages)

    total = len(request.frames)
    fit = ClipFit(
        request.model, perspective, height_m, known.offsets, lambda: stages.report("fitting", 0, total), recipe.contact
    )
    state, deviations_m = (
        fit_track(fit, track, random)
        if recipe.clip_fit
        else (fit.first_guess(track, deepened=False), np.nan * track.spreads)
    )
    schedule = Schedule.for_tracking(height_m).given(options)
    if recipe.hard_frames:
        settled = settle_hard_frames(
            request, frames, track, state, height_m, detector, scorer, schedule, random, stages
        )
        if settled is not track:
            state, deviations_m = fit_track(fit, track := settled, random, state)
    motion = read_motion(
        fit, track, state, deviations_m, request.time_s, size, _fits(request, looks, frames, state, height_m)
    )
    motion.device = scorer.device
    motion.settings = schedule.settings
    return motion


def _without_network(request: Request, stages: Stages) -> Motion:
    """AMDMC from the initial pose, or else the two-stage model, takes the network's place."""
    rough = (
        track_parts(request, stages, amdmc)
        if request.shots[0].initial_pose
        else infer_frames(request, stages, TwoStage)
    )
    track, size, total = track_of_motion(rough, request.time_s), request.shots[0].source.size, len(request.frames)
    picture = next((picture for _, picture in request.shots[0].source.read(request.frames)), None)
    perspective = (perspective_of(picture) if picture else None) or Perspective.typical(size)
    fit = ClipFit(
        request.model,
        perspective,
        rough.height_m,
        np.zeros_like(rough.xyz_m[0]),
        lambda: stages.report("fitting", 0, total),
    )
    state, deviations_m = fit_track(fit, track, np.random.default_rng(request.options.seed))
    motion = read_motion(fit, track, state, deviations_m, request.time_s, size, rough.fit)
    message = "With no detector and no initial pose, outlines alone give the pose, and often a wrong one. Send either."
    motion.warn("outlines_only", message, np.full(total, request.shots[0].initial_pose is None))
    return replace(motion, device=rough.device, settings=rough.settings, notices=rough.notices + motion.notices)


def _fits(request: Request, looks: list[Look], frames: Array, state: State, height_m: float) -> Array:
    """[selected frame, metric], known where the network looked."""
    camera, fits = Camera(request.shots[0].source.size, state.focal_px), np.full((len(request.frames), 3), np.nan)
    rows = request.rows
    for look in looks:
        if look.frame in rows and look.mask:
            joints_m = state.joints_m[np.searchsorted(frames, look.frame)]
            window = window_around(camera, joints_m, height_m)
            fits[rows[look.frame]] = fit_to_silhouette(
                joints_m, height_m, look.silhouette(window, camera), window, camera, look.xy_px
            )
    return fits
