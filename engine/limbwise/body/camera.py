"""A pinhole camera in OpenCV's convention: x right, y down, z forward."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array

TYPICAL_FOCAL_PER_LONG_SIDE = 1.1
"""Between a phone's main camera (0.75) and a twofold zoom. Too long a guess distorts less than too short a one."""


@dataclass(frozen=True)
class Camera:
    """x_camera = rotation @ x_world + translation_m. Pixel centres lie at integers."""

    size: tuple[int, int]
    focal_px: float
    rotation: Array = field(default_factory=lambda: np.eye(3))
    translation_m: Array = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def typical(cls, size: tuple[int, int]) -> "Camera":
        """The camera to assume when nothing is known of it."""
        return cls(size, TYPICAL_FOCAL_PER_LONG_SIDE * max(size))

    @property
    def centre_px(self) -> Array:
        return (np.array(self.size) - 1) / 2

    @property
    def matrix(self) -> Array:
        centre_x, centre_y = self.centre_px
        return np.array([[self.focal_px, 0, centre_x], [0, self.focal_px, centre_y], [0, 0, 1]])

    @property
    def position_m(self) -> Array:
        return -self.rotation.T @ self.translation_m

    def from_world(self, points_m: Array) -> Array:
        return points_m @ self.rotation.T + self.translation_m

    def project(self, points_m: Array) -> Array:
        """[..., 3] world points to [..., 2] pixels."""
        seen_m = self.from_world(points_m)
        return seen_m[..., :2] / np.maximum(seen_m[..., 2:], 1e-3) * self.focal_px + self.centre_px

    def unproject(self, points_px: Array, depth_m: Array | float) -> Array:
        """[..., 2] pixels at the given depths to world points."""
        flat = (points_px - self.centre_px) / self.focal_px
        seen_m = np.concatenate([flat, np.ones_like(flat[..., :1])], -1) * np.asarray(depth_m)[..., None]
        return (seen_m - self.translation_m) @ self.rotation

    def contains(self, points_px: Array) -> Array:
        return np.all(np.abs(points_px - self.centre_px) <= np.array(self.size) / 2, axis=-1)

    def aimed_at(self, point_m: Array, size: tuple[int, int], px_per_m: float) -> "Camera":
        """A camera in the same place, turned and zoomed to a point. On its axis, spheres look round."""
        forward = self.from_world(point_m)
        distance_m = float(np.linalg.norm(forward))
        forward = forward / distance_m
        right = np.array([forward[2], 0, -forward[0]]) / np.hypot(forward[0], forward[2])
        turn = np.array([right, np.cross(forward, right), forward])
        return Camera(size, px_per_m * distance_m, turn @ self.rotation, turn @ self.translation_m)

    def homography_from(self, other: "Camera") -> Array:
        """[3, 3] from the pixels of a camera in the same place to ours."""
        return self.matrix @ self.rotation @ other.rotation.T @ np.linalg.inv(other.matrix)

    def in_world(self, new_from_old: Array, shift_m: Array) -> "Camera":
        """The same camera after the world has become x_new = new_from_old @ x_old + shift_m."""
        rotation = self.rotation @ new_from_old.T
        return replace(self, rotation=rotation, translation_m=self.translation_m - rotation @ shift_m)

    def fields(self) -> dict[str, Any]:
        """The camera as a calibration file's table."""
        return {
            "size": list(self.size),
            "matrix": self.matrix.tolist(),
            "distortions": [0.0] * 4,
            "rotation": Rotation.from_matrix(self.rotation).as_rotvec().tolist(),
            "translation": self.translation_m.tolist(),
            "fisheye": False,
        }
