"""Tracking with a part-based sampler, outward from the frame in which the person is first known."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import Shape
from limbwise.body.skeleton import JOINTS
from limbwise.cameras.checks import mismatch
from limbwise.inputs.request import Request
from limbwise.methods.pins import keep_pins
from limbwise.methods.sampler_views import SamplerViews, sampler_views
from limbwise.missing import known_mean
from limbwise.motion import Motion
from limbwise.particles.appearance import AppearanceModel, Observation
from limbwise.particles.first_frame import fit_first
from limbwise.particles.fitter import Fit, Fitter
from limbwise.particles.lift import ImagePoints
from limbwise.particles.samplers.amdmc import Sampler
from limbwise.particles.samplers.pose_prior import PosePrior
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.scoring import make_scorer
from limbwise.particles.tracker import LOST_OVERLAP, PartTracker
from limbwise.progress import Stages
from limbwise.resampling import nearest
from limbwise.silhouettes.occluders import occluders_of
from limbwise.silhouettes.scene import background_for, background_without_pose
from limbwise.tracking.routes import routes
from limbwise.tracking.start import no_person, posed_picture

_UNKNOWN_SCENE = (
    "The scene behind the person is not known, because they stay in one place or the camera moves, so colours "
    "alone told them apart. Send a background image from a still camera, or set detector to true."
)


def track_parts(request: Request, stages: Stages, sampler: Sampler) -> Motion:
    options, total, recording = request.options, len(request.frames), request.recordings[0]
    scorer, views = make_scorer(options.renderer), sampler_views(request, stages)
    fitter = Fitter(
        scorer, sampler, np.random.default_rng(options.seed), PosePrior(request.model), Shape(views.height_m), views.ground
    )
    wide, narrow = Schedule(views.height_m).given(options), Schedule.for_tracking(views.height_m).given(options)
    appearances, start_s = [AppearanceModel(camera) for camera in views.cameras.cameras], views.start_s(request)
    motion, scene_trust = Motion.empty(total, views.cameras, views.height_m), np.full(total, np.nan)
    overlaps = np.full((total, len(appearances)), np.nan)

    def record(frame: int, fit: Fit | None, observations: list[Observation], points: list[ImagePoints]) -> None:
        if fit and (row := request.rows.get(frame)) is not None:
            used = [appearances.index(each.appearance) for each in fit.patches]
            errors_px = [np.linalg.norm(each.camera.project(fit.joints_m) - each.points_px, axis=-1) for each in points]
            observed = {each.appearance: each.observed for each in observations}
            motion.observed[row, used, : len(JOINTS)] = [observed[each.appearance] for each in fit.patches]
            motion.xyz_m[row, : len(JOINTS)] = fit.joints_m
            scene_trust[row], overlaps[row, used] = fit.scene_trusts.max(), fit.overlaps
            motion.fit[row] = fit.overlaps.mean(), known_mean(fit.edge_distances_px), known_mean(np.array(errors_px))

    stages.report("first pose", 0, total)
    observations = _first_observations(request, views, appearances)
    first, points = _first_fit(request, views, appearances, observations, fitter, wide)
    fitter.ground = fitter.ground and fitter.ground.under(first.body)
    start_frame = int(nearest(np.array(start_s), recording.clock_s))
    record(start_frame, first, observations, points)
    done = int(start_frame in request.rows)
    for frames in routes(recording, request.frames, start_frame):
        tracker, time_s = PartTracker(fitter, narrow, first, start_s), recording.clock_s[frames]
        for frame, now_s, (observations, filmed) in zip(
            frames, time_s, views.observations(request, appearances, time_s), strict=True
        ):
            stages.report("tracking", done, total)
            if frame in request.rows:
                done, overlaps[request.rows[frame], filmed] = done + 1, 0
            if observations:
                points = [each.points for each in observations if each.tracked]
                record(frame, tracker.step(observations, now_s), observations, points)
        settled = tracker.settled()
        for frame, now_s in zip(frames, time_s, strict=True):
            if frame in request.rows and now_s in settled:
                motion.xyz_m[request.rows[frame], : len(JOINTS)] = fitter.as_clicked(settled[now_s])

    if not request.has_keypoints:
        _check_overlaps(request, views, overlaps)
    keep_pins(request, motion, views.people[0] if views.people else None)
    motion.device, motion.settings = scorer.device, (narrow if total > 1 else wide).settings
    motion.notices += views.notices
    motion.warn_of_poor_fits()
    motion.warn("background_unknown", _UNKNOWN_SCENE, (scene_trust < 0.5) & (not request.has_masks))
    return motion


def _first_observations(request: Request, views: SamplerViews, appearances: list[AppearanceModel]) -> list[Observation]:
    """The first view's always comes first."""
    observations = next(views.observations(request, appearances, np.array([views.start_s(request)])))[0]
    if not observations or observations[0].appearance is not appearances[0]:
        observations.insert(0, Observation(appearances[0], posed_picture(request.recordings[views.cameras.views[0]])))
    return observations


def _first_fit(
    request: Request, views: SamplerViews, appearances: list[AppearanceModel], observations: list[Observation],
    fitter: Fitter, schedule: Schedule,
) -> tuple[Fit, list[ImagePoints]]:  # fmt: skip
    """With the points that it was given in the first view: the user's joints where there are any, else keypoints."""
    recordings, masks = [request.recordings[view] for view in views.cameras.views], request.has_masks
    (lead, *others), pose = appearances, recordings[0].initial_pose
    if pose and pose.frame != views.start_frame:  # A file of keypoints may have nobody in the posed frame.
        pose = None
    clicks_px = pose.points_px()[: len(JOINTS)] if pose else np.full((len(JOINTS), 2), np.nan)
    points_px = np.where(np.isnan(clicks_px), observations[0].points.points_px, clicks_px)
    points = [
        ImagePoints(lead.camera, points_px),
        *(each.points for each in observations[1:] if each.tracked),
        *views.outline_points,
    ]
    body, fitter.shape = fitter.lift_from_scratch(points, observations[0].tracked)
    lead.background = background_for(
        recordings[0], masks, views.start_frame, observations[0].picture, body, fitter.shape, lead.camera
    )
    for appearance, recording in zip(others, recordings[1:], strict=True):
        appearance.background = background_without_pose(recording, masks)
    if lead.background and not request.has_keypoints:
        height_px = fitter.shape.height_m * lead.camera.focal_px / lead.camera.depths_m(body[:3, 0])
        pictures = (picture for _, picture in recordings[0].source.read(recordings[0].frames))
        lead.background = replace(lead.background, occluders=occluders_of(pictures, lead.camera, lead.background, height_px))
    first = fit_first(fitter, observations, body, clicks_px if pose else None, schedule, bool(pose and pose.exact))
    if not request.has_keypoints and first.overlaps.max() < 2 * LOST_OVERLAP:
        raise no_person(f"at the initial pose in frame {views.start_frame}", "Check the pose, or set detector to true.")
    return first, points[:1]


def _check_overlaps(request: Request, views: SamplerViews, overlaps: Array) -> None:
    """With no keypoints to compare, a wrong camera shows in a body that never covers its silhouette."""
    found = np.nan_to_num(overlaps).any(1)
    best = np.array([np.percentile(each[each >= 0], 80) if (each >= 0).any() else np.nan for each in overlaps[found].T])
    if len(best) > 1 and (poor := np.flatnonzero(best < np.fmax(2 * LOST_OVERLAP, 0.8 * np.fmax.reduce(best)))).size:
        names = [request.recordings[views.cameras.views[view]].name for view in poor]
        raise mismatch(names, "the body that the other views show does not cover the person in it")
