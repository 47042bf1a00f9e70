"""Tracking with a part-based sampler, outward from the frame in which the person is first known."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import Shape
from limbwise.particles.first_frame import fit_first
from limbwise.particles.fitter import Fit, Fitter
from limbwise.silhouettes.scene import background_for, background_without_pose
from limbwise.particles.tracker import LOST_OVERLAP, Tracker
from limbwise.inputs.request import Request
from limbwise.methods.guides import Guide, guide_for
from limbwise.methods.moments import pictures_at
from limbwise.tracking.routes import routes
from limbwise.tracking.start import no_person
from limbwise.missing import known_mean
from limbwise.progress import Stages
from limbwise.resampling import nearest
from limbwise.cameras.checks import mismatch
from limbwise.particles.samplers.amdmc import Sampler
from limbwise.particles.samplers.pose_prior import PosePrior
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.scoring import make_scorer
from limbwise.motion import Motion

_UNKNOWN_SCENE = (
    "The scene behind the person is not known, because they stay in one place or the camera moves, so colours "
    "alone told them apart. Send a background image from a still camera, or set detector to true."
)


def track(request: Request, stages: Stages, sampler: Sampler) -> Motion:
    options, total, random = request.options, len(request.frames), np.random.default_rng(request.options.seed)
    scorer, guide = make_scorer(options.renderer), guide_for(request, stages, random)
    fitter = Fitter(scorer, sampler, random, PosePrior(request.model), Shape(guide.height_m))
    wide, narrow = Schedule(guide.height_m).given(options), Schedule.for_tracking(guide.height_m).given(options)
    stages.report("first pose", 0, total)
    first = _first_fit(request, guide, fitter, wide)

    motion, scene_trust = Motion.empty(total, guide.rig, guide.height_m), np.full(total, np.nan)
    overlaps, shot = np.full((total, len(guide.appearances)), np.nan), request.shots[0]

    def record(frame: int, fit: Fit | None, points_px: list[Array]) -> None:
        if fit and (row := request.rows.get(frame)) is not None:
            cameras, views = zip(*((each.appearance.camera, guide.appearances.index(each.appearance)) for each in fit.patches), strict=True)
            misses_px = [camera.project(fit.joints_m) - each for camera, each in zip(cameras, points_px, strict=False)]
            reprojection_px = known_mean(np.linalg.norm(misses_px, axis=-1)) if misses_px else np.nan
            motion.xyz_m[row], scene_trust[row], overlaps[row, views] = (
                fit.joints_m,
                fit.scene_trusts.max(),
                fit.overlaps,
            )
            motion.fit[row] = fit.overlaps.mean(), known_mean(fit.edge_distances_px), reprojection_px
            motion.observed[row] = np.isin(range(len(guide.appearances)), views)[:, None]

    start_frame = int(nearest(np.array(guide.start_s), shot.clock_s))
    record(start_frame, first, [guide.start.points_px])
    done = int(start_frame in request.rows)
    for frames in routes(shot, request.frames, start_frame):
        tracker, glimpses_in, time_s = (
            Tracker(fitter, narrow, first, guide.start_s),
            guide.new_run(),
            shot.clock_s[frames],
        )
        for frame, now_s, pictures in zip(frames, time_s, pictures_at(request, guide.rig, time_s), strict=True):
            stages.report("tracking", done, total)
            done += frame in request.rows
            if frame in request.rows:
                overlaps[request.rows[frame]] = [0 if picture else np.nan for picture in pictures]
            if observations := glimpses_in(now_s, pictures):
                record(
                    frame, tracker.step(observations, now_s), [each.detection.xy_px for each in observations if each.detection]
                )

    if not options.detector:
        _check_overlaps(request, guide, overlaps)
    motion.device, motion.settings, motion.notices = (
        scorer.device,
        (narrow if total > 1 else wide).settings,
        [*guide.notices],
    )
    motion.warn_of_poor_fits()
    motion.warn("background_unknown", _UNKNOWN_SCENE, (scene_trust < 0.5) & (not options.detector))
    return motion


def _first_fit(request: Request, guide: Guide, fitter: Fitter, schedule: Schedule) -> Fit:
    start, detector, shots = guide.start, request.options.detector, [request.shots[view] for view in guide.rig.views]
    body, fitter.shape = fitter.lifted_afresh(guide.marks, start.detection)
    posed, *others = guide.appearances
    posed.background = background_for(shots[0], detector, start.frame, start.picture, body, fitter.shape, posed.camera)
    for appearance, shot in zip(others, shots[1:], strict=True):
        appearance.background = background_without_pose(shot, detector)
    first = fit_first(fitter, guide.observations, body, start.clicks_px, schedule)
    if not detector and first.overlaps.max() < 2 * LOST_OVERLAP:
        raise no_person(f"at the initial pose in frame {start.frame}", "Check the pose, or set detector to true.")
    return first


def _check_overlaps(request: Request, guide: Guide, overlaps: Array) -> None:
    """With no keypoints to compare, a wrong camera shows in a body that never covers its silhouette."""
    found = np.nan_to_num(overlaps).any(1)
    best = np.array([np.percentile(each[each >= 0], 80) if (each >= 0).any() else np.nan for each in overlaps[found].T])
    if len(best) > 1 and (poor := np.flatnonzero(best < np.fmax(2 * LOST_OVERLAP, 0.8 * np.fmax.reduce(best)))).size:
        names = [request.shots[guide.rig.views[view]].name for view in poor]
        raise mismatch(names, "the body that the other views show does not cover the person in it")
