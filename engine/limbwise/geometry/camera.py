"""A camera in OpenCV's convention: x right, y down, z forward."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.distortion import Distortion
from limbwise.geometry.rotations import rotation_by

TYPICAL_FOCAL_PER_LONG_SIDE = 1.1
"""Between a phone's main camera (0.75) and a twofold zoom. Too long a guess distorts less than too short a one."""
_CLOCKWISE = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
_MIDDLE = np.stack(np.meshgrid(*[np.linspace(0.22, 0.78, 5)] * 2), -1).reshape(-1, 2)  # where a window has its person


@dataclass(frozen=True)
class Camera:
    """x_camera = rotation @ x_world + translation_m. Pixel centres lie at integers."""

    size: tuple[int, int]
    focal_px: float
    rotation: Array = field(default_factory=lambda: np.eye(3))
    translation_m: Array = field(default_factory=lambda: np.zeros(3))
    off_centre_px: tuple[float, float] = (0.0, 0.0)  # of the principal point
    aspect: float = 1.0  # the focal length along y, over that along x
    distortion: Distortion = field(default_factory=Distortion)

    @classmethod
    def typical(cls, size: tuple[int, int]) -> "Camera":
        """The camera to assume when nothing is known of it."""
        return cls(size, TYPICAL_FOCAL_PER_LONG_SIDE * max(size))

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> "Camera":
        """From a calibration file's table."""
        matrix, (width, height) = np.array(fields["matrix"], float), map(round, fields["size"])
        return cls(
            (width, height),
            matrix[0, 0],
            rotation_by(fields["rotation"]),
            np.array(fields["translation"], float),
            (matrix[0, 2] - (width - 1) / 2, matrix[1, 2] - (height - 1) / 2),
            matrix[1, 1] / matrix[0, 0],
            Distortion(tuple(fields["distortions"]), fields["fisheye"]),
        )

    def fields(self) -> dict[str, Any]:
        return {
            "size": list(self.size),
            "matrix": self.matrix.tolist(),
            "distortions": list(self.distortion.coefficients),
            "rotation": cv2.Rodrigues(self.rotation)[0].ravel().tolist(),
            "translation": self.translation_m.tolist(),
            "fisheye": self.distortion.fisheye,
        }

    @property
    def centre_px(self) -> Array:
        """The principal point."""
        return (np.array(self.size) - 1) / 2 + self.off_centre_px

    @property
    def matrix(self) -> Array:
        centre_x, centre_y = self.centre_px
        return np.array([[self.focal_px, 0, centre_x], [0, self.focal_px * self.aspect, centre_y], [0, 0, 1]])

    @property
    def position_m(self) -> Array:
        return -self.rotation.T @ self.translation_m

    def from_world(self, points_m: Array) -> Array:
        return points_m @ self.rotation.T + self.translation_m

    def to_world(self, seen_m: Array) -> Array:
        return (seen_m - self.translation_m) @ self.rotation

    def depths_m(self, points_m: Array) -> Array:
        """[...] of [..., 3] world points."""
        return points_m @ self.rotation[2] + self.translation_m[2]

    def project(self, points_m: Array) -> Array:
        """[..., 3] world points to [..., 2] pixels."""
        seen_m = self.from_world(points_m)
        undistorted = seen_m[..., :2] / np.maximum(seen_m[..., 2:], 1e-3)
        return (
            self.distortion.distorted(undistorted, self._corner_radius) * (self.focal_px, self.focal_px * self.aspect)
            + self.centre_px
        )

    def rays(self, points_px: Array) -> Array:
        """[..., 2] pixels to x/z and y/z in the camera's frame."""
        distorted = (points_px - self.centre_px) / (self.focal_px, self.focal_px * self.aspect)
        return self.distortion.undistorted(distorted, self._corner_radius)

    def unproject(self, points_px: Array, depth_m: Array | float) -> Array:
        """[..., 2] pixels at the given depths to world points."""
        flat = self.rays(points_px)
        return self.to_world(np.concatenate([flat, np.ones_like(flat[..., :1])], -1) * np.asarray(depth_m)[..., None])

    def contains(self, points_px: Array) -> Array:
        return np.all(np.abs(points_px - (np.array(self.size) - 1) / 2) <= np.array(self.size) / 2, axis=-1)

    def aimed_at(self, point_m: Array, size: tuple[int, int], px_per_m: float) -> "Camera":
        """A pinhole in the same place, turned and zoomed to a point. On its axis, spheres look round."""
        forward = self.from_world(point_m)
        distance_m = float(np.linalg.norm(forward))
        forward = forward / distance_m
        right = np.array([forward[2], 0, -forward[0]]) / np.hypot(forward[0], forward[2])
        turn = np.array([right, np.cross(forward, right), forward])
        return Camera(size, px_per_m * distance_m, turn @ self.rotation, turn @ self.translation_m)

    def homography_from(self, other: "Camera") -> Array:
        """[3, 3] from the pixels of a camera in the same place to ours.

        Where one of the two has a lens that distorts, it is the nearest one for the middle of the other's picture.
        """
        if self.distortion == other.distortion:
            return self.matrix @ self.rotation @ other.rotation.T @ np.linalg.inv(other.matrix)
        if other.distortion.distorts:
            return np.linalg.inv(other.homography_from(self))
        points_px = _MIDDLE * other.size
        return cv2.findHomography(points_px, self.project(other.unproject(points_px, 1.0)))[0]

    def in_world(self, new_from_old: Array, shift_m: Array) -> "Camera":
        """The same camera after the world has become x_new = new_from_old @ x_old + shift_m."""
        rotation = self.rotation @ new_from_old.T
        return replace(self, rotation=rotation, translation_m=self.translation_m - rotation @ shift_m)

    def at_origin(self) -> "Camera":
        """With its own frame for the world."""
        return replace(self, rotation=np.eye(3), translation_m=np.zeros(3))

    def resized(self, size: tuple[int, int], scale: float) -> "Camera":
        """For the picture scaled, and then cut or padded to `size` at its right and bottom."""
        x_px, y_px = (self.centre_px + 0.5) * scale - np.array(size) / 2
        return replace(self, size=size, focal_px=self.focal_px * scale, off_centre_px=(x_px, y_px))

    def quarter_turned(self) -> "Camera":
        """For the picture turned clockwise."""
        x_px, y_px = self.off_centre_px
        pose = _CLOCKWISE @ self.rotation, _CLOCKWISE @ self.translation_m
        focal_px, distortion = self.focal_px * self.aspect, self.distortion.quarter_turned()
        return Camera(self.size[::-1], focal_px, *pose, (-y_px, x_px), 1 / self.aspect, distortion)

    @property
    def _corner_radius(self) -> float:
        return 0.55 * float(np.hypot(*self.size)) / self.focal_px
