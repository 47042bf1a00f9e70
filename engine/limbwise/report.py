"""From a method's motion to the result that users read."""

from typing import Any

import numpy as np

from limbwise.body.angles import angles_deg
from limbwise.body.occlusion import hidden_by_body
from limbwise.body.skeleton import PELVIS
from limbwise.errors import LimbwiseError
from limbwise.inputs.request import Request
from limbwise.metrics.reference import compare
from limbwise.missing import known_mean, plain
from limbwise.progress import Stages
from limbwise.result import Notice, Result, View
from limbwise.motion import FIT_METRICS, Motion
from limbwise.world import World, world_of
from limbwise.version import __version__


def report(request: Request, motion: Motion, stages: Stages) -> Result:
    total = len(request.frames)
    stages.report("reporting", total, total)
    missing = np.isnan(motion.xyz_m[:, PELVIS, 0])
    if missing.all():
        raise LimbwiseError("no_person", "The subject was not found in the selected frames. Check start_s and end_s.")
    world = world_of(motion)
    xyz_m, camera = world.xyz_m, world.cameras[0]
    views = [_view(number, shot.name, motion, world) for number, shot in enumerate(request.shots)]

    fit = dict(zip(FIT_METRICS, motion.fit.T, strict=True))
    metrics: dict[str, Any] = {"fit": {name: plain(known_mean(values)) for name, values in fit.items()}}
    metrics["fit"]["per_frame"] = {name: plain(values) for name, values in fit.items()}
    motion.warn("person_not_found", "The subject was not found in these frames, so their joints are null.", missing)
    notices = motion.notices + _input_notices(request, motion)
    if request.reference:
        height_px = motion.height_m * camera.focal_px / camera.depths_m(xyz_m[:, PELVIS])
        metrics["reference"] = compare(
            request.time_s, xyz_m, views[0].xy_px, height_px, request.reference, request.calibrated
        )
        if not metrics["reference"]["frames_compared"]:
            message = "No labelled frame of the reference has the time of a frame with an estimate. Check its time_s."
            notices.append(Notice("reference_unmatched", message))

    angles = angles_deg(xyz_m)
    stages.report("reporting", total, total)
    options = request.options.model_dump(mode="json") | {"height_m": motion.height_m} | motion.settings
    run = {
        "version": __version__,
        "method": request.options.method,
        "options": options,
        "renderer": request.options.renderer,
        "device": motion.device,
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
    )


def _view(number: int, name: str, motion: Motion, world: World) -> View:
    camera, rig = world.cameras[number], motion.rig
    in_front = camera.depths_m(world.xyz_m) > 0
    xy_px = np.where(in_front[..., None], camera.project(world.xyz_m), np.nan)
    if number not in rig.views:
        return View(name, camera.size, camera.fields(), xy_px, np.zeros_like(in_front), None)
    view, hidden = rig.views.index(number), hidden_by_body(world.xyz_m, camera.position_m, motion.height_m)
    visible = motion.observed[:, view] & camera.contains(xy_px) & ~hidden
    return View(name, camera.size, camera.fields(), xy_px, visible, round(float(rig.offsets_s[view]), 4))


def _input_notices(request: Request, motion: Motion) -> list[Notice]:
    notices = []
    if request.options.height_m is None and not (request.calibrated and len(motion.rig.views) > 1):
        message = f"No height_m was given, so {motion.height_m:.2f} m is assumed. All lengths scale with it."
        notices.append(Notice("height_assumed", message))
    for shot in request.shots:
        if shot.source.cut_off:
            message = f"The file of {shot.name} is cut off: its last frame is at {shot.source.time_s[-1]:.2f} s."
            notices.append(Notice("media_cut_off", message))
    return notices
