"""The variables of the whole-clip fit, in the frame of the first camera."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from limbwise.arrays import Array
from limbwise.body.model import SIZES
from limbwise.body.pose import STEP_SIZE, Pose
from limbwise.geometry.camera import Camera
from limbwise.geometry.camera_path import CameraPath
from limbwise.geometry.rotations import rotation_by, tangents, unit

_PER_PARALLAX = 30
_NEAREST_M = 0.3
# A longer turn could carry a joint right over its limit, to the same pose a full turn away.
_LONGEST_STEP = np.append(np.full(3, np.inf), np.full(STEP_SIZE - 3, 0.5))


@dataclass(frozen=True, eq=False)
class State:
    """Each keyframe has a pose. The shared variables, and what a step of each means, are:

    `sizes` (their logs), `up` (along `tangents`), `floor`, and with a view's number `focal` (its log), `rotation`
    (about the camera's centre), `translation` and `lag`.
    """

    pose: Pose
    sizes_m: Array  # [size]
    cameras: tuple[Camera, ...]
    lags_s: Array  # [view]: how much further ahead each clock is than the track takes it to be
    up: Array  # [3]
    floor_m: float  # along `up`
    path: CameraPath | None = None  # [keyframe] of a lone camera that moves; it takes the place of that camera's pose

    @property
    def frame_shape(self) -> tuple[int, int]:
        return len(self.pose.root_m), STEP_SIZE

    @cached_property
    def shared_sizes(self) -> dict[Hashable, int]:
        by_view = {"focal": 1, "rotation": 3, "translation": 3, "lag": 1}
        sizes: dict[Hashable, int] = {"sizes": len(SIZES), "up": 2, "floor": 1}
        return sizes | {(name, view): size for view in range(len(self.cameras)) for name, size in by_view.items()}

    def moved(self, frame_steps: Array, shared_steps: Mapping[Hashable, Array]) -> "State":
        steps = {name: np.zeros(size) for name, size in self.shared_sizes.items()} | dict(shared_steps)
        cameras = []
        for view, camera in enumerate(self.cameras):
            turn, focal_px = rotation_by(steps["rotation", view]), camera.focal_px * np.exp(steps["focal", view]).item()
            translation_m = turn @ camera.translation_m + steps["translation", view]
            cameras.append(
                replace(camera, focal_px=focal_px, rotation=turn @ camera.rotation, translation_m=translation_m)
            )
        return State(
            self.pose.moved(frame_steps.clip(-_LONGEST_STEP, _LONGEST_STEP)),
            self.sizes_m * np.exp(steps["sizes"]),
            tuple(cameras),
            self.lags_s + np.concatenate([steps["lag", view] for view in range(len(cameras))]),
            unit(self.up + tangents(self.up) @ steps["up"]),
            self.floor_m + steps["floor"].item(),
            self.path,
        )

    def only(self, keyframes: Array | slice) -> "State":
        return replace(self, pose=self.pose.only(keyframes), path=self.path and self.path.only(keyframes))

    @cached_property
    def markers_m(self) -> Array:
        """[keyframe, marker, 3]."""
        return self.pose.markers_m(self.sizes_m)

    @cached_property
    def marker_jacobians(self) -> tuple[Array, Array]:
        """[keyframe, marker, 3, unknown]: by the pose, and by the sizes."""
        return self.pose.jacobians(self.sizes_m)

    @cached_property
    def paths(self) -> tuple[CameraPath, ...]:
        """[view]."""
        if self.path:
            return (self.path,)
        return tuple(CameraPath.still(camera, len(self.pose.root_m)) for camera in self.cameras)

    @cached_property
    def px_per_m(self) -> Array:
        """[keyframe, view] at the pelvis."""
        depths_m = np.hstack([path.from_world(self.pose.root_m[:, None])[..., 2] for path in self.paths])
        return [camera.focal_px for camera in self.cameras] / np.maximum(depths_m, _NEAREST_M)

    @property
    def view_directions(self) -> Array:
        """[keyframe, view, 3]: the directions in which the cameras see the pelvis."""
        return unit(np.stack([self.pose.root_m - path.positions_m for path in self.paths], 1))

    def depth_unmeasured(self, seen: Array) -> Array:
        """[keyframe], given the views that see it: 1 where depth is a guess, toward 0 with a view from the side."""
        view_directions = self.view_directions
        across = np.cross(
            view_directions * seen[..., None], view_directions[np.arange(len(view_directions)), seen.argmax(1), None]
        )
        return 1 / np.sqrt(1 + _PER_PARALLAX * (across**2).sum((1, 2)))
