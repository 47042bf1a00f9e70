"""Tracks made from known motion, as a good network would give them."""

from dataclasses import replace

import numpy as np

from clips import HEIGHT_M, TRUTH
from limbwise.body.bones import AVERAGE_LENGTHS, resized
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_by
from limbwise.geometry.distortion import Distortion
from limbwise.cameras.vanishing_points import Perspective
from limbwise.priors.model import bundled
from limbwise.tracking.track import Track
from limbwise.optimize.fit import ClipFit

LEVEL = Camera((1280, 720), 900)
MIDDLE_M = np.array([0, 0, 4.5])


def known_motion():
    """The example's motion on average bones, seen from the side by a level camera."""
    xyz_m = np.array(TRUTH["xyz_m"])
    xyz_m = np.hstack([xyz_m, xyz_m[:, 13:] + np.array([0, -0.06, 0.14])])
    xyz_m = resized(xyz_m, AVERAGE_LENGTHS * HEIGHT_M) + xyz_m[:, :1]
    return xyz_m[..., [2, 1, 0]] * (1, -1, 1) + (0, 1.1, 4.5)


def orbited(angle_deg, **intrinsics):
    turn = rotation_by([0.1, 0, 0]) @ rotation_by([0, np.radians(angle_deg), 0])
    return replace(LEVEL, rotation=turn, translation_m=MIDDLE_M - turn @ MIDDLE_M, **intrinsics)


TRUE_M = known_motion()
RING = (
    LEVEL,
    orbited(70, lens=Distortion((-0.1, 0.03, 1e-3, -1e-3)), off_centre_px=(12, -7), aspect=1.02),
    orbited(-60, lens=Distortion((0.02, -0.01, 0, 0), fisheye=True), focal_px=600),
    orbited(150, size=(720, 1280)),
)


def fit_through(rig):
    perspectives = [Perspective(each.focal_px, -each.rotation[:, 1], 50 * np.eye(3)) for each in rig.cameras]
    return ClipFit(bundled(), rig, tuple(perspectives), HEIGHT_M, np.zeros((17, 3)), lambda: None)


def track_of(true_m, cameras=(LEVEL,), seed=0, rate=30):
    random, count = np.random.default_rng(seed), len(true_m)
    points_px = np.stack([camera.project(true_m) for camera in cameras], 1)
    seen = np.stack([camera.from_world(true_m) for camera in cameras], 1) / HEIGHT_M
    points_px += random.normal(0, 2, points_px.shape)
    lifted = (seen - seen[:, :, :1]) * (1, 1, 0.6) + random.normal(0, 0.015, seen.shape)
    height_px, every = [each.focal_px for each in cameras] / seen[:, :, 0, 2], np.ones(seen.shape[:3], bool)
    unknown = np.nan * points_px, np.nan * points_px
    time_s, joined = np.arange(count) / rate, np.arange(count) > 0
    return Track(time_s, joined, points_px, 0.006 * every, every, *unknown, lifted, height_px, every[..., 0])
