"""Tracking with a part-based sampler: each frame starts from the fit of the one before."""

from dataclasses import replace

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.body.parts import CAPSULE_PARTS, TORSO, Shape, shifted
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS, PELVIS
from limbwise.evidence.background import FRAMES_FOR_MODEL, Background
from limbwise.evidence.blazepose import BlazePose
from limbwise.evidence.detector import Sighting
from limbwise.evidence.subject import Follower
from limbwise.inputs.request import Request
from limbwise.media.picture import Picture, bounded_size, resizing
from limbwise.methods.fitter import Fit, Fitter, T
from limbwise.trajectory.motion import ASSUMED_HEIGHT_M, Motion
from limbwise.methods.start import Start, find_start, no_person, onward, true_time_s
from limbwise.progress import Stages
from limbwise.samplers.amdmc import Sampler
from limbwise.samplers.schedule import Schedule
from limbwise.scoring import make_scorer
from limbwise.scoring.outlines import silhouette_of
from limbwise.scoring.scorer import PERSON_PX, WINDOW_PX
from limbwise.trajectory.upright import stand_upright

_LOST_OVERLAP, _POOR_OVERLAP = 0.25, 0.55
_MAX_BACKGROUND_PX = 960
_MASK_MARGIN_PX = 7


def track(request: Request, stages: Stages, sampler: Sampler) -> Motion:
    options, total = request.options, len(request.frames)
    camera, height_m = Camera.typical(request.source.size), options.height_m or ASSUMED_HEIGHT_M
    scorer = make_scorer(options.renderer)
    detector = BlazePose() if options.detector else None
    start = find_start(request, detector, stages)
    fitter = Fitter(camera, scorer, sampler, np.random.default_rng(options.seed), Shape(height_m))
    chosen = options.model_dump(include={"samples", "iterations", "cooling"}, exclude_none=True)
    wide = replace(Schedule(height_m), **chosen)
    narrow = replace(Schedule(height_m, iterations=30, cooling=0.85, first_step_heights=T('ST',0.03), first_stiffness=T('FS',0.01), first_sharpness=T('SH',0.5)), **chosen)

    stages.report("first pose", 0, total)
    body, fitter.shape = fitter.lifted(_first_points_px(start), start.sighting)
    fitter.background = _background(request, start, body, fitter)
    first = fitter.first(start.picture, body, start.clicks_px, start.sighting, wide)
    if not detector and first.overlap < _LOST_OVERLAP:
        raise no_person(f"at the initial pose in frame {start.frame}", "Check the pose and the background.")

    motion = Motion.empty(total, camera, height_m)
    rows = {frame: row for row, frame in enumerate(request.frames)}
    trusts = np.full(total, np.nan)

    def record(frame: int, fit: Fit | None, points_px: Array | None) -> None:
        if fit and (row := rows.get(frame)) is not None:
            misses_px = [] if points_px is None else np.linalg.norm(camera.project(fit.joints_m) - points_px, axis=1)
            reprojection_px = np.nanmean(misses_px) if len(misses_px) else np.nan
            motion.xyz_m[row], trusts[row] = fit.joints_m, fit.scene_trust
            motion.fit[row] = fit.overlap, fit.edge_distance_px, reprojection_px

    record(start.frame, first, _first_points_px(start))
    done = int(start.frame in rows)
    for run in onward(request, start.frame):
        last, last_s, velocity_m_s = first, true_time_s(request, start.frame), np.zeros((len(JOINTS), 3))
        follower = Follower(detector, start.picture, start.sighting, last_s) if detector and start.sighting else None
        for frame, picture in run:
            stages.report("tracking", done, total)
            done += frame in rows
            time_s = true_time_s(request, frame)
            sighting = follower.see(picture, time_s) if follower else None
            if follower and not sighting:
                continue
            if sighting and _strayed(last, sighting, camera):
                body = fitter.lifted(sighting.xy_px, sighting)[0]
                last, velocity_m_s = replace(last, body=body, joints_m=fitter.shape.joints_m(body)), 0 * velocity_m_s
            fit = fitter.follow(picture, last, velocity_m_s, time_s - last_s, sighting, narrow)
            if os.environ.get('DBG'): DEBUG.append((frame,fitter.debug,fit))
            if not sighting and fit.overlap < _LOST_OVERLAP:
                continue
            record(frame, fit, sighting.xy_px if sighting else None)
            blend = min(1, abs(time_s - last_s) / 0.06)
            velocity_m_s += blend * ((fit.joints_m - last.joints_m) / ((time_s - last_s) or np.inf) - velocity_m_s)
            last, last_s = fit, time_s

    motion.device = scorer.device
    motion.settings = {name: getattr(narrow if total > 1 else wide, name) for name in ("samples", "iterations", "cooling")}
    poor = "The body explains little of the silhouette, so limbs may be misplaced."
    motion.warn("poor_fit", poor, motion.fit[:, 0] < _POOR_OVERLAP)
    unknown = (
        "The scene behind the person is not known, because they stay in one place or the camera moves, so colours "
        "alone told them apart. Send a background image from a still camera, or set detector to true."
    )
    motion.warn("background_unknown", unknown, (trusts < 0.5) & (not detector))
    return stand_upright(motion)
import os
DEBUG=[]

def _first_points_px(start: Start) -> Array:
    """The user's joints where they placed any, and else the network's."""
    points_px = np.full((len(JOINTS), 2), np.nan) if start.sighting is None else start.sighting.xy_px
    return points_px if start.clicks_px is None else np.where(np.isnan(start.clicks_px), points_px, start.clicks_px)


def _strayed(fit: Fit, sighting: Sighting, camera: Camera) -> bool:
    misses_px = np.linalg.norm(camera.project(fit.joints_m) - sighting.xy_px, axis=1)
    return bool(np.median(misses_px[LIMB_JOINTS]) > 0.07 * sighting.crop.side_px)


def _background(request: Request, start: Start, body: Array, fitter: Fitter) -> Background | None:
    """At about the window's scale, so that both are equally sharp."""
    camera, shape = fitter.camera, fitter.shape
    window = camera.aimed_at(body[:3, TORSO].astype(float), (WINDOW_PX, WINDOW_PX), PERSON_PX / shape.height_m)
    size = bounded_size(camera.size, min(_MAX_BACKGROUND_PX, 1.5 * max(camera.size) * window.focal_px / camera.focal_px))
    if request.background:
        return Background.from_picture(next(request.background.read([0]))[1], size, camera.size)
    if request.options.detector:
        return None
    margin = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _MASK_MARGIN_PX + 1,) * 2)
    covered = cv2.dilate(255 * silhouette_of(body, shape, window).view(np.uint8), margin)
    person = Picture(covered, window.homography_from(camera), camera.size)
    mask = person.crop(resizing(size, camera.size), size) > 0
    span = np.linspace(min(start.frame, request.frames[0]), max(start.frame, request.frames[-1]), FRAMES_FOR_MODEL)
    others = np.setdiff1d(span.astype(int), start.frame)
    return Background.from_video(start.picture, mask, (picture for _, picture in request.source.read(others)))
