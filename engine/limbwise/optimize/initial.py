"""The 3D guess that a fit starts from."""

from dataclasses import replace

import numpy as np

from limbwise.body import skeleton as sk
from limbwise.body.model import average_sizes_m
from limbwise.body.pose import Pose
from limbwise.geometry.camera_path import CameraPath
from limbwise.geometry.placement import translation_onto
from limbwise.geometry.rotations import axes
from limbwise.geometry.triangulation import ray_directions, triangulate
from limbwise.missing import filled, known_mean
from limbwise.optimize.costs.lifted import lifted_angles
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State

_PLACED = sk.markers("nose", "ear") + sk.LIMB_JOINTS


def initial_state(problem: Problem, shared: State | None = None) -> State:
    """The lifted poses, set down on the keypoints' rays and carried across the gaps. `shared` gives the rest."""
    track, cameras, seen = problem.track, (shared or problem.cameras).cameras, problem.track.seen_at_all
    sizes_m = shared.sizes_m if shared else average_sizes_m(problem.height_m)
    paths = [(problem.path or CameraPath.still(camera, len(seen))).only(seen) for camera in cameras]
    to_world = np.stack([path.rotations for path in paths], 1)
    pelvis = filled(known_mean(problem.lifts.pelvis[seen].reshape(-1, len(cameras), 2, 3) @ to_world, 1), seen)
    pose = Pose.from_free_angles(np.zeros((len(seen), 3)), axes(pelvis[:, 1], pelvis[:, 0]), lifted_angles(problem)[0])

    shape_m, points_px = pose.markers_m(sizes_m)[seen][:, _PLACED], track.keypoints_px[seen][:, :, _PLACED]
    observed = track.observed[seen][..., _PLACED]
    points_px = np.where((observed | (observed.sum(-1, keepdims=True) < 4))[..., None], points_px, np.nan)
    by_view = [
        (translation_onto(shape_m @ path.rotations.mT, points_px[:, view], cameras[view])[:, None] @ path.rotations)[
            :, 0
        ]
        + path.positions_m
        for view, path in enumerate(paths)
    ]
    root_m = known_mean(np.array(by_view), 0)
    if len(cameras) > 1:
        sigmas_m, guess_m = problem.height_m * track.sigmas[seen][..., _PLACED], root_m[:, None] + shape_m
        root_m = (triangulate(cameras, ray_directions(cameras, points_px), sigmas_m, guess_m) - shape_m).mean(1)
    pose = replace(pose, root_m=filled(root_m, seen))
    if shared:
        return replace(shared, pose=pose, path=problem.path)
    return State(pose, sizes_m, cameras, np.zeros(len(cameras)), problem.perspectives[0].up, 0, problem.path)
