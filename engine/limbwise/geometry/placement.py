"""Where a pose must stand for its joints to fall on given pixels."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.bones import JOINTS_FROM_BONES, bones_of
from limbwise.geometry.camera import Camera
from limbwise.body.frames import part_axes, unit
from limbwise.body.parts import AVERAGE_OFFSETS, JOINT_PARTS
from limbwise.priors.networks import JOINT_COUNT
from limbwise.tracking.track import Track

_DEEPENING = (1, 1, 2)  # An average of poses is too flat, and descent flattens a pose more easily than it deepens one.


def placed_in_view(poses_m: Array, points_px: Array, camera: Camera) -> Array:
    """Poses [..., joint, 3] along the camera's axes, in the camera's world. The toes need no pixels."""
    rays, known_m = camera.rays(points_px[..., :JOINT_COUNT, :]), poses_m[..., :JOINT_COUNT, :]
    misses_m = rays * known_m[..., 2:] - known_m[..., :2]
    spread = rays - rays.mean(-2, keepdims=True)
    depth_m = np.maximum(-(spread * misses_m).sum((-1, -2)) / np.maximum((spread**2).sum((-1, -2)), 1e-12), 0.5)
    across_m = misses_m.mean(-2) + rays.mean(-2) * depth_m[..., None]
    return camera.to_world(poses_m + np.concatenate([across_m, depth_m[..., None]], -1)[..., None, :])


def placed_lifts(track: Track, view: int, camera: Camera, lengths_m: Array, deepened: bool = False) -> Array:
    """[knot, joint, 3]: one view's lifted poses on bones of `lengths_m`, set down where its keypoints are."""
    placed_m = np.full_like(track.lifted[:, view], np.nan)
    seen = np.isfinite(track.lifted[:, view, sk.PELVIS, 0])
    poses = track.lifted[seen, view]
    poses[:, sk.TOES] = poses[:, sk.ANKLES] + (0, 1e-3, 0)
    poses[:, sk.TOES] = poses[:, sk.ANKLES] + part_axes(poses)[:, JOINT_PARTS[sk.ANKLES]] @ AVERAGE_OFFSETS[sk.LEFT_TOE]
    poses_m = JOINTS_FROM_BONES @ (unit(bones_of(poses) * (_DEEPENING if deepened else 1)) * lengths_m[:, None])
    placed_m[seen] = placed_in_view(poses_m, track.keypoints_px[seen, view], camera)
    return placed_m
