"""AMDMC on the hard frames, started from the whole-clip fit: silhouettes and colours place what keypoints could not."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.body.frames import body_through, unit
from limbwise.body.parts import Shape
from limbwise.body.skeleton import LIMB_JOINTS, PELVIS, SHOULDERS
from limbwise.evidence.appearance import PartColours, learn_palette
from limbwise.evidence.detector import Crop, Detector, Sighting
from limbwise.fitting.fitter import Fitter
from limbwise.inputs.request import Request
from limbwise.media.picture import Picture
from limbwise.progress import Stages
from limbwise.samplers.amdmc import amdmc
from limbwise.samplers.habits import Habits
from limbwise.samplers.schedule import Schedule
from limbwise.scoring.outlines import silhouette_of
from limbwise.scoring.scorer import Scorer
from limbwise.trajectory.state import State
from limbwise.trajectory.track import Track
from limbwise.trajectory.uncertainty import misfits

_HARD_HEIGHTS, _NEAR_FIT_HEIGHTS = 0.04, 0.03
_MOST_SHARE = 0.3  # of the knots


def hardness(track: Track, state: State, height_m: float) -> Array:
    """[knot]: how far the worst three limb joints' keypoints are from the fit or from certain, in body heights."""
    return np.sort(np.hypot(misfits(track, state, height_m), track.spreads)[:, LIMB_JOINTS], axis=1)[:, -3:].mean(1)


def settle_hard_frames(
    request: Request, frames: Array, track: Track, state: State, height_m: float, detector: Detector, scorer: Scorer,
    schedule: Schedule, random: np.random.Generator, stages: Stages,
) -> Track:  # fmt: skip
    """The track, with AMDMC's joints at its hardest knots."""
    hard = np.nan_to_num(hardness(track, state, height_m), nan=-1)
    chosen = np.flatnonzero(hard > max(_HARD_HEIGHTS, np.quantile(hard, 1 - _MOST_SHARE) - 1e-9))
    if not len(chosen):
        return track
    camera = Camera(request.shots[0].source.size, state.focal_px)
    fitter = Fitter(camera, scorer, amdmc, random, Habits(request.model), Shape(height_m))

    def look_again(picture: Picture, knot: int) -> tuple[Array, Sighting]:
        points_px = camera.project(state.joints_m[knot])
        reach_px = np.linalg.norm(points_px - points_px[PELVIS], axis=1).max()
        top_px = points_px[PELVIS] + unit(points_px[SHOULDERS].mean(0) - points_px[PELVIS]) * reach_px
        return body_through(state.joints_m[knot]), detector.look(picture, Crop.around(points_px[PELVIS], top_px, 1.45))

    easiest = int(np.where(hard < 0, np.inf, hard).argmin())
    for _, picture in request.shots[0].source.read([frames[easiest]]):
        body, sighting = look_again(picture, easiest)
        window = fitter.window(picture, body, sighting)
        fitter.palette = learn_palette(window, silhouette_of(body, fitter.shape, window.camera), None)
        fitter.colours = PartColours.learn(window, fitter.evidence(window).maps.clusters, body, fitter.shape).costs()
    fitted_px = track.fitted_px.copy()
    if fitter.palette is None:
        return track
    for frame, picture in stages.counting("hard frames", request.shots[0].source.read(frames[chosen]), len(chosen)):
        knot = int(np.searchsorted(frames, frame))
        body, sighting = look_again(picture, knot)
        if sighting.presence < 0.5:
            continue
        window = fitter.window(picture, body, sighting)
        near_fit = fitter.pulls(camera.project(state.joints_m[knot]), body, _NEAR_FIT_HEIGHTS, 0.04, 6)
        posterior = fitter.posterior(window, fitter.evidence(window), near_fit, fitter.keypoint_pulls(sighting, body))
        fitted_px[knot] = (
            camera.project(fitter.shape.joints_m(fitter.anneal(body, posterior, schedule))) - camera.centre_px
        )
    return replace(track, fitted_px=fitted_px)
