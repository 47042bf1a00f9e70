"""A quick look at whether the camera may move. Where it may, `cameras.odometry` decides, and finds its path."""

from collections.abc import Iterable

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.detection.detector import Crop
from limbwise.media.picture import Picture, bounded_size

_SIDE_PX, _CORNERS, _FEWEST_CORNERS = 320, 80, 8
_EVERY_S = 0.2
_MOVED_PX, _RETURN_PX = 0.4, 0.5
_PERSON_SIDES = 0.4  # the radius that is left out about each person
_LEAST_CONTRAST = 8


def standardised_grey(picture: Picture, side_px: int) -> Array | None:
    """With the same mean and contrast in any light. None for a black or a white frame."""
    grey = picture.grey(bounded_size(picture.size, side_px))
    mean, contrast = (each.item() for each in cv2.meanStdDev(grey))
    return (
        cv2.addWeighted(grey, 45 / contrast, grey, 0, 128 - 45 * mean / contrast)
        if contrast > _LEAST_CONTRAST
        else None
    )


def tracked_corners(before: Array, after: Array, corners_px: Array, guess_px: Array) -> tuple[Array, Array]:
    """Lucas-Kanade: where [corner, 2] went, and whether each comes back from there."""
    options = {
        "winSize": (13, 13),
        "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02),
        "maxLevel": 3,
        "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
    }
    found_px, status, _ = cv2.calcOpticalFlowPyrLK(before, after, corners_px, guess_px.copy(), **options)  # type: ignore[call-overload]
    back_px = cv2.calcOpticalFlowPyrLK(after, before, found_px, corners_px + 1, **options | {"maxLevel": 1})[0]  # type: ignore[call-overload]
    return found_px, (status[:, 0] > 0) & (np.linalg.norm(back_px - corners_px, axis=1) < _RETURN_PX)


class CameraMotionDetector:
    """Each picture is held against an old one, so that a slow drift adds up."""

    def __init__(self) -> None:
        self._scene: tuple[Array, Array] | None = None
        self._checked_s = np.inf

    def moved(self, picture: Picture, time_s: float, people: Iterable[Crop]) -> bool:
        """True also where too little of the scene shows to tell."""
        if abs(time_s - self._checked_s) < _EVERY_S or (grey := standardised_grey(picture, _SIDE_PX)) is None:
            return False
        self._checked_s = time_s
        if self._scene:
            before, corners_px = self._scene
            found_px, sure = tracked_corners(before, grey, corners_px, corners_px)
            still = sure & (np.linalg.norm(found_px - corners_px, axis=1) < _MOVED_PX)
            if still.mean() < 0.5 or still.mean() > 0.8:
                return bool(still.mean() < 0.5)
        outside, scale = np.full(grey.shape, 255, np.uint8), grey.shape[1] / picture.size[0]
        for crop in people:
            cv2.circle(
                outside, (crop.centre_px * scale).astype(int).tolist(), int(_PERSON_SIDES * crop.side_px * scale), 0, -1
            )
        corners_px = cv2.goodFeaturesToTrack(grey, _CORNERS, 0.02, 10, mask=outside)
        self._scene = (
            (grey, corners_px[:, 0]) if corners_px is not None and len(corners_px) >= _FEWEST_CORNERS else None
        )
        return self._scene is None
