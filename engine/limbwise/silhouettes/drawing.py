"""Tapered capsules drawn one at a time, where no compiled kernel is worth loading."""

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import CAPSULE_PARTS, Shape
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_of, unit

_SUBPIXEL_BITS, _NEAREST_M = 3, 0.1


def paint_capsules(ends: Array, radii: Array, focal_px: float, side_px: int, colours: Array) -> Array:
    """A square picture of capsules [capsule, end, 3] in a camera's frame, from far to near.

    `radii` and `colours` are [capsule, end]. The shaft has the colour of its first end.
    """
    scales = focal_px / np.maximum(ends[..., 2:], _NEAREST_M)
    points = (ends[..., :2] * scales + (side_px - 1) / 2) * 2**_SUBPIXEL_BITS
    radii = (radii * scales[..., 0] - 0.5) * 2**_SUBPIXEL_BITS  # OpenCV's fills include their border
    across = unit((points[:, 1] - points[:, 0])[:, ::-1] * (1, -1))[:, None] * radii[..., None]
    quads = np.concatenate([points + across, (points - across)[:, ::-1]], 1).round().astype(np.int32)
    centres, sizes = points.round().astype(int).tolist(), np.maximum(radii, 1).astype(int).tolist()
    canvas, shades = np.zeros((side_px, side_px), np.uint8), colours.tolist()
    for capsule in np.argsort(-ends[..., 2].mean(1)):
        cv2.fillConvexPoly(canvas, quads[capsule], shades[capsule][0], shift=_SUBPIXEL_BITS)
        for end in (1, 0):
            centre, size, shade = (each[capsule][end] for each in (centres, sizes, shades))
            cv2.circle(canvas, centre, size, shade, -1, shift=_SUBPIXEL_BITS)
    return canvas


def drawn_body(body: Array, shape: Shape, window: Camera) -> Array:
    """[row, column]: the pixels of a square window that a body [7, part] covers."""
    states, capsules_m = body.T[CAPSULE_PARTS], shape.capsules_m
    ends_m = window.from_world(states[:, None, :3] + capsules_m[..., :3] @ rotation_of(states[:, 3:]).mT)
    return paint_capsules(ends_m, capsules_m[..., 3], window.focal_px, window.size[0], np.ones(ends_m.shape[:2])) > 0
