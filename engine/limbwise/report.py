"""From a method's motion to the result that users read."""

from dataclasses import replace
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body.angles import angles_deg, segments_of
from limbwise.body.inverse_kinematics import pose_through
from limbwise.body.occlusion import hidden_by_body
from limbwise.body.skeleton import JOINTS, NECK, PELVIS
from limbwise.errors import LimbwiseError
from limbwise.geometry.camera import Camera
from limbwise.geometry.camera_path import CameraPath
from limbwise.geometry.rotations import continuous, quaternions_of
from limbwise.inputs.request import Request
from limbwise.metrics.reference import compare
from limbwise.missing import known_mean, plain
from limbwise.motion import ASSUMED_HEIGHT_M, FIT_METRICS, Motion
from limbwise.progress import Stages
from limbwise.result import Notice, Result, SeenPerson, View
from limbwise.version import __version__
from limbwise.visibility import segments_seen
from limbwise.world import World, world_of


def report(request: Request, motion: Motion, stages: Stages) -> Result:
    total = len(request.frames)
    stages.report("reporting", total, total)
    if np.isnan(motion.xyz_m[:, PELVIS, 0]).all():
        raise LimbwiseError("no_person", "The subject was not found in the selected frames. Check start_s and end_s.")
    world = world_of(motion)
    others = tuple(_result(replace(request, reference=None), each, world, stages) for each in motion.others)
    return replace(_result(request, motion, world, stages), others=others)


def _result(request: Request, motion: Motion, world: World, stages: Stages) -> Result:
    total, missing = len(request.frames), np.isnan(motion.xyz_m[:, PELVIS, 0])
    xyz_m, pose = motion.xyz_m @ world.rotation.T + world.shift_m, motion.pose or pose_through(motion.xyz_m)
    hidden = [
        hidden_by_body(motion.xyz_m - each.positions_m[:, None], np.zeros(3), motion.height_m) for each in motion.paths
    ]
    paths = [
        motion.path.in_world(world.rotation, world.shift_m)
        if motion.path and number in motion.cameras.views
        else CameraPath.still(camera, total)
        for number, camera in enumerate(world.cameras)
    ]
    views = [
        _view(number, request, motion, world.cameras[number], path, xyz_m, hidden) for number, path in enumerate(paths)
    ]

    seen, out_of_view = segments_seen(motion, request.time_s, hidden)
    cuts = sorted({row for notice in motion.notices if notice.code == "scene_cut" for row in notice.frames})
    angles = angles_deg(pose, motion.xyz_m, world.fitted_up, request.time_s, cuts)
    angles = {name: np.where(seen[:, segments_of(name)].all(1), track, np.nan) for name, track in angles.items()}
    bounds = {name: motion.angles90_deg.get(name, np.nan) + 0 * track for name, track in angles.items()}
    message = "Part of the body is outside the picture or covered here. Its angles are null, and its joints a guess."
    motion.warn("out_of_view", message, out_of_view & ~missing)

    fit = dict(zip(FIT_METRICS, motion.fit.T, strict=True))
    metrics: dict[str, Any] = {"fit": {name: plain(known_mean(values)) for name, values in fit.items()}}
    metrics["fit"]["per_frame"] = {name: plain(values) for name, values in fit.items()}
    motion.warn("person_not_found", "The subject was not found in these frames, so their joints are null.", missing)
    notices = motion.notices + _input_notices(request, motion)
    if request.reference:
        height_px = (
            motion.height_m * world.cameras[0].focal_px * paths[0].zooms / paths[0].from_world(xyz_m)[:, PELVIS, 2]
        )
        metrics["reference"] = compare(
            request.time_s,
            xyz_m[:, : len(JOINTS)],
            views[0].xy_px[:, : len(JOINTS)],
            height_px,
            request.reference,
            request.calibrated,
        )
        if not metrics["reference"]["frames_compared"]:
            message = "No labelled frame of the reference has the time of a frame with an estimate. Check its time_s."
            notices.append(Notice("reference_unmatched", message))

    stages.report("reporting", total, total)
    options = request.options.model_dump(mode="json") | {"height_m": motion.height_m} | motion.settings
    run = {
        "version": __version__,
        "method": request.options.method,
        "options": options,
        "renderer": request.options.renderer,
        "device": motion.device,
        "media_bytes": request.media_bytes,
        "seconds": {stage: round(seconds, 4) for stage, seconds in stages.seconds.items()},
    }
    return Result(
        request.time_s,
        xyz_m,
        motion.radius90_m,
        angles,
        views,
        metrics,
        notices,
        run,
        up=tuple(world.up.tolist()),
        floor_m=world.floor_m,
        rotations=_quaternions(world.rotation @ pose.rotations @ model.T_POSE.mT),
        angles90_deg=bounds,
        contact=motion.contact,
        person=motion.person,
        people=motion.people or [_alone(request.time_s[~missing], views[motion.cameras.views[0]].xy_px[~missing])],
    )


def _alone(time_s: Array, xy_px: Array) -> SeenPerson:
    x_px, y_px = xy_px[0, [PELVIS, NECK]].mean(0).round(1).tolist()
    return SeenPerson(0, round(float(time_s[0]), 3), round(float(time_s[-1]), 3), (x_px, y_px), True)


def _quaternions(rotations: Array) -> dict[str, Array]:
    """Of [frame, segment, 3, 3]."""
    found, quaternions = np.isfinite(rotations).all((1, 2, 3)), np.full((*rotations.shape[:2], 4), np.nan)
    quaternions[found] = continuous(quaternions_of(rotations[found]))
    return dict(zip(model.SEGMENTS, np.ascontiguousarray(quaternions.swapaxes(0, 1)), strict=True))


def _view(
    number: int, request: Request, motion: Motion, camera: Camera, path: CameraPath, xyz_m: Array, hidden: list[Array]
) -> View:
    name, cameras, xy_px = request.recordings[number].name, motion.cameras, path.project(camera, xyz_m)
    if number not in cameras.views:
        return View(name, camera.size, camera.fields(), xy_px, np.zeros(xy_px.shape[:2], bool), None)
    view = cameras.views.index(number)
    visible = motion.observed[:, view, : xyz_m.shape[1]] & camera.contains(xy_px) & ~hidden[view]
    offset_s = float(cameras.offsets_s[view])
    drift_s = (cameras.own_time_s(view, request.time_s) - request.time_s - offset_s).round(4)
    return View(
        name,
        camera.size,
        camera.fields(),
        xy_px,
        visible,
        round(offset_s, 4),
        drift_s if view in cameras.drifts else None,
        path.fields(camera) if motion.path else None,
    )


def _input_notices(request: Request, motion: Motion) -> list[Notice]:
    notices = []
    if request.options.height_m is None and not (request.calibrated and len(motion.cameras.views) > 1):
        message = (
            f"No height_m was given, so the subject's is taken as {ASSUMED_HEIGHT_M:.2f} m. All lengths scale with it."
        )
        notices.append(Notice("height_assumed", message))
    elif motion.height_assumed:
        message = f"This person's height could not be measured, and is taken as {ASSUMED_HEIGHT_M:.2f} m."
        notices.append(Notice("height_assumed", f"{message} Their lengths scale with it."))
    for recording in request.recordings:
        if recording.source.cut_off:
            message = (
                f"The file of {recording.name} is cut off: its last frame is at {recording.source.time_s[-1]:.2f} s."
            )
            notices.append(Notice("media_cut_off", message))
    return notices
