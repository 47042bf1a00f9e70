"""A textured room with known motion in it, as any camera sees it. The world has Y up and its floor at 0."""

from functools import cache

import cv2
import numpy as np

from clips import WALK_TRUTH, write_video
from limbwise import estimate
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.pose import Pose
from limbwise.body.support import underside_m
from limbwise.geometry.camera import Camera
from limbwise.geometry.procrustes import best_rotation
from limbwise.geometry.rotations import axes, rotation_by
from limbwise.inputs.keypoint_sets import KEYPOINT_SETS
from tracks import keypoints_of, pose_of, write_coco

SIZE, FOCAL_PX, UP, WALKER_M = (400, 300), 360, np.array([0.0, 1, 0]), 1.66
_WALLS = [(1, 0), (0, -7), (0, 7), (2, -4), (2, 9)]  # an axis, and the place along it


@cache
def walk_m(height_m=WALKER_M):
    """[frame, marker, 3]: two seconds toward +x, about the origin."""
    pose = pose_of(WALK_TRUTH).only(slice(60))
    markers_m = pose.markers_m(model.average_sizes_m(WALKER_M)) * height_m / WALKER_M
    markers_m = (markers_m - markers_m[:, 0].mean(0)) @ axes(UP, markers_m[-1, 0] - markers_m[0, 0])
    return markers_m - np.median(underside_m(markers_m, UP, height_m).min(1)) * UP


def camera_at(position_m, target_m, focal_px=FOCAL_PX, size=SIZE):
    rotation = axes(np.subtract(target_m, position_m), np.cross(np.subtract(target_m, position_m), UP)).T[[0, 2, 1]]
    rotation[1] *= -1
    return Camera(size, focal_px, rotation, -rotation @ position_m)


@cache
def _texture(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(1024, 1024)).astype(np.float32), (0, 0), 5)
    return (128 + 45 * np.tanh(2 * noise / noise.std())).astype(np.uint8)


def room(camera, seed=0):
    pixels_px = np.moveaxis(np.indices(camera.size[::-1])[::-1], 0, -1)
    rays = (camera.unproject(pixels_px, 1.0) - camera.position_m).astype(np.float32) + 1e-9
    reaches = np.array([(place - camera.position_m[axis]) / rays[..., axis] for axis, place in _WALLS], np.float32)
    reaches[reaches < 0] = np.inf
    x, y, z = np.moveaxis(camera.position_m.astype(np.float32) + rays * reaches.min(0)[..., None], -1, 0) * 50 + 500
    on_floor = reaches.argmin(0) == 0
    grey = cv2.remap(_texture(seed), np.where(on_floor, x, x + z), np.where(on_floor, z, y), 1, None, cv2.BORDER_WRAP)
    return np.dstack([cv2.GaussianBlur(grey, (0, 0), 0.7)] * 3)


def filmed(folder, cameras, *people, scenery=room, gains=1, **options):
    """`estimate` on a camera for each frame, with everyone's keypoints from a file. They are drawn as thick lines."""
    points_px = [np.array([each.project(at_m) for each, at_m in zip(cameras, one, strict=True)]) for one in people]
    pictures = [scenery(camera) for camera in cameras]
    for person_px in points_px:
        for pixels, xy_px in zip(pictures, np.nan_to_num(person_px, nan=-99).astype(int), strict=True):
            bones = [xy_px[[joint, parent]] for joint, parent in enumerate(sk.PARENTS) if joint]
            cv2.polylines(pixels, bones, False, (200, 30, 30), 9)
    keypoints = (keypoints_of(each, cameras[0], KEYPOINT_SETS["BODY_25"], noise_px=0.5) for each in points_px)
    video = write_video(
        folder / "cam1.mp4", (np.reshape(gains, (-1, 1, 1, 1)) * pictures).astype(np.uint8), preset="ultrafast"
    )
    return estimate(video, keypoints=write_coco(folder / "cam1.json", *keypoints), **{"height_m": WALKER_M} | options)


def path_error_m(result, true_m):
    """The limb joints' mean distance from the truth, after one rotation and one shift."""
    got, want = (each[:, sk.LIMB_JOINTS].reshape(-1, 3) for each in (result.xyz_m, true_m))
    got, want = got - got.mean(0), want - want.mean(0)
    return np.linalg.norm(got @ best_rotation(got, want) - want, axis=1).mean()


def travel_m(xyz_m):
    return np.linalg.norm(xyz_m[-1, sk.PELVIS] - xyz_m[0, sk.PELVIS])


def blank_picture(camera):
    return np.full((*camera.size[::-1], 3), 200, np.uint8)


FRAMES = 45
WAVE = (1 - np.cos(np.linspace(0, 2 * np.pi, FRAMES))) / 2


def posed(pitch_deg, **flexions_deg):
    """Along x and on the floor. Each segment is turned about the body's left from hanging, in the world."""
    rotations = np.tile(rotation_by([np.radians(pitch_deg), 0, 0]), (FRAMES, len(model.SEGMENTS), 1, 1))
    for name, angle_deg in flexions_deg.items():
        turns = rotation_by(np.radians(angle_deg + np.zeros(FRAMES))[:, None] * (1, 0, 0))
        rotations[:, model.segments(name)] = turns[:, None]
    pose = Pose.from_rotations(np.zeros((FRAMES, 3)), rotation_by([0, 1.2, 0]) @ rotations)
    markers_m = pose.markers_m(model.average_sizes_m(WALKER_M))
    return markers_m - underside_m(markers_m, UP, WALKER_M).min() * UP


POSES = {
    "back": (
        posed(-90, left_thigh=-90 - 50 * WAVE, left_shin=-90 - 50 * WAVE, left_foot=-90 - 50 * WAVE, upper_arm=-84),
        {"pelvis", "head"},
    ),
    "all fours": (
        posed(74, upper_arm=0, forearm=0, hand=-90, thigh=0, shin=90, foot=160, head=40 + 30 * WAVE),
        {"left_knee", "right_knee", "left_hand", "right_hand"},
    ),
    "handstand": (
        posed(180, upper_arm=0, forearm=0, hand=-90, left_thigh=180 - 30 * WAVE, left_shin=180),
        {"left_hand", "right_hand"},
    ),
}
