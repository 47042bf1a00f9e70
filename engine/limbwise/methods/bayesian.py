"""The Bayesian networks, frame by frame."""

from dataclasses import replace
from functools import cache

import numpy as np

from limbwise.body.parts import Shape
from limbwise.body.skeleton import JOINTS
from limbwise.cameras.camera_set import CameraSet
from limbwise.geometry.camera import Camera
from limbwise.geometry.placement import translation_onto
from limbwise.inputs.request import Request
from limbwise.lifting.gibbs import GibbsSchedule
from limbwise.lifting.two_stage import OneStage, TwoStage
from limbwise.methods.pins import keep_pins
from limbwise.methods.subject import people_by_view
from limbwise.motion import ASSUMED_HEIGHT_M, Motion
from limbwise.priors.networks import JOINT_COUNT
from limbwise.progress import Stages
from limbwise.silhouettes.figure import FigureFinder
from limbwise.silhouettes.overlap import fit_to_silhouette, fleshed
from limbwise.silhouettes.scene import background_without_pose
from limbwise.tracking.keyframes import EVERY_FRAME
from limbwise.tracking.start import no_person

# The networks take their many observations for more independent than they are.
SCHEDULE = GibbsSchedule(class_temperature=5)
_SETTINGS = ("iterations", "burn_in", "cooling")


def infer_frames(request: Request, stages: Stages, kind: type[TwoStage | OneStage]) -> Motion:
    options, recording, total = request.options, request.recordings[0], len(request.frames)
    size, focal = recording.source.size, request.model.focal_per_long_side
    assumed = Camera(size, focal * max(size)) if focal else Camera.typical(size)
    cameras = CameraSet.lone(recording.cameras[0] if recording.cameras else assumed, request.calibrated)
    schedule = replace(SCHEDULE, **options.model_dump(include=set(_SETTINGS), exclude_none=True))
    schedule = replace(schedule, burn_in=min(schedule.burn_in, schedule.iterations - 1))
    random = np.random.default_rng(options.seed)
    motion = Motion.empty(total, cameras, options.height_m or ASSUMED_HEIGHT_M)
    camera, shape, pose = cameras.cameras[0], Shape(motion.height_m), recording.initial_pose

    @cache
    def network(silhouette: bool) -> TwoStage | OneStage:
        return kind(request.model, request.has_keypoints, silhouette)

    person = people_by_view(request, EVERY_FRAME, stages)[0] if request.has_keypoints else None
    near_px = np.nanmean(pose.points_px(), 0) if pose else np.array(options.subject) if options.subject else None
    # Keypoints alone do better than with a background learned from the video, which holds whoever keeps still.
    finder = FigureFinder(camera, background_without_pose(recording, request.has_keypoints), near_px)
    for frame, picture in stages.counting("inferring", recording.source.read(request.frames), total):
        tracked, row = person.in_frame(frame) if person else None, request.rows[frame]
        if (person and not tracked) or not (figure := finder.find(picture, tracked)):
            continue
        aimed, outlined = figure.window.camera, figure.silhouette is not None
        inferred = network(silhouette=outlined).infer(figure.values, schedule, random)
        space_m, joints_m = inferred.space * motion.height_m, motion.xyz_m[row, : len(JOINTS)]
        points_px = figure.centre_px + inferred.plane * figure.length_px
        joints_m[:JOINT_COUNT] = aimed.to_world(space_m + translation_onto(space_m, points_px, aimed))
        errors_px = camera.project(joints_m) - (tracked.xy_px[: len(JOINTS)] if tracked else np.nan)
        motion.fit[row] = fit_to_silhouette(fleshed(joints_m), shape, figure.silhouette, aimed, camera, errors_px)
        motion.observed[row, 0, :JOINT_COUNT] = tracked.observed[:JOINT_COUNT] if tracked else True
    if np.isnan(motion.xyz_m).all():
        raise no_person(
            "apart from the background", "Send a background image from a still camera, or set detector to true."
        )
    keep_pins(request, motion, person)
    motion.settings = {name: getattr(schedule, name) for name in _SETTINGS}
    motion.warn_of_poor_fits()
    return motion
