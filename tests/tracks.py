"""Known motion of the kinematic model, and the tracks and keypoint files that a good network would make of it."""

import json
from dataclasses import replace
from functools import cache

import numpy as np

from clips import HEIGHT_M, TRUTH, write_video
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.bones import HIP_LINE, TIPS
from limbwise.body.inverse_kinematics import pose_through
from limbwise.body.pose import Pose
from limbwise.detection.keypoints import DERIVED
from limbwise.geometry.camera import Camera
from limbwise.geometry.distortion import Distortion
from limbwise.geometry.rotations import axes, rotation_by
from limbwise.inputs.keypoint_sets import COCO_17
from limbwise.tracking.track import Track

LEVEL = Camera((1280, 720), 900)
MIDDLE_M = np.array([0, 0, 4.5])
SIZES_M = model.average_sizes_m(HEIGHT_M)
RIGID_BONES = [*range(len(TIPS)), HIP_LINE]
"""All but the spine, which bends, and the shoulders' line, which rides on the clavicles."""


def pose_of(truth):
    """From a clip's 15 joints with Y up, and with level feet."""
    pose = pose_through(np.pad(truth["xyz_m"], ((0, 0), (0, 2), (0, 0)), constant_values=np.nan))
    pose = Pose.from_free_angles(pose.root_m, pose.pelvis, pose.free_angles_rad)
    rotations, feet = pose.rotations.copy(), model.segments("foot")
    rotations[:, feet] = axes(np.array([0.0, 1, 0]) + np.zeros((len(rotations), 2, 3)), rotations[:, feet][..., 0])
    return Pose.from_rotations(pose.root_m, rotations)


def orbited(angle_deg, **intrinsics):
    turn = rotation_by([0.1, 0, 0]) @ rotation_by([0, np.radians(angle_deg), 0])
    return replace(LEVEL, rotation=turn, translation_m=MIDDLE_M - turn @ MIDDLE_M, **intrinsics)


TRUE_POSE = pose_of(TRUTH).in_world(np.array([[0.0, 0, 1], [0, -1, 0], [1, 0, 0]]), np.array([0, 1.1, 4.5]))
"""The example's motion, seen from the side by `LEVEL`, whose frame is the world."""
TRUE_M = TRUE_POSE.markers_m(SIZES_M)
RING = (
    LEVEL,
    orbited(70, distortion=Distortion((-0.1, 0.03, 1e-3, -1e-3)), off_centre_px=(12, -7), aspect=1.02),
    orbited(-60, distortion=Distortion((0.02, -0.01, 0, 0), fisheye=True), focal_px=600),
    orbited(150, size=(720, 1280)),
)


def track_of(true_m, cameras=(LEVEL,), seed=0, rate=30, noise_px=2):
    """Of all markers [frame, marker, 3]."""
    random, count = np.random.default_rng(seed), len(true_m)
    points_px = np.stack([camera.project(true_m) for camera in cameras], 1)
    points_px += random.normal(0, noise_px, points_px.shape)
    height_px = np.transpose([HEIGHT_M * each.focal_px / each.depths_m(true_m[:, sk.PELVIS]) for each in cameras])
    every = np.ones(points_px.shape[:3])
    sigmas = 0.006 * every
    sigmas[..., DERIVED] = np.nan
    return Track(
        np.arange(count) / rate, np.arange(count) > 0, points_px, sigmas, every, np.nan * every, height_px,
        np.nan * points_px, 0.004 * every[..., 0], every[..., 0] > 0,
    )  # fmt: skip


def keypoints_of(points_px, camera, names=COCO_17, noise_px=2, seed=0):
    """[frame, point, (x, y, confidence)] from the first markers [frame, marker, 2]. What is not in view is missing."""
    keypoints = np.zeros((len(points_px), len(names), 3))
    for point, name in enumerate(names):
        if name in sk.MARKERS[: points_px.shape[1]]:
            keypoints[:, point, :2] = points_px[:, sk.MARKERS.index(name)]
            keypoints[:, point, 2] = 0.9 * camera.contains(keypoints[:, point, :2])
    keypoints[..., :2] += np.random.default_rng(seed).normal(0, noise_px, keypoints[..., :2].shape)
    return np.where(keypoints[..., 2:] > 0, keypoints, 0)


def write_coco(path, *people):
    """COCO's results for each one's `keypoints_of`. Those with no point have no entry, and the order keeps changing."""
    entries = [
        {"image_id": frame, "category_id": 1, "keypoints": person[frame].round(2).ravel().tolist(), "score": 0.9}
        for frame in range(max(map(len, people), default=0))
        for person in people[:: 1 if frame % 3 else -1]
        if frame < len(person) and person[frame, :, 2].any()
    ]
    path.write_text(json.dumps(entries))
    return path


@cache
def blank_video(folder, size, count, rate=30):
    """Grey, for a job that is given its keypoints."""
    pictures = [np.full((*size[::-1], 3), 128, np.uint8)] * count
    path = folder / f"blank_{size[0]}_{size[1]}_{count}_{rate}.mp4"
    return write_video(path, pictures, rate=rate, preset="ultrafast")


def job_of(folder, cameras, people, rates=None, **keypoints):
    """`estimate`'s inputs for cameras that each see their own list of people [frame, marker, 3]."""
    media, files = [], []
    for view, (camera, seen, rate) in enumerate(zip(cameras, people, rates or [30] * len(cameras), strict=True)):
        media.append(blank_video(folder, camera.size, max(map(len, seen), default=30), rate))
        points = [keypoints_of(camera.project(each), camera, seed=view, **keypoints) for each in seen]
        files.append(write_coco(folder / f"cam{view + 1}.json", *points))
    return {"media": media, "keypoints": files, "names": [file.stem for file in files]}


def error_m(result, true_m):
    """The limb joints' mean distance from the truth in the same world."""
    return np.linalg.norm(result.xyz_m[:, sk.LIMB_JOINTS] - true_m[:, sk.LIMB_JOINTS], axis=-1).mean()
