"""Pillars and posts: parts of a still scene that stand before the person."""

from collections.abc import Iterable

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.media.picture import Picture
from limbwise.silhouettes.background import Background
from limbwise.silhouettes.framing import WINDOW_PX
from limbwise.silhouettes.window import Window

# In body heights. The gap between two legs, or under an arm, is less tall.
_WIDEST, _NARROWEST, _LEAST_TALL = 0.6, 0.05, 0.6
_SURE_ODDS = 2


def occluders_of(
    pictures: Iterable[Picture], camera: Camera, background: Background, height_px: float
) -> Picture | None:
    """Upright strips in which nobody ever shows, though somebody does on both sides of them."""
    frame, visited = None, np.zeros((WINDOW_PX, WINDOW_PX), bool)
    for picture in pictures:
        frame = Window.of_frame(picture, camera, background)
        visited |= cv2.medianBlur((frame.person_odds(None) > _SURE_ODDS).view(np.uint8), 3) > 0
    if frame is None:
        return None
    height_px *= frame.camera.focal_px / camera.focal_px

    def morphed(mask: Array, operation: int, width: float, height: float) -> Array:
        box = np.ones([2 * round(min(side * height_px, WINDOW_PX) / 2) + 1 for side in (height, width)], np.uint8)
        return cv2.morphologyEx(mask.view(np.uint8), operation, box, borderType=cv2.BORDER_CONSTANT, borderValue=0) > 0

    between = morphed(visited, cv2.MORPH_CLOSE, _WIDEST, 0) & ~visited
    strips = morphed(between, cv2.MORPH_OPEN, _NARROWEST, _LEAST_TALL)
    if not strips.any():
        return None
    # The head and the feet pass by too, though they leave too thin a trail to show it.
    strips = morphed(strips, cv2.MORPH_DILATE, 0, _LEAST_TALL) & ~visited
    with_rims = cv2.dilate(strips.astype(np.float32), np.ones((3, 3), np.uint8))
    return Picture(with_rims, frame.camera.homography_from(camera), camera.size)
