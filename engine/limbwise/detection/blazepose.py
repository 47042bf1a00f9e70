"""Google's BlazePose (Bazarevsky et al., 2020), its heavy model, as a `Detector`."""

from functools import cache, partial

import cv2
import numpy as np

from limbwise.arrays import Array, sigmoid
from limbwise.body.skeleton import MARKERS, MIRRORED_MARKERS, markers
from limbwise.detection.detector import Crop, Detection
from limbwise.detection.keypoints import completed
from limbwise.detection.networks import Network, run_network
from limbwise.media.picture import Picture, transform

_DETECTOR_PX, LANDMARK_PX, _HEAT_PX = 224, 256, 64
_CROP_MARGIN = 1.25
_LANDMARKS, _CENTRE, _RIM = 39, 33, 34
_HEAT_REACH = 3
_SAME_PERSON_OVERLAP = 0.3
_MOST_PEOPLE = 6


# The landmarks whose mean is each keypoint, on the left side and on the right.
_KEYPOINTS = {
    "nose": ([0],), "eye": ([1, 2, 3], [4, 5, 6]), "ear": ([7], [8]), "mouth": ([9], [10]), "shoulder": ([11], [12]),
    "elbow": ([13], [14]), "wrist": ([15], [16]), "pinky_knuckle": ([17], [18]), "index_knuckle": ([19], [20]),
    "thumb_tip": ([21], [22]), "hip": ([23], [24]), "knee": ([25], [26]), "ankle": ([27], [28]), "heel": ([29], [30]),
    "toe": ([31], [32]),
}  # fmt: skip


def _markers_from_landmarks() -> Array:
    """[marker, landmark]."""
    blend = np.full((len(MARKERS), _LANDMARKS), np.nan)
    for name, sides in _KEYPOINTS.items():
        blend[markers(name)] = [np.eye(_LANDMARKS)[landmarks].mean(0) for landmarks in sides]
    return completed(blend)


def _anchors_px() -> Array:
    """[2254, 2]: the centre of the grid cell that each of the detector's outputs is measured from."""
    grids = [
        (np.indices((_DETECTOR_PX // stride,) * 2)[::-1].reshape(2, -1).T + 0.5) * stride for stride in (8, 16, 32)
    ]
    return np.concatenate([np.repeat(grid, count, 0) for grid, count in zip(grids, (2, 2, 6), strict=True)]) - 0.5


_BLEND, _ANCHORS_PX = _markers_from_landmarks(), _anchors_px()


class BlazePose:
    def find(self, picture: Picture, region: Crop, min_score: float = 0.5) -> list[Crop]:
        shown_from_crop = region.shown_from_crop(_DETECTOR_PX)
        pixels = picture.crop(shown_from_crop, (_DETECTOR_PX, _DETECTOR_PX))
        boxes, logits = run_network(Network.PEOPLE, pixels.astype(np.float32) / 127.5 - 1)
        scores = sigmoid(logits[:, 0])
        left = np.flatnonzero(scores > min_score)
        crops: list[Crop] = []
        while len(left) and len(crops) < _MOST_PEOPLE:
            centres, sides = boxes[left, :2] + _ANCHORS_PX[left], np.abs(boxes[left, 2:4]) + 1e-3
            best = scores[left].argmax()
            high, low = centres + sides / 2, centres - sides / 2
            shared = np.maximum(np.minimum(high, high[best]) - np.maximum(low, low[best]), 0).prod(1)
            same = shared > _SAME_PERSON_OVERLAP * (sides.prod(1) + sides[best].prod() - shared)
            points = boxes[left[same], 4:8].reshape(-1, 2, 2) + _ANCHORS_PX[left[same], None]
            centre_px, rim_px = transform(shown_from_crop, np.average(points, 0, scores[left[same]]))
            crops.append(Crop.around(centre_px, rim_px, _CROP_MARGIN))
            left = left[~same]
        return crops

    def detect(self, picture: Picture, crop: Crop, mirrored: bool = False) -> Detection:
        shown_from_crop = crop.shown_from_crop(LANDMARK_PX, mirrored)
        pixels = landmark_input(picture, shown_from_crop)
        landmarks, presence, heat, world, *features = run_network(Network.LANDMARKS, pixels)
        landmarks = landmarks.reshape(_LANDMARKS, 5)
        points_px = transform(shown_from_crop, _sharpened(landmarks[:, :2], heat) - 0.5)
        world = world.reshape(_LANDMARKS, 3).astype(float)
        world[:, :2] = world[:, :2] @ shown_from_crop[:2, :2].T * LANDMARK_PX / crop.side_px
        blend = _BLEND[MIRRORED_MARKERS] if mirrored else _BLEND
        return Detection(
            presence=float(presence[0]),
            xy_px=blend @ points_px,
            confidence=blend @ sigmoid(landmarks[:, 3]),
            xyz_m=blend @ world,
            mask=cache(partial(_mask, features, shown_from_crop, picture.size)),
            crop=Crop.around(points_px[_CENTRE], points_px[_RIM], _CROP_MARGIN),
        )


def _mask(features: list[Array], shown_from_crop: Array, size: tuple[int, int]) -> Picture:
    return Picture(run_network(Network.MASK, *features)[0][..., 0], np.linalg.inv(shown_from_crop), size)


def landmark_input(picture: Picture, shown_from_crop: Array) -> Array:
    return picture.crop(shown_from_crop, (LANDMARK_PX, LANDMARK_PX), cv2.BORDER_REPLICATE) * np.float32(1 / 255)


def _sharpened(points_px: Array, heat: Array) -> Array:
    """Each point moved to the centre of the heat near it, where there is a clear peak."""
    cell_px = LANDMARK_PX / _HEAT_PX
    cells = np.floor(points_px / cell_px).astype(int)[:, :, None] + np.arange(-_HEAT_REACH, _HEAT_REACH + 1)
    inside = (cells >= 0) & (cells < _HEAT_PX)
    columns, rows = np.moveaxis(cells.clip(0, _HEAT_PX - 1), 1, 0)
    near = sigmoid(heat[rows[:, :, None], columns[:, None, :], np.arange(_LANDMARKS)[:, None, None]])
    near *= inside[:, 1, :, None] & inside[:, 0, None, :]
    centres = np.column_stack([(near.sum(1) * columns).sum(1), (near.sum(2) * rows).sum(1)])
    centres = centres / (near.sum((1, 2))[:, None] + 1e-9) * cell_px
    return np.where(near.max((1, 2))[:, None] > 0.5, centres, points_px)
