"""From the first camera's frame to the result's world: the calibration's, or one with Y up and its floor at y = 0."""

from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.model import ANKLE_HEIGHT
from limbwise.body.skeleton import ANKLES, HIPS, PELVIS, SHOULDERS
from limbwise.cameras.units import scaled, unit_from_floor
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import level_axes
from limbwise.motion import Motion

_PICTURE_UP = np.array([0.0, -1.0, 0.0])
_MAX_TILT_RAD = np.radians(40)
# Most calibrations have one axis vertical and their origin on the floor, and know both better than a fit does.
_ON_AXIS_RAD, _AT_ORIGIN_M = np.radians(6), 0.04


class World(NamedTuple):
    """x_world = rotation @ x_fit + shift_m."""

    rotation: Array
    shift_m: Array
    cameras: tuple[Camera, ...]  # of every recording, in the job's order
    up: Array
    floor_m: float
    fitted_up: Array  # in the fit's frame. Angles are measured from it, so that no world's axes can change them.


def _guess_up(xyz_m: Array) -> Array:
    """People mostly hold their trunk over their feet, and cameras are mostly level."""
    axes_m = xyz_m[:, SHOULDERS + HIPS].mean(1) - xyz_m[:, ANKLES].mean(1)
    upright = axes_m @ _PICTURE_UP > np.cos(_MAX_TILT_RAD) * np.linalg.norm(axes_m, axis=1)
    if not upright.any():
        return _PICTURE_UP
    axis = axes_m[upright].mean(0)
    up = 0.5 * axis / np.linalg.norm(axis) + 0.5 * _PICTURE_UP
    return up / np.linalg.norm(up)


def _is_origin(camera: Camera) -> bool:
    return bool(np.linalg.norm(camera.translation_m) < _AT_ORIGIN_M)


def world_of(motion: Motion) -> World:
    """With no calibration the origin lies under the first pelvis, X to the picture's right and Z toward the camera."""
    cameras, found_m = motion.cameras, motion.xyz_m[np.isfinite(motion.xyz_m[:, PELVIS, 0])]
    up, floor_m = _guess_up(found_m) if motion.up is None else motion.up, motion.floor_m
    if floor_m is None:
        floor_m = float(np.percentile((found_m[:, ANKLES] @ up).min(1), 30)) - ANKLE_HEIGHT * motion.height_m
    if calibration := cameras.calibration:
        if len(cameras.views) == 1:
            calibration = scaled(calibration, unit_from_floor(calibration[cameras.views[0]], up, floor_m))
        first, middle_m = calibration[cameras.views[0]], found_m[:, PELVIS].mean(0)
        underfoot_m, world_up = first.to_world(middle_m + (floor_m - middle_m @ up) * up), up @ first.rotation
        # A world that is one camera's own frame is only as level as that camera was held.
        if np.abs(world_up).max() > np.cos(_ON_AXIS_RAD) and not any(map(_is_origin, calibration)):
            world_up = world_up.round() + 0.0
        floor_m = 0 if abs(underfoot_m @ world_up) < _AT_ORIGIN_M else float(underfoot_m @ world_up)
        return World(first.rotation.T, first.position_m, calibration, world_up, floor_m, up)
    rotation = level_axes(cameras.cameras[cameras.views.index(0)].rotation, up)
    shift_m = -rotation @ found_m[0, PELVIS]
    shift_m[1] = -floor_m
    moved = tuple(cameras.cameras[index].in_world(rotation, shift_m) for index in np.argsort(cameras.views))
    return World(rotation, shift_m, moved, np.array([0.0, 1, 0]), 0.0, up)
