"""Points of the world in a view, through its camera as that stands in each row."""

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_by
from limbwise.result import View


def in_camera_m(view: View, points_m: Array) -> Array:
    """[row, point, 3] in the camera's own frame."""
    fields = view.camera | (view.camera_path or {})
    return points_m @ rotation_by(np.asarray(fields["rotation"])).mT + np.asarray(fields["translation"])[..., None, :]


def pixels(view: View, seen_m: Array) -> Array:
    """[row, point, 2] of points in the camera's own frame. NaN behind it."""
    camera = Camera.from_fields(view.camera).at_origin()
    xy_px = camera.project(seen_m)
    if (matrices := (view.camera_path or {}).get("matrix")) is not None:
        zooms = matrices @ np.linalg.inv(camera.matrix)
        xy_px = xy_px @ zooms[:, :2, :2].mT + zooms[:, None, :2, 2]
    return np.where(seen_m[..., 2:] > 0, xy_px, np.nan)
