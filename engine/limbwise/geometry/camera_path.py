"""A camera with a time axis."""

from dataclasses import dataclass, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import axes, rotation_vectors
from limbwise.resampling import interpolate


@dataclass(frozen=True, eq=False)
class CameraPath:
    """The pose and the zoom of a `Camera` in each frame. It gives the rest: the size, the lens and a zoom of 1."""

    rotations: Array  # [frame, 3, 3] from the world to the camera
    positions_m: Array  # [frame, 3]
    zooms: Array  # [frame]: factors on the focal length

    @classmethod
    def still(cls, camera: Camera, frames: int) -> "CameraPath":
        return cls(np.tile(camera.rotation, (frames, 1, 1)), np.tile(camera.position_m, (frames, 1)), np.ones(frames))

    @classmethod
    def joined(cls, paths: list["CameraPath"]) -> "CameraPath":
        return cls(*(np.concatenate([getattr(path, name) for path in paths]) for name in cls.__annotations__))

    def only(self, frames: Array | slice) -> "CameraPath":
        return CameraPath(self.rotations[frames], self.positions_m[frames], self.zooms[frames])

    def at(self, time_s: Array, known_s: Array) -> "CameraPath":
        """At other times than its own, `known_s`. It is held past either end."""
        rotations, positions_m, zooms = (interpolate(time_s, known_s, each) for each in vars(self).values())
        return CameraPath(axes(rotations[..., 1], rotations[..., 0]), positions_m, zooms)

    def in_world(self, new_from_old: Array, shift_m: Array) -> "CameraPath":
        """After the world has become x_new = new_from_old @ x_old + shift_m."""
        return CameraPath(self.rotations @ new_from_old.T, self.positions_m @ new_from_old.T + shift_m, self.zooms)

    def from_world(self, points_m: Array) -> Array:
        """[frame, point, 3] into each frame's camera."""
        return (points_m - self.positions_m[:, None]) @ self.rotations.mT

    def project(self, camera: Camera, points_m: Array) -> Array:
        """[frame, point, 2] pixels of [frame, point, 3]; NaN behind the camera."""
        seen_m = self.from_world(points_m)
        seen_m[..., :2] *= self.zooms[:, None, None]
        return np.where(seen_m[..., 2:] > 0, camera.at_origin().project(seen_m), np.nan)

    def directions(self, camera: Camera, points_px: Array) -> Array:
        """[frame, point, 3] in the world, through [frame, point, 2], at a depth of 1."""
        rays = camera.rays(points_px) / self.zooms[:, None, None]
        return np.concatenate([rays, np.ones_like(rays[..., :1])], -1) @ self.rotations

    def camera(self, camera: Camera, frame: int) -> Camera:
        rotation, focal_px = self.rotations[frame], camera.focal_px * self.zooms[frame]
        return replace(camera, focal_px=focal_px, rotation=rotation, translation_m=-rotation @ self.positions_m[frame])

    def fields(self, camera: Camera) -> dict[str, Array]:
        """Those of `Camera.fields` that change."""
        translations_m = -(self.rotations @ self.positions_m[..., None])[..., 0]
        fields = {"rotation": rotation_vectors(self.rotations).round(6), "translation": translations_m.round(5)}
        if np.ptp(self.zooms):
            fields["matrix"] = np.tile(camera.matrix, (len(self.zooms), 1, 1))
            fields["matrix"][:, :2, :2] = (camera.matrix[:2, :2] * self.zooms[:, None, None]).round(3)
        return fields
