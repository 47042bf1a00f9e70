"""The Bayesian networks, frame by frame."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from limbwise.geometry.camera import Camera
from limbwise.body.parts import Shape
from limbwise.detection.blazepose import BlazePose
from limbwise.detection.detector import Detection
from limbwise.silhouettes.figure import FigureFinder
from limbwise.silhouettes.scene import background_without_pose
from limbwise.inputs.request import Request
from limbwise.media.picture import Picture
from limbwise.lifting.two_stage import OneStage, TwoStage
from limbwise.tracking.routes import sighted
from limbwise.tracking.start import find_start, no_person
from limbwise.silhouettes.overlap import fit_to_silhouette, fleshed
from limbwise.priors.networks import JOINT_COUNT
from limbwise.progress import Stages
from limbwise.geometry.placement import placed_in_view
from limbwise.cameras.camera_set import Rig
from limbwise.lifting.gibbs import GibbsSchedule
from limbwise.motion import ASSUMED_HEIGHT_M, Motion

# The networks take their many observations for more independent than they are.
SCHEDULE = GibbsSchedule(class_temperature=5)
_SETTINGS = ("iterations", "burn_in", "cooling")


def infer_frames(request: Request, stages: Stages, kind: type[TwoStage | OneStage]) -> Motion:
    options, shot, total = request.options, request.shots[0], len(request.frames)
    size, focal = shot.source.size, request.model.focal_per_long_side
    assumed = Camera(size, focal * max(size)) if focal else Camera.typical(size)
    rig = Rig.lone(shot.cameras[0] if shot.cameras else assumed, request.calibrated)
    camera = rig.cameras[0]
    schedule = replace(SCHEDULE, **options.model_dump(include=set(_SETTINGS), exclude_none=True))
    schedule = replace(schedule, burn_in=min(schedule.burn_in, schedule.iterations - 1))
    network, random = kind(request.model, options.detector), np.random.default_rng(options.seed)
    motion = Motion.empty(total, rig, options.height_m or ASSUMED_HEIGHT_M)
    rows, shape = request.rows, Shape(motion.height_m)

    looks: Iterator[tuple[int, Picture, Detection | None]]
    if options.detector:
        detector = BlazePose()
        looks = sighted(shot, detector, find_start(shot, detector, stages))
    else:
        looks = ((frame, picture, None) for frame, picture in shot.source.read(request.frames))
    pose = shot.initial_pose
    near_px = np.nanmean(pose.points_px(), 0) if pose else np.array(options.subject) if options.subject else None
    finder = FigureFinder(camera, background_without_pose(shot, options.detector), near_px)
    for frame, picture, detection in stages.counting("inferring", looks, total):
        if frame not in rows or (options.detector and not detection) or not (figure := finder.find(picture, detection)):
            continue
        inferred, aimed = network.infer(figure.values, schedule, random), figure.window.camera
        points_px = figure.shape.centre_px + inferred.plane * figure.shape.length_px
        joints_m = motion.xyz_m[rows[frame]]
        joints_m[:JOINT_COUNT] = placed_in_view(inferred.space * motion.height_m, points_px, aimed)
        misses_px = camera.project(joints_m) - (detection.xy_px if detection else np.nan)
        motion.fit[rows[frame]] = fit_to_silhouette(
            fleshed(joints_m), shape, figure.silhouette, aimed, camera, misses_px
        )
    if np.isnan(motion.xyz_m).all():
        raise no_person(
            "apart from the background", "Send a background image from a still camera, or set detector to true."
        )
    motion.settings = {name: getattr(schedule, name) for name in _SETTINGS}
    motion.warn_of_poor_fits()
    return motion
