"""A room in perspective, whose edges tell the camera's tilt and focal length as a real room's do."""

from itertools import product

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_by

_NEAR_M, _SHIFT = 0.2, 4
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def room_picture(camera: Camera, random: np.random.Generator) -> Array:
    """RGB of a tiled floor at y = 0 and four walls with things on them, all around the camera and the origin."""
    half_m, turn = (
        np.linalg.norm(camera.position_m[::2]) + random.uniform(0.5, 2),
        rotation_by([0, random.uniform(0, 7), 0]),
    )
    pixels = np.full((*camera.size[::-1], 3), random.uniform(170, 230), np.uint8)

    def paint(corner_m: Array, sides_m: Array, colour: Array) -> None:
        seen_m = _in_front(camera.from_world((corner_m + _SQUARE @ sides_m) @ turn))
        if len(seen_m):
            points = np.rint(camera.at_origin().project(seen_m) * (1 << _SHIFT)).astype(np.int32)
            cv2.fillConvexPoly(pixels, points, colour.clip(0, 255).tolist(), cv2.LINE_AA, _SHIFT)

    x, y, z = np.eye(3)
    floor, contrast = random.uniform(70, 170) + random.normal(0, 15, 3), random.uniform(2, 14)
    counts = np.ceil(2 * half_m / random.uniform(0.3, 1.5, 2)).astype(int)
    tile_m = np.array([x, z]) * 2 * half_m / counts[:, None]
    for place in product(*map(range, counts)):
        paint(place @ tile_m - half_m * (x + z), tile_m, floor + random.normal(0, contrast))
    for out, along in ((x, z), (-x, z), (z, x), (-z, x)):
        corner_m, sides_m = half_m * (out - along), np.array([2 * half_m * along, 3 * y])
        paint(corner_m, sides_m, random.uniform(120, 220) + random.normal(0, 15, 3))
        for _ in range(random.integers(3, 14)):
            size = random.uniform((0.3, 0.3), (1.6, 2)) / (2 * half_m, 3)
            colour = random.uniform(30, 230) + random.normal(0, 30, 3)
            paint(corner_m + random.uniform(0, 1 - size) @ sides_m, size[:, None] * sides_m, colour)
    return pixels


def _in_front(corners_m: Array) -> Array:
    """The part of a polygon [corner, 3] that is before the camera."""
    kept = []
    for start, end in zip(corners_m, np.roll(corners_m, -1, 0), strict=True):
        if start[2] > _NEAR_M:
            kept.append(start)
        if (start[2] > _NEAR_M) != (end[2] > _NEAR_M):
            kept.append(start + (end - start) * (_NEAR_M - start[2]) / (end[2] - start[2]))
    return np.array(kept)
