"""The unknowns of the whole-clip fit, in the frame of the first camera."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import BONES, JOINTS_FROM_BONES, SIZES
from limbwise.geometry.camera import Camera, rotation_by
from limbwise.geometry.rotations import unit
from limbwise.body.skeleton import JOINTS

OWN = 3 + 2 * BONES
"""Unknowns of one knot: the pelvis, and two for each bone's direction."""
LENGTHS = slice(0, SIZES.max() + 1)
UP, FLOOR = slice(LENGTHS.stop, LENGTHS.stop + 2), LENGTHS.stop + 2
SHARED = FLOOR + 1
"""Unknowns of the whole clip: the logs of the lengths, two for up, and the floor."""
FOCAL, TURN, SHIFT, LAG, PER_VIEW = 0, slice(1, 4), slice(4, 7), 7, 8
"""Unknowns of one view, which follow the shared ones: the log of its focal length, its pose, and its clock's lag."""
SIZE_OF_BONE = np.eye(LENGTHS.stop)[SIZES]
_PER_PARALLAX = 30


def tangents(directions: Array) -> Array:
    """[..., 3, 2]: two axes square to each direction."""
    first = unit(np.cross(directions, np.eye(3)[np.abs(directions).argmin(-1)]))
    return np.stack([first, np.cross(directions, first)], -1)


@dataclass(frozen=True)
class State:
    """Bones are a length and a direction, so no step can stretch a limb in one frame alone."""

    roots_m: Array  # [knot, 3]
    directions: Array  # [knot, bone, 3]
    lengths_m: Array  # [bone]
    cameras: tuple[Camera, ...]
    lags_s: Array  # [view]: how much further ahead each clock is than the track takes it to be
    up: Array  # [3]
    floor_m: float  # along `up`

    @cached_property
    def joints_m(self) -> Array:
        """[knot, joint, 3]."""
        return self.roots_m[:, None] + JOINTS_FROM_BONES @ (self.directions * self.lengths_m[:, None])

    @cached_property
    def joints_px(self) -> Array:
        """[knot, view, joint, 2]."""
        return np.stack([camera.project(self.joints_m) for camera in self.cameras], 1)

    @property
    def px_per_m(self) -> Array:
        """[knot, view] at the pelvis."""
        return np.transpose([each.focal_px / np.maximum(each.depths_m(self.roots_m), 0.3) for each in self.cameras])

    @property
    def sights(self) -> Array:
        """[knot, view, 3]: the directions in which the cameras see the pelvis."""
        return unit(self.roots_m[:, None] - [camera.position_m for camera in self.cameras])

    def unmeasured(self, seen: Array) -> Array:
        """[knot], given the views that see it: 1 where depth is a guess, toward 0 where one sees it from the side."""
        sights = self.sights
        across = np.cross(sights * seen[..., None], sights[np.arange(len(sights)), seen.argmax(1), None])
        return 1 / np.sqrt(1 + _PER_PARALLAX * (across**2).sum((1, 2)))

    @cached_property
    def bases(self) -> Array:
        """[knot, bone, 3, 2]: how a bone's two unknowns move its direction."""
        return tangents(self.directions)

    @cached_property
    def joint_slopes(self) -> Array:
        """[knot, joint, 3, OWN + SHARED]: the joints' derivatives."""
        slopes = np.zeros((len(self.roots_m), len(JOINTS), 3, OWN + SHARED))
        slopes[..., :3] = np.eye(3)
        reach_m = JOINTS_FROM_BONES * self.lengths_m
        slopes[..., 3:OWN] = np.repeat(reach_m, 2, 1)[:, None] * self.bases.transpose(0, 2, 1, 3).reshape(
            -1, 1, 3, 2 * BONES
        )
        slopes[..., OWN:][..., LENGTHS] = (
            reach_m[:, None] * self.directions.transpose(0, 2, 1)[:, None]
        ) @ SIZE_OF_BONE
        return slopes

    def moved(self, own: Array, shared: Array) -> "State":
        """By a step [knot, OWN] and [SHARED + views * PER_VIEW]."""
        by_view = shared[SHARED:].reshape(-1, PER_VIEW)
        turns = (self.bases @ own[:, 3:].reshape(-1, BONES, 2, 1))[..., 0]
        return State(
            self.roots_m + own[:, :3],
            unit(self.directions + turns),
            self.lengths_m * np.exp(shared[LENGTHS])[SIZES],
            tuple(map(_moved_camera, self.cameras, by_view)),
            self.lags_s + by_view[:, LAG],
            unit(self.up + tangents(self.up) @ shared[UP]),
            self.floor_m + float(shared[FLOOR]),
        )

    def only(self, knots: Array | slice) -> "State":
        return replace(self, roots_m=self.roots_m[knots], directions=self.directions[knots])


def _moved_camera(camera: Camera, step: Array) -> Camera:
    """It turns about its own centre."""
    turn, focal_px = rotation_by(step[TURN]), camera.focal_px * float(np.exp(step[FOCAL]))
    translation_m = turn @ camera.translation_m + step[SHIFT]
    return replace(camera, focal_px=focal_px, rotation=turn @ camera.rotation, translation_m=translation_m)
