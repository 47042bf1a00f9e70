"""From the camera's frame to a world with Y up and the floor at y = 0."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.frames import unit
from limbwise.body.skeleton import ANKLES, HIPS, PELVIS, SHOULDERS
from limbwise.trajectory.motion import Motion

ANKLE_HEIGHTS = 0.045
"""An ankle's height over the floor when standing, in body heights."""
_PICTURE_UP = np.array([0.0, -1.0, 0.0])
_MAX_TILT_RAD = np.radians(40)


def guess_up(xyz_m: Array) -> Array:
    """People mostly hold their trunk over their feet, and cameras are mostly level."""
    axes_m = xyz_m[:, SHOULDERS + HIPS].mean(1) - xyz_m[:, ANKLES].mean(1)
    upright = axes_m @ _PICTURE_UP > np.cos(_MAX_TILT_RAD) * np.linalg.norm(axes_m, axis=1)
    if not upright.any():
        return _PICTURE_UP
    axis = axes_m[upright].mean(0)
    up = 0.5 * axis / np.linalg.norm(axis) + 0.5 * _PICTURE_UP
    return up / np.linalg.norm(up)


def stand_upright(motion: Motion, up: Array | None = None, floor_m: float | None = None) -> Motion:
    """The origin lies under the first pelvis, X points to the picture's right and Z toward the camera.

    `up` is in the camera's frame, and `floor_m` is the floor's position along it.
    """
    found_m = motion.xyz_m[np.isfinite(motion.xyz_m[:, PELVIS, 0])]
    if not len(found_m):
        return motion
    up = guess_up(found_m) if up is None else up
    if floor_m is None:
        floor_m = float(np.percentile((found_m[:, ANKLES] @ up).min(1), 30)) - ANKLE_HEIGHTS * motion.height_m
    toward = unit(np.cross((1, 0, 0), up))
    world_from_camera = np.array([np.cross(up, toward), up, toward])
    shift_m = -world_from_camera @ found_m[0, PELVIS]
    shift_m[1] = -floor_m
    camera = motion.camera.in_world(world_from_camera, shift_m)
    return replace(motion, camera=camera, xyz_m=motion.xyz_m @ world_from_camera.T + shift_m)
