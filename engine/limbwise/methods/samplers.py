"""Tracking with a part-based sampler, outward from the frame in which the person is first known."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import TORSO, Shape
from limbwise.body.skeleton import JOINTS
from limbwise.cameras.checks import mismatch
from limbwise.inputs.request import Request
from limbwise.media.picture import Picture
from limbwise.methods.pins import keep_pins, posed_rows
from limbwise.methods.sampler_views import SamplerViews, sampler_views
from limbwise.missing import known_mean
from limbwise.motion import Motion
from limbwise.particles.appearance import AppearanceModel, Observation
from limbwise.particles.first_frame import fit_first
from limbwise.particles.fitter import EXACT_CLICK, GOOD_CLICK, Fit, Fitter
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

_TRAIL_STEP_S = 0.06
_UNKNOWN_SCENE = (
    "The scene behind the person is not known, because they stay in one place or the camera moves, so colours "
    "alone told them apart. Send a background image from a still camera, or set detector to true."
)


def track_parts(request: Request, stages: Stages, sampler: Sampler, rivals: bool = True) -> Motion:
    options, total, recording = request.options, len(request.frames), request.recordings[0]
    scorer, views = make_scorer(options.renderer), sampler_views(request, stages)
    random = np.random.default_rng(options.seed)
    fitter = Fitter(scorer, sampler, random, PosePrior(request.model), Shape(views.height_m), views.ground)
    wide, narrow = Schedule(views.height_m).given(options), Schedule.for_tracking(views.height_m).given(options)
    appearances, start_s = [AppearanceModel(camera) for camera in views.cameras.cameras], views.start_s(request)
    motion, scene_trust = Motion.empty(total, views.cameras, views.height_m), np.full(total, np.nan)
    overlaps = np.full((total, len(appearances)), np.nan)

    def record_views(frame: int, fit: Fit | None, observations: list[Observation], points: list[ImagePoints]) -> None:
        if fit and (row := request.rows.get(frame)) is not None:
            used = [appearances.index(each.appearance) for each in fit.patches]
            errors_px = [np.linalg.norm(each.camera.project(fit.joints_m) - each.points_px, axis=-1) for each in points]
            observed = {each.appearance: each.observed(fit.joints_m) for each in observations}
            motion.observed[row, used, : len(JOINTS)] = [observed[each.appearance] for each in fit.patches]
            scene_trust[row], overlaps[row, used] = fit.scene_trusts.max(), fit.overlaps
            motion.fit[row, -1] = known_mean(np.array(errors_px))

    def record_body(frame: int, fit: Fit | None) -> None:
        if fit and (row := request.rows.get(frame)) is not None:
            motion.xyz_m[row, : len(JOINTS)] = fitter.as_clicked(fit.joints_m)
            motion.fit[row, :-1] = fit.overlaps.mean(), known_mean(fit.edge_distances_px)

    stages.report("first pose", 0, total)
    observations = _first_observations(request, views, appearances)
    first, points = _first_fit(request, stages, views, appearances, observations, fitter, wide)
    start_frame = int(nearest(np.array(start_s), recording.clock_s))
    record_views(start_frame, first, observations, points)
    record_body(start_frame, first)
    done, posed = (
        int(start_frame in request.rows),
        [each.frame for each in recording.poses if not request.has_keypoints],
    )
    for frames in routes(recording, np.union1d(request.frames, posed).astype(int), start_frame):
        tracker, time_s = PartTracker(fitter, narrow, first, start_s, rivals), recording.clock_s[frames]
        clicks = _clicks(request, views, time_s)
        for step, (observations, filmed) in enumerate(views.observations(request, appearances, time_s)):
            stages.report("tracking", done, total)
            if frames[step] in request.rows:
                done, overlaps[request.rows[frames[step]], filmed] = done + 1, 0
            if observations:
                fit = tracker.step(observations, time_s[step], clicks[step])
                record_views(frames[step], fit, observations, [each.points for each in observations if each.tracked])
        for frame, fit in zip(frames, map(tracker.settled().get, time_s), strict=True):
            record_body(frame, fit)

    if not request.has_keypoints:
        _check_overlaps(request, views, overlaps)
    keep_pins(request, motion, views.people[0] if views.people else None)
    motion.device, motion.settings = scorer.device, (narrow if total > 1 else wide).settings
    motion.notices += views.notices
    motion.warn_of_poor_fits()
    motion.warn("background_unknown", _UNKNOWN_SCENE, (scene_trust < 0.5) & (not request.has_masks))
    return motion


def _clicks(request: Request, views: SamplerViews, time_s: Array) -> list[list[ImagePoints]]:
    """[time]: the user's poses."""
    clicks: list[list[ImagePoints]] = [[] for _ in time_s]
    for view, pose, rows in posed_rows(request, views.cameras, time_s):
        sigma = EXACT_CLICK if pose.exact else GOOD_CLICK
        for row in rows:
            clicks[row].append(ImagePoints(views.cameras.cameras[view], pose.points_px()[: len(JOINTS)], sigma))
    return clicks


def _first_observations(request: Request, views: SamplerViews, appearances: list[AppearanceModel]) -> list[Observation]:
    """The first view's always comes first."""
    observations = next(views.observations(request, appearances, np.array([views.start_s(request)])))[0]
    if not observations or observations[0].appearance is not appearances[0]:
        observations.insert(0, Observation(appearances[0], posed_picture(request.recordings[views.cameras.views[0]])))
    return observations


def _first_fit(
    request: Request, stages: Stages, views: SamplerViews, appearances: list[AppearanceModel],
    observations: list[Observation], fitter: Fitter, schedule: Schedule,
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
    if lead.background and not others and not request.has_keypoints and len(request.frames) > 1:
        height_px = float(fitter.shape.height_m * lead.camera.focal_px / lead.camera.depths_m(body[:3, TORSO]))
        occluders = occluders_of(_spaced_pictures(request, stages), lead.camera, lead.background, height_px)
        lead.background = replace(lead.background, occluders=occluders)
    first = fit_first(fitter, observations, body, clicks_px if pose else None, schedule, bool(pose and pose.exact))
    if not request.has_keypoints and first.overlaps.max() < 2 * LOST_OVERLAP:
        raise no_person(f"at the initial pose in frame {views.start_frame}", "Check the pose, or set detector to true.")
    fitter.ground = fitter.ground and fitter.ground.under(first.body)
    return first, points[:1]


def _spaced_pictures(request: Request, stages: Stages) -> Iterator[Picture]:
    """Of the selected frames, but no closer in time than a walker needs to leave an unbroken trail."""
    spaced = np.unique(request.time_s // _TRAIL_STEP_S, return_index=True)[1]
    for _, picture in request.recordings[0].source.read(request.frames[spaced]):
        stages.report("first pose", 0, len(request.frames))
        yield picture


def _check_overlaps(request: Request, views: SamplerViews, overlaps: Array) -> None:
    """With no keypoints to compare, a wrong camera shows in a body that never covers its silhouette."""
    found = np.nan_to_num(overlaps).any(1)
    best = np.array([np.percentile(each[each >= 0], 80) if (each >= 0).any() else np.nan for each in overlaps[found].T])
    if len(best) > 1 and (poor := np.flatnonzero(best < np.fmax(2 * LOST_OVERLAP, 0.8 * np.fmax.reduce(best)))).size:
        names = [request.recordings[views.cameras.views[view]].name for view in poor]
        raise mismatch(names, "the body that the other views show does not cover the person in it")
