"""From a fitted track to the motion at the selected frames, with what should not be trusted in it."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.frames import body_through
from limbwise.body.parts import Shape
from limbwise.body.pose import Pose
from limbwise.body.skeleton import ANKLES, JOINTS, LIMB_JOINTS, PELVIS, RESULT_JOINTS
from limbwise.body.support import SUPPORTS
from limbwise.inputs.request import Request
from limbwise.media.playback import frames_at
from limbwise.missing import known_mean
from limbwise.motion import FIT_METRICS, Motion
from limbwise.optimize.bounds import bounds90_deg, radii90_m
from limbwise.optimize.contacts import at_rest, bearing_weight, grounded
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State
from limbwise.optimize.uncertainty import posterior_of
from limbwise.resampling import interpolate
from limbwise.silhouettes.framing import window_around
from limbwise.silhouettes.overlap import fit_to_silhouette
from limbwise.tracking.person import Person

_UNCERTAIN_HEIGHTS = 0.15
CAMERA_MOVING = "The camera moves, and its path was not found. Poses hold, but travel, floor and up are not reliable."


def pose_at(problem: Problem, state: State, time_s: Array) -> Pose:
    """NaN outside the spans in which the person was followed."""
    return Pose.from_rows(problem.track.between(state.pose.rows, time_s, curved=True))


def fitted_motion(problem: Problem, state: State, time_s: Array, random: np.random.Generator) -> Motion:
    track, motion = (
        problem.track,
        Motion.empty(len(time_s), replace(problem.cameras, cameras=state.cameras), problem.height_m),
    )
    motion.pose, posterior = pose_at(problem, state, time_s), posterior_of(problem, state, random)
    motion.xyz_m = motion.pose.markers_m(state.sizes_m)[:, : len(RESULT_JOINTS)]
    found = np.isfinite(motion.xyz_m[:, PELVIS, 0])

    def at_frames(values: Array) -> Array:
        return interpolate(time_s, track.time_s, values.astype(np.float32))

    motion.radius90_m[found] = at_frames(radii90_m(posterior, problem.height_m))[found]
    motion.angles90_deg = {name: at_frames(each) for name, each in bounds90_deg(posterior).items()}
    motion.observed = at_frames(track.observed) > 0.5
    motion.warn(
        "bridged", "The subject was hidden here, so their joints are carried over from before and after.",
        found & (at_frames(~track.seen_at_all) > 0.5),
    )  # fmt: skip
    motion.warn(
        "uncertain", "Several joints are hidden, blurred or ambiguous in depth here: see radius90_m.",
        (motion.radius90_m[:, LIMB_JOINTS] > _UNCERTAIN_HEIGHTS * problem.height_m).sum(1) > 2,
    )  # fmt: skip
    motion.warn("camera_moving", CAMERA_MOVING, found & (at_frames((track.still_camera | ~track.seen).min(1)) < 0.5))
    motion.warn(
        "depth_unmeasured", "No second camera sees the subject from another side here, so depths are estimated.",
        found & (at_frames(posterior.depth_unmeasured > 0.7) > 0.2) & (len(state.cameras) > 1),
    )  # fmt: skip
    still = at_rest(problem, state)
    bearing = (at_frames(bearing_weight(problem, state, still)) > 0.5) & found[:, None]
    motion.contact = {
        RESULT_JOINTS[joint]: bearing[:, place].copy() for place, joint in enumerate(SUPPORTS) if joint not in ANKLES
    }
    message = "Nothing was seen at rest on the floor, so it is put under the lowest part of the body."
    motion.warn("floor_assumed", message, found & (not grounded(problem, state, still)))
    motion.up, motion.floor_m = state.up, state.floor_m
    return motion


def fit_metrics(request: Request, people: list[Person | None], motion: Motion) -> Array:
    """[selected frame, metric]: the mean over the views that have a keyframe at that moment."""
    fits, shape = np.full((len(people), len(request.frames), len(FIT_METRICS)), np.nan), Shape(motion.height_m)
    for view, (person, lens, path) in enumerate(zip(people, motion.cameras.cameras, motion.paths, strict=True)):
        if not person:
            continue
        own = frames_at(request.recordings[person.view].clock_s, motion.cameras.own_time_s(view, request.time_s))
        rows = np.flatnonzero(np.isin(own, person.frames[person.track.seen[:, 0]]))
        joints_m = motion.xyz_m[rows, : len(JOINTS)]
        found = np.isfinite(joints_m).all((1, 2))
        for row, joints, body in zip(rows[found], joints_m[found], body_through(joints_m[found]), strict=True):
            tracked, camera = person.in_frame(own[row]), path.camera(lens, row)
            assert tracked is not None
            errors_px = camera.project(joints) - tracked.xy_px[: len(JOINTS)]
            fits[view, row, -1] = known_mean(np.linalg.norm(errors_px, axis=1))
            if tracked.mask:
                window = window_around(camera, joints, shape.height_m)
                silhouette = tracked.mask.crop(camera.homography_from(window), window.size) > 0
                fits[view, row] = fit_to_silhouette(body, shape, silhouette, window, camera, errors_px)
    return known_mean(fits, 0)
