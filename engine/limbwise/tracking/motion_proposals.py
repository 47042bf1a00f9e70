"""Where something moves that is nobody known. The person detector needs a face, and misses those who show none."""

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.detection.detector import HEIGHTS_PER_SIDE, Crop
from limbwise.media.picture import Picture, resizing, transform
from limbwise.tracking.camera_motion import standardised_grey

_SIDE_PX, _CHANGED_LEVELS, _JOINED_PX = 240, 20, 7
_FLESH_PX, _LEAST_HEIGHT_PX, _LEAST_PIXELS = 9, 14, 25
_CAMERA_SHARE = 0.2  # Where more of the picture changes, it is the camera that moves.
_MOST = 3


class MotionProposals:
    def __init__(self) -> None:
        self._before: tuple[Array, Array] | None = None

    def crops(self, picture: Picture, known_px: list[Array]) -> list[Crop]:
        """About what has changed since the last call, apart from the people at these keypoints [marker, 2]."""
        if (grey := standardised_grey(picture, _SIDE_PX)) is None:
            return []
        small_from_shown, people = resizing(picture.size, grey.shape[::-1]), np.zeros_like(grey)
        for xy_px in known_px:
            points_px = transform(small_from_shown, xy_px[np.isfinite(xy_px[:, 0])]).clip(-_SIDE_PX, 2 * _SIDE_PX)
            cv2.fillConvexPoly(people, cv2.convexHull(points_px.astype(np.int32)), 1)
        people = cv2.dilate(people, np.ones((_FLESH_PX, _FLESH_PX), np.uint8))
        before, self._before = self._before, (grey, people)
        if before is None:
            return []
        changed = (cv2.absdiff(grey, before[0]) > _CHANGED_LEVELS) & ((people | before[1]) == 0)
        if changed.mean() > _CAMERA_SHARE:
            return []
        blobs = cv2.morphologyEx(
            changed.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((2 * _JOINED_PX + 1, _JOINED_PX), np.uint8)
        )
        boxes = cv2.connectedComponentsWithStats(blobs)[2][1:]
        boxes = boxes[(boxes[:, 3] > _LEAST_HEIGHT_PX) & (boxes[:, 4] > _LEAST_PIXELS)]
        crops = []
        for x, y, width, height, _ in boxes[np.argsort(-boxes[:, 4])[:_MOST]]:
            x_px, y_px = transform(np.linalg.inv(small_from_shown), np.array([x + width / 2, y + height / 2]))
            crops.append(Crop(x_px, y_px, HEIGHTS_PER_SIDE * max(width, height) / small_from_shown[0, 0]))
        return crops
