"""AMDMC on the hard frames, started from the whole-clip fit: silhouettes and colours place what keypoints could not."""

from dataclasses import replace

import numpy as np

from limbwise.body.frames import body_through
from limbwise.particles.lift import Marks
from limbwise.body.parts import Shape
from limbwise.body.skeleton import LIMB_JOINTS
from limbwise.particles.appearance import AppearanceModel
from limbwise.particles.fitter import Fitter
from limbwise.inputs.request import Request
from limbwise.methods.following import Following
from limbwise.methods.moments import glimpses_of, pictures_at
from limbwise.progress import Stages
from limbwise.tracking.track import Track
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.particles.samplers.pose_prior import PosePrior
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.scoring.scorer import Scorer
from limbwise.optimize.state import State
from limbwise.optimize.uncertainty import misfits

_HARD_HEIGHTS, _NEAR_FIT_HEIGHTS = 0.04, 0.03
_ONE_IN_S = 2  # It is dear and earns little: see the ablation.


def settle_hard_frames(
    request: Request, following: Following, state: State, scorer: Scorer, schedule: Schedule,
    random: np.random.Generator, stages: Stages,
) -> Track:  # fmt: skip
    """The track, with AMDMC's joints at its hardest knots."""
    track, rig, shape = following.track, following.fit.rig, Shape(following.fit.height_m)
    # How far the worst three limb joints' keypoints are from the fit or from certain, in the view that sees them best.
    doubts = np.fmin.reduce(np.hypot(misfits(track, state, shape.height_m), track.spreads), 1)
    hard = np.nan_to_num(np.sort(doubts[:, LIMB_JOINTS], axis=1)[:, -3:].mean(1), nan=-1)
    hardest = np.argsort(-hard, kind="stable")[: int(track.shares(_ONE_IN_S).sum() - 1)]
    chosen = np.sort(hardest[hard[hardest] > _HARD_HEIGHTS])
    if not len(chosen):
        return track
    fitter, appearances = Fitter(scorer, amdmc, random, PosePrior(request.model), shape), [AppearanceModel(each) for each in state.cameras]
    easiest = int(np.where(hard < 0, np.inf, hard).argmin())
    body, pictures = body_through(state.joints_m[easiest]), next(pictures_at(request, rig, track.time_s[[easiest]]))
    for patch in fitter.cut(glimpses_of(state.joints_m[easiest], appearances, pictures, following.detector), body):
        patch.with_colours_of(body, shape)

    fitted_px, moments = track.fitted_px.copy(), pictures_at(request, rig, track.time_s[chosen])
    for knot, pictures in zip(chosen, stages.counting("hard frames", moments, len(chosen)), strict=True):
        joints_m, body = state.joints_m[knot], body_through(state.joints_m[knot])
        if observations := glimpses_of(joints_m, appearances, pictures, following.detector):
            near_fit = fitter.pulls(Marks(appearances[0].camera, state.joints_px[knot, 0], _NEAR_FIT_HEIGHTS), body, 0.04, 6)
            posterior = fitter.posterior(fitter.cut(observations, body), near_fit, *fitter.keypoint_pulls(observations, body))
            joints_m = shape.joints_m(fitter.anneal(body, posterior, schedule))
            for appearance, *_ in observations:
                fitted_px[knot, appearances.index(appearance)] = appearance.camera.project(joints_m)
    return replace(track, fitted_px=fitted_px)
