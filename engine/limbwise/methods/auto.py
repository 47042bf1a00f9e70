"""The default method: the network proposes, the two-stage model lifts, and one fit makes it a body in motion."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.body.frames import body_through
from limbwise.body.parts import Shape
from limbwise.errors import LimbwiseError
from limbwise.cameras.vanishing_points import Perspective, perspective_of
from limbwise.silhouettes.window import window_around
from limbwise.inputs.checks import MIN_JOINTS_WITHOUT_DETECTOR
from limbwise.inputs.request import Request
from limbwise.media.playback import frames_at
from limbwise.methods.bayesian import infer_frames
from limbwise.methods.following import WHOLE, Recipe, follow
from limbwise.lifting.two_stage import TwoStage
from limbwise.methods.lifting import track_of_motion
from limbwise.tracking.keyframes import Look
from limbwise.methods.second_look import settle_hard_frames
from limbwise.methods.samplers import track as track_parts
from limbwise.silhouettes.overlap import fit_to_silhouette
from limbwise.missing import known_mean
from limbwise.progress import Stages
from limbwise.cameras.camera_set import Rig
from limbwise.tracking.track import Track
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.scoring import make_scorer
from limbwise.optimize.fit import ClipFit
from limbwise.motion import FIT_METRICS, Motion
from limbwise.optimize.reading import read_motion
from limbwise.optimize.state import State
from limbwise.optimize.windows import fit_track, refit_track, resampled


def auto(request: Request, stages: Stages, recipe: Recipe = WHOLE) -> Motion:
    options, random = request.options, np.random.default_rng(request.options.seed)
    if not options.detector:
        return _without_network(request, stages)
    scorer = make_scorer(options.renderer)
    try:
        following = follow(request, stages, random, recipe)
    except LimbwiseError as error:
        return _after_failed_detection(request, stages, error)
    fit, track = following.fit, following.track
    state = fit_track(fit, track) if recipe.clip_fit else fit.first_guess(track, deepened=False)
    schedule = Schedule.for_tracking(fit.height_m).given(options)
    if recipe.hard_frames:
        settled = settle_hard_frames(request, following, state, scorer, schedule, random, stages)
        if settled is not track:
            state = refit_track(fit, track := settled, state)
    motion = read_motion(fit, track, state, request.time_s, random)
    motion.fit = _fits(request, following.looks, track, state, motion)
    return replace(motion, device=scorer.device, settings=schedule.settings, notices=motion.notices + following.notices)


def _after_failed_detection(request: Request, stages: Stages, error: LimbwiseError) -> Motion:
    """One camera and an initial pose are enough without the network."""
    pose = request.shots[0].initial_pose if len(request.shots) == 1 else None
    if error.code != "no_person" or not pose or len(pose.xy_px) < MIN_JOINTS_WITHOUT_DETECTOR:
        raise error
    try:
        blind = replace(request, options=request.options.model_copy(update={"detector": False}))
        motion = _without_network(blind, stages)
    except LimbwiseError as second:
        raise error if second.code == "no_person" else second from None
    message = "The network saw nobody at the initial pose, so silhouettes and colours alone were used."
    motion.warn("detector_failed", message, np.ones(len(request.frames), bool))
    return motion


def _without_network(request: Request, stages: Stages) -> Motion:
    """AMDMC from the initial pose, or else the two-stage model, takes the network's place."""
    posed, total = any(shot.initial_pose for shot in request.shots), len(request.frames)
    rough = track_parts(request, stages, amdmc) if posed else infer_frames(request, stages, TwoStage)
    track, shot = track_of_motion(rough, request.time_s), request.shots[rough.rig.views[0]]
    picture = next((picture for _, picture in shot.source.read(shot.frames)), None)
    perspective = (perspective_of(picture) if picture else None) or Perspective.typical(shot.source.size)
    rig = rough.rig if request.calibrated else Rig.lone(Camera(shot.source.size, perspective.focal_px))
    offsets = np.zeros_like(rough.xyz_m[0])
    fit = ClipFit(
        request.model, rig, (perspective,), rough.height_m, offsets, lambda: stages.report("fitting", 0, total)
    )
    motion = read_motion(fit, track, fit_track(fit, track), request.time_s, np.random.default_rng(request.options.seed))
    message = "With no detector and no initial pose, outlines alone give the pose, and often a wrong one. Send either."
    motion.warn("outlines_only", message, np.full(total, not posed))
    notices = rough.notices + motion.notices
    return replace(motion, fit=rough.fit, device=rough.device, settings=rough.settings, notices=notices)


def _fits(request: Request, looks: list[list[Look]], track: Track, state: State, motion: Motion) -> Array:
    """[selected frame, metric]: the mean over the views in which the network looked at that moment."""
    fits, shape = np.full((len(looks), len(request.frames), len(FIT_METRICS)), np.nan), Shape(motion.height_m)
    for view, (camera, offset_s) in enumerate(zip(motion.rig.cameras, motion.rig.offsets_s, strict=True)):
        time_s = np.array([look.time_s for look in looks[view]]) - offset_s
        poses_m, frames = resampled(state, track, time_s).joints_m, frames_at(request.shots[0].clock_s, time_s)
        found = np.flatnonzero(np.isfinite(poses_m).all((1, 2)))
        for index, body in zip(found, body_through(poses_m[found]), strict=True):
            if frames[index] in request.rows and (look := looks[view][index]).mask:
                window, misses_px = (
                    window_around(camera, poses_m[index], shape.height_m),
                    camera.project(poses_m[index]) - look.xy_px,
                )
                silhouette, row = look.silhouette(window, camera), request.rows[frames[index]]
                fits[view, row] = fit_to_silhouette(body, shape, silhouette, window, camera, misses_px)
    return known_mean(fits, 0)
