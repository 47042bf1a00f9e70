"""From a method's motion to the result that users read."""

from typing import Any

import numpy as np

from limbwise.body.angles import angles_deg
from limbwise.body.occlusion import hidden_by_body
from limbwise.body.skeleton import PELVIS
from limbwise.errors import LimbwiseError
from limbwise.inputs.request import Request
from limbwise.metrics.reference import compare
from limbwise.metrics.summary import known_mean, plain
from limbwise.progress import Stages
from limbwise.result import Notice, Result, View
from limbwise.trajectory.motion import FIT_METRICS, Motion
from limbwise.version import __version__


def report(request: Request, motion: Motion, stages: Stages) -> Result:
    total = len(request.frames)
    stages.report("reporting", total, total)
    camera, xyz_m = motion.camera, motion.xyz_m
    missing = np.isnan(xyz_m[:, PELVIS, 0])
    if missing.all():
        raise LimbwiseError("no_person", "The subject was not found in the selected frames. Check start_s and end_s.")
    xy_px = camera.project(xyz_m)
    visible = motion.observed & camera.contains(xy_px) & ~hidden_by_body(xyz_m, camera.position_m, motion.height_m)

    fit = dict(zip(FIT_METRICS, motion.fit.T, strict=True))
    metrics: dict[str, Any] = {"fit": {name: plain(known_mean(values)) for name, values in fit.items()}}
    metrics["fit"]["per_frame"] = {name: plain(values) for name, values in fit.items()}
    motion.warn("person_not_found", "The subject was not found in these frames, so their joints are null.", missing)
    notices = motion.notices + _input_notices(request, motion)
    if request.reference:
        height_px = motion.height_m * camera.focal_px / camera.from_world(xyz_m[:, PELVIS])[:, 2]
        metrics["reference"] = compare(request.time_s, xyz_m, xy_px, height_px, request.reference)
        if not metrics["reference"]["frames_compared"]:
            message = "No labelled frame of the reference has the time of a frame with an estimate. Check its time_s."
            notices.append(Notice("reference_unmatched", message))

    view = View(request.shots[0].name, camera.size, camera.fields(), xy_px, visible)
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
    return Result(request.time_s, xyz_m, motion.radius90_m, angles, [view], metrics, notices, run)


def _input_notices(request: Request, motion: Motion) -> list[Notice]:
    notices = []
    if request.options.height_m is None:
        message = f"No height_m was given, so {motion.height_m:.2f} m is assumed. All lengths scale with it."
        notices.append(Notice("height_assumed", message))
    if request.shots[0].source.cut_off:
        message = f"The file is cut off: its last frame is at {request.shots[0].source.time_s[-1]:.2f} s."
        notices.append(Notice("media_cut_off", message))
    return notices
