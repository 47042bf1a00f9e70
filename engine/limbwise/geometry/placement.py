"""Where a shape of known orientation must stand for its points to fall on given pixels."""

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.missing import known_mean

_NEAREST_M = 0.5


def translation_onto(shape_m: Array, points_px: Array, camera: Camera) -> Array:
    """[..., 3] for a shape [..., point, 3], both in the camera's frame: linear least squares over the known points."""
    rays = camera.rays(points_px)
    residuals_m = rays * shape_m[..., 2:] - shape_m[..., :2]
    rays = rays + 0 * residuals_m
    middle = known_mean(rays, -2)
    offsets = rays - middle[..., None, :]
    depth_m = -np.nansum(offsets * residuals_m, (-1, -2)) / np.maximum(np.nansum(offsets**2, (-1, -2)), 1e-12)
    depth_m = np.maximum(depth_m, _NEAREST_M)[..., None]
    return np.concatenate([known_mean(residuals_m, -2) + middle * depth_m, depth_m], -1)
