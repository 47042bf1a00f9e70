"""Where a pose must stand for its joints to fall on given pixels."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera


def root_for(pose_m: Array, rays: Array) -> Array:
    """[..., 3]: the shift of poses [..., joint, 3] that best puts them on rays [..., joint, 2] (x/z and y/z)."""
    misses_m = rays * pose_m[..., 2:] - pose_m[..., :2]
    spread = rays - rays.mean(-2, keepdims=True)
    depth_m = np.maximum(-(spread * misses_m).sum((-1, -2)) / np.maximum((spread**2).sum((-1, -2)), 1e-12), 0.5)
    across_m = misses_m.mean(-2) + rays.mean(-2) * depth_m[..., None]
    return np.concatenate([across_m, depth_m[..., None]], -1)


def placed_in_view(pose_m: Array, points_px: Array, camera: Camera) -> Array:
    """A pose [joint, 3] along the camera's axes, in the camera's world."""
    seen_m = pose_m + root_for(pose_m, (points_px - camera.centre_px) / camera.focal_px)
    return (seen_m - camera.translation_m) @ camera.rotation
