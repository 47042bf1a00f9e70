"""With no keypoints, the joints that were found frame by frame go through the whole-clip fit."""

from dataclasses import replace
from functools import partial

import numpy as np

from limbwise.body.model import OFFSETS
from limbwise.body.occlusion import hidden_by_body
from limbwise.body.skeleton import HIPS, JOINTS, SHOULDERS
from limbwise.inputs.request import Request
from limbwise.lifting.temporal import lift
from limbwise.methods.association import scene_perspective
from limbwise.methods.fitted_motion import fitted_motion
from limbwise.methods.leg_sides import with_leg_swaps_resolved
from limbwise.methods.outlines import person_in_motion
from limbwise.methods.samplers import track_parts
from limbwise.motion import Motion
from limbwise.optimize.problem import Problem
from limbwise.optimize.windows import fit_track
from limbwise.particles.samplers.amdmc import Sampler
from limbwise.progress import Stages
from limbwise.resampling import nearest
from limbwise.tracking.person import Person
from limbwise.tracking.track import Track

_SEEN_SIGMA, _HIDDEN_SIGMA = 0.008, 0.025  # of a sampler's joint in the picture, in body heights


def sample_and_fit(request: Request, stages: Stages, sampler: Sampler) -> Motion:
    """The fit bridges what a pillar hid, smooths the depths, and bounds the errors."""
    rough = track_parts(request, stages, sampler)
    if request.has_keypoints or np.isnan(rough.xyz_m).all():
        return rough
    person = person_in_motion(request, rough)
    track = _weighed(request, rough, person.track)
    if len(rough.cameras.views) == 1:
        posed = np.zeros(len(track.time_s), bool)
        recording = request.recordings[person.view]
        posed[nearest(recording.clock_s[[pose.frame for pose in recording.poses]], track.time_s)] = True
        tick = partial(stages.report, "fitting", 0, len(request.frames))
        track = with_leg_swaps_resolved(track, rough.cameras.cameras[0], request.model.temporal, posed, tick)
    return fit_to_outlines(request, stages, rough, replace(person, track=track))


def fit_to_outlines(request: Request, stages: Stages, rough: Motion, person: Person) -> Motion:
    """`person` has the joints of `rough` for keypoints."""
    cameras, perspective = rough.cameras, scene_perspective(request.recordings[person.view], person.start_frame)
    if not request.calibrated:
        cameras = replace(cameras, cameras=(replace(cameras.cameras[0], focal_px=perspective.focal_px),))
    ups = [perspective.up if perspective.measured and not view else None for view in range(len(cameras.views))]
    problem = Problem(
        person.track, lift(person.track, cameras.cameras, ups, request.model.temporal), cameras, (perspective,),
        rough.height_m, np.zeros_like(OFFSETS), request.model,
        tick=lambda: stages.report("fitting", 0, len(request.frames)),
    )  # fmt: skip
    motion = fitted_motion(problem, fit_track(problem), request.time_s, np.random.default_rng(request.options.seed))
    return replace(
        motion, fit=rough.fit, device=rough.device, settings=rough.settings, notices=rough.notices + motion.notices
    )


def _weighed(request: Request, rough: Motion, track: Track) -> Track:
    """A sampler only guesses at a limb that lies behind the body or an occluder."""
    rows, count = np.searchsorted(request.time_s, track.time_s), len(JOINTS)
    observed, joints_m = rough.observed[rows], rough.xyz_m[rows, :count]
    hidden = ~observed
    for view, camera in enumerate(rough.cameras.cameras):
        behind = hidden_by_body(joints_m, camera.position_m, rough.height_m)
        behind[:, SHOULDERS + HIPS] = False  # The trunk places them.
        hidden[:, view, :count] |= behind
    sigmas = np.where(np.isnan(track.sigmas), np.nan, np.where(hidden, _HIDDEN_SIGMA, _SEEN_SIGMA))
    return replace(track, sigmas=sigmas, confidence=track.confidence * observed)
