"""Poses of the kinematic model: forward kinematics, and its derivatives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.geometry.rotations import axes, left_jacobian, rotation_by, rotation_vectors

_STEP_SEGMENTS, _STEP_AXES = np.nonzero(model.FREE_AXES)
STEP_SIZE = 3 + len(_STEP_SEGMENTS)
"""A step of one frame moves the pelvis (3), turns it about the world's axes (3), and changes the free joint angles."""
JOINT_ANGLES = slice(6, STEP_SIZE)
# [offset, marker * step]: the offsets on the way to a marker that a step's turn swings, and likewise those of a size.
_LEVERS = (
    (model.CHAINS.T[:, :, None] * model.TURNED_BY[model.CARRIERS][:, None, _STEP_SEGMENTS])
    .reshape(len(model.CHAINS), -1)
    .astype(np.float32)
)
_SIZE_CHAINS = (
    (model.CHAINS.T[:, :, None] * np.eye(len(model.SIZES))[model.MARKER_SIZES][:, None])
    .reshape(len(model.CHAINS), -1)
    .astype(np.float32)
)


@dataclass(frozen=True, eq=False)
class Pose:
    """A segment's rotation on its parent is `MID_RANGE @ exp(angles_rad)`."""

    root_m: Array  # [frame, 3]: midway between the hips
    pelvis: Array  # [frame, 3, 3] in the world
    angles_rad: Array  # [frame, segment, 3] rotation vectors; the pelvis's is zero

    @classmethod
    def from_rotations(cls, root_m: Array, rotations: Array) -> "Pose":
        """From each segment's rotation in the world [frame, segment, 3, 3]."""
        local = model.MID_RANGE.mT @ rotations[:, model.PARENTS].mT @ rotations
        return cls(root_m, rotations[:, 0], rotation_vectors(local))

    @classmethod
    def from_free_angles(cls, root_m: Array, pelvis: Array, free_rad: Array) -> "Pose":
        angles_rad = np.zeros((len(root_m), len(model.SEGMENTS), 3))
        angles_rad[:, _STEP_SEGMENTS[3:], _STEP_AXES[3:]] = free_rad
        return cls(root_m, pelvis, angles_rad)

    @classmethod
    def from_rows(cls, rows: Array) -> "Pose":
        """The inverse of `rows`, also for a weighted mean of nearby ones."""
        return cls.from_free_angles(rows[:, :3], axes(rows[:, 6:9], rows[:, 3:6]), rows[:, 9:])

    @property
    def rows(self) -> Array:
        """[frame, value] that can be interpolated: the root, the pelvis's left and up, and the free angles."""
        return np.hstack([self.root_m, self.pelvis[..., 0], self.pelvis[..., 1], self.free_angles_rad])

    @property
    def free_angles_rad(self) -> Array:
        """[frame, angle], in the order of `JOINT_ANGLES`."""
        return self.angles_rad[:, _STEP_SEGMENTS[3:], _STEP_AXES[3:]]

    @cached_property
    def local(self) -> Array:
        """[frame, segment, 3, 3]: each rotation on its parent."""
        return model.MID_RANGE @ rotation_by(self.angles_rad)

    @cached_property
    def rotations(self) -> Array:
        """[frame, segment, 3, 3] in the world."""
        rotations = np.empty_like(self.local)
        rotations[:, 0] = self.pelvis
        for segment in range(1, len(model.SEGMENTS)):
            rotations[:, segment] = rotations[:, model.PARENTS[segment]] @ self.local[:, segment]
        return rotations

    def offsets_m(self, sizes_m: Array, offsets: Array = model.OFFSETS) -> Array:
        """[frame, marker, 3]: vectors that ride on each marker's segment, along the world's axes."""
        scaled_m = offsets * sizes_m[..., model.MARKER_SIZES, None]
        return np.einsum("...ij,...j->...i", self.rotations[:, model.CARRIERS], scaled_m)

    def markers_m(self, sizes_m: Array) -> Array:
        """[frame, marker, 3] of a body with these sizes [size], or [frame, size]."""
        return self.root_m[:, None] + model.CHAINS @ self.offsets_m(sizes_m)

    @cached_property
    def step_axes(self) -> Array:
        """[frame, step, 3]: the angular velocity, in the world, that each of a step's turns gives its segment."""
        axes = self.rotations[:, model.PARENTS] @ model.MID_RANGE @ left_jacobian(self.angles_rad)
        axes[:, 0] = np.eye(3)
        return axes.mT[:, _STEP_SEGMENTS, _STEP_AXES]

    def jacobians(self, sizes_m: Array) -> tuple[Array, Array]:
        """Of the markers, as float32: [frame, marker, 3, step], and [frame, marker, 3, size] by the sizes' logs.

        A turn about the axis w through o moves a point p by w x (p - o).
        """
        offsets_m, shape = (
            self.offsets_m(sizes_m).mT.astype(np.float32, "C").reshape(-1, len(model.CHAINS)),
            (len(self.root_m), 3, len(model.CHAINS), -1),
        )
        levers_m, by_size = (offsets_m @ _LEVERS).reshape(shape), (offsets_m @ _SIZE_CHAINS).reshape(shape)
        by_step, spins = (
            np.empty((len(self.root_m), len(model.CHAINS), 3, STEP_SIZE), np.float32),
            self.step_axes.mT[:, :, None].astype(np.float32, "C"),
        )
        by_step[..., :3] = np.eye(3)
        for axis, one, other in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            by_step[:, :, axis, 3:] = spins[:, one] * levers_m[:, other] - spins[:, other] * levers_m[:, one]
        return by_step, by_size.transpose(0, 2, 1, 3)

    def relative_spins(self, segments: Array) -> Array:
        """[frame, segment, 3, step]: the angular velocity of each of `segments` on its parent, in the world's axes."""
        spins = np.zeros((len(self.root_m), len(segments), 3, STEP_SIZE))
        spins[..., 3:] = self.step_axes.mT[:, None] * (segments[:, None, None] == _STEP_SEGMENTS)
        return spins

    def moved(self, steps: Array) -> "Pose":
        """By [frame, STEP_SIZE]."""
        pelvis, free_rad = rotation_by(steps[:, 3:6]) @ self.pelvis, self.free_angles_rad + steps[:, JOINT_ANGLES]
        return Pose.from_free_angles(self.root_m + steps[:, :3], pelvis, free_rad)

    def in_world(self, new_from_old: Array, shift_m: Array) -> "Pose":
        """After the world has become x_new = new_from_old @ x_old + shift_m."""
        return Pose(self.root_m @ new_from_old.T + shift_m, new_from_old @ self.pelvis, self.angles_rad)

    def mirrored(self) -> "Pose":
        """Left for right, in a mirror across the world's x."""
        flip = np.array([-1, 1, 1])
        angles_rad = -flip * self.angles_rad[:, model.MIRRORED_SEGMENTS]
        return Pose(self.root_m * flip, self.pelvis * flip * flip[:, None], angles_rad)

    def only(self, frames: Array | slice) -> "Pose":
        return Pose(self.root_m[frames], self.pelvis[frames], self.angles_rad[frames])
