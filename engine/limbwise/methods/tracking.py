"""Tracking with a part-based sampler, outward from the frame in which the person is first known."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.body.parts import Shape
from limbwise.evidence.blazepose import BlazePose
from limbwise.evidence.follower import Follower
from limbwise.fitting.first import fit_first
from limbwise.fitting.fitter import Fit, Fitter
from limbwise.fitting.scene import background_for
from limbwise.fitting.tracker import LOST_OVERLAP, Tracker
from limbwise.inputs.request import Request
from limbwise.methods.start import find_start, no_person, onward, true_time_s
from limbwise.metrics.summary import known_mean
from limbwise.progress import Stages
from limbwise.samplers.amdmc import Sampler
from limbwise.samplers.habits import Habits
from limbwise.samplers.schedule import Schedule
from limbwise.scoring import make_scorer
from limbwise.trajectory.motion import ASSUMED_HEIGHT_M, Motion
from limbwise.trajectory.upright import stand_upright

_UNKNOWN_SCENE = (
    "The scene behind the person is not known, because they stay in one place or the camera moves, so colours "
    "alone told them apart. Send a background image from a still camera, or set detector to true."
)


def track(request: Request, stages: Stages, sampler: Sampler) -> Motion:
    options, total = request.options, len(request.frames)
    camera, height_m = Camera.typical(request.shots[0].source.size), options.height_m or ASSUMED_HEIGHT_M
    random, habits = np.random.default_rng(options.seed), Habits(request.model)
    fitter = Fitter(camera, make_scorer(options.renderer), sampler, random, habits, Shape(height_m))
    wide, narrow = Schedule(height_m).given(options), Schedule.for_tracking(height_m).given(options)
    detector = BlazePose() if options.detector else None
    start = find_start(request, detector, stages)

    stages.report("first pose", 0, total)
    body, fitter.shape = fitter.lifted_afresh(start.points_px, start.sighting)
    fitter.background = background_for(request, start.frame, start.picture, body, fitter.shape, camera)
    first = fit_first(fitter, start.picture, body, start.clicks_px, start.sighting, wide)
    if not detector and first.overlap < 2 * LOST_OVERLAP:
        raise no_person(f"at the initial pose in frame {start.frame}", "Check the pose, or set detector to true.")

    motion, scene_trust = Motion.empty(total, camera, height_m), np.full(total, np.nan)
    rows = request.rows

    def record(frame: int, fit: Fit | None, points_px: Array | float) -> None:
        if fit and (row := rows.get(frame)) is not None:
            reprojection_px = known_mean(np.linalg.norm(camera.project(fit.joints_m) - points_px, axis=1))
            motion.xyz_m[row], scene_trust[row] = fit.joints_m, fit.scene_trust
            motion.fit[row] = fit.overlap, fit.edge_distance_px, reprojection_px

    record(start.frame, first, start.points_px)
    done, start_s = int(start.frame in rows), true_time_s(request, start.frame)
    for run in onward(request, start.frame):
        tracker = Tracker(fitter, narrow, first, start_s)
        follower = Follower(detector, start.picture, start.sighting, start_s) if detector and start.sighting else None
        for frame, picture in run:
            stages.report("tracking", done, total)
            done += frame in rows
            time_s = true_time_s(request, frame)
            if not follower:
                record(frame, tracker.step(picture, time_s, None), np.nan)
            elif sighting := follower.see(picture, time_s):
                record(frame, tracker.step(picture, time_s, sighting), sighting.xy_px)

    motion.device = fitter.scorer.device
    motion.settings = (narrow if total > 1 else wide).settings
    motion.warn_of_poor_fits()
    motion.warn("background_unknown", _UNKNOWN_SCENE, (scene_trust < 0.5) & (not detector))
    return stand_upright(motion)
