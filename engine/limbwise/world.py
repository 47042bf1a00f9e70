"""From the rig's frame to the result's world: the calibration's, or else one with Y up and the floor at y = 0."""

from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.body.skeleton import ANKLES, HIPS, PELVIS, SHOULDERS
from limbwise.motion import Motion

ANKLE_HEIGHTS = 0.045
"""An ankle's height over the floor when standing, in body heights."""
_PICTURE_UP = np.array([0.0, -1.0, 0.0])
_MAX_TILT_RAD = np.radians(40)
# Most calibrations have one axis vertical and their origin on the floor, and know both better than a fit does.
_ON_AXIS_RAD, _AT_ORIGIN_M = np.radians(6), 0.04


class World(NamedTuple):
    xyz_m: Array  # [frame, joint, 3]
    cameras: tuple[Camera, ...]  # of every shot, in the job's order
    up: Array
    floor_m: float


def _guess_up(xyz_m: Array) -> Array:
    """People mostly hold their trunk over their feet, and cameras are mostly level."""
    axes_m = xyz_m[:, SHOULDERS + HIPS].mean(1) - xyz_m[:, ANKLES].mean(1)
    upright = axes_m @ _PICTURE_UP > np.cos(_MAX_TILT_RAD) * np.linalg.norm(axes_m, axis=1)
    if not upright.any():
        return _PICTURE_UP
    axis = axes_m[upright].mean(0)
    up = 0.5 * axis / np.linalg.norm(axis) + 0.5 * _PICTURE_UP
    return up / np.linalg.norm(up)


def world_of(motion: Motion) -> World:
    """With no calibration the origin lies under the first pelvis, X to the picture's right and Z toward the camera."""
    rig, found_m = motion.rig, motion.xyz_m[np.isfinite(motion.xyz_m[:, PELVIS, 0])]
    up, floor_m = _guess_up(found_m) if motion.up is None else motion.up, motion.floor_m
    if floor_m is None:
        floor_m = float(np.percentile((found_m[:, ANKLES] @ up).min(1), 30)) - ANKLE_HEIGHTS * motion.height_m
    if rig.calibration:
        first, middle_m = rig.calibration[rig.views[0]], found_m[:, PELVIS].mean(0)
        underfoot_m, up = first.to_world(middle_m + (floor_m - middle_m @ up) * up), up @ first.rotation
        up = up.round() + 0.0 if np.abs(up).max() > np.cos(_ON_AXIS_RAD) else up
        floor_m = 0 if abs(underfoot_m @ up) < _AT_ORIGIN_M else float(underfoot_m @ up)
        return World(first.to_world(motion.xyz_m), rig.calibration, up, floor_m)
    first = rig.cameras[rig.views.index(0)]
    toward = unit(np.cross(first.rotation[0], up))
    world_from_rig = np.array([np.cross(up, toward), up, toward])
    shift_m = -world_from_rig @ found_m[0, PELVIS]
    shift_m[1] = -floor_m
    cameras = tuple(rig.cameras[index].in_world(world_from_rig, shift_m) for index in np.argsort(rig.views))
    return World(motion.xyz_m @ world_from_rig.T + shift_m, cameras, np.array([0.0, 1, 0]), 0.0)
