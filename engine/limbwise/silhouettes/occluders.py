"""Pillars and posts: parts of a still scene that stand before the person."""

from collections.abc import Iterable

import cv2
import numpy as np

from limbwise.geometry.camera import Camera
from limbwise.media.picture import Picture
from limbwise.silhouettes.background import Background
from limbwise.silhouettes.window import Window

# In body heights. The gap between two legs, or under an arm, is less tall.
_WIDEST, _NARROWEST, _LEAST_TALL = 0.6, 0.05, 0.6
_SURE_ODDS = 2


def occluders_of(pictures: Iterable[Picture], camera: Camera, background: Background, height_px: float) -> Picture | None:
    """Upright strips in which nobody ever shows, though somebody does on both sides of them."""
    visited = None
    for picture in pictures:
        frame = Window.of_frame(picture, camera, background)
        moving = cv2.medianBlur((frame.person_odds(None) > _SURE_ODDS).view(np.uint8), 3)
        visited = moving if visited is None else visited | moving
    if visited is None:
        return None
    height_px *= frame.camera.focal_px / camera.focal_px

    def box(width: float, height: float) -> np.ndarray:
        return np.ones([2 * round(side * height_px / 2) + 1 for side in (height, width)], np.uint8)

    border = {"borderType": cv2.BORDER_CONSTANT, "borderValue": 0}
    between = cv2.morphologyEx(visited, cv2.MORPH_CLOSE, box(_WIDEST, 0), **border) & ~visited
    strips = cv2.morphologyEx(between, cv2.MORPH_OPEN, box(_NARROWEST, _LEAST_TALL), **border)
    if not strips.any():
        return None
    # The head and the feet pass by too, though they leave too thin a trail to show it.
    strips = cv2.dilate(strips, box(0, _LEAST_TALL)) & ~visited
    return Picture(cv2.dilate(strips, np.ones((3, 3), np.uint8)).astype(np.float32), frame.camera.homography_from(camera), camera.size)
