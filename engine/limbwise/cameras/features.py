"""Corners of the scene, followed from frame to frame with the people left out: the KLT tracker."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.media.picture import Picture, resizing, transform
from limbwise.tracking.camera_motion import standardised_grey, tracked_corners
from limbwise.tracking.track import LONGEST_GAP_S, Track

SIDE_PX = 640
_CORNERS, _REFILL_BELOW, _REFILL_EVERY, _APART_PX, _QUALITY = 180, 0.85, 5, 20, 0.004
_BORDER_PX, _NEAR_S = 6, LONGEST_GAP_S / 2
_FLESH_HEIGHTS = 0.09  # about the hull of a person's keypoints
_LARGE_STEP_SHARE = (
    0.5  # Where fewer corners than this survive a step, it is tried again from the whole picture's shift.
)


class Features(NamedTuple):
    """Of one frame."""

    frame: int
    ids: Array  # [corner], rising
    xy_px: Array  # [corner, 2]


def scene_features(
    pictures: Iterable[tuple[int, Picture]], clock_s: Array, people: Sequence[Track]
) -> Iterator[Features]:
    before, ids, corners_px, flow_px = None, np.empty(0, int), np.empty((0, 2), np.float32), np.zeros(2, np.float32)
    born, most, people = 0, 0, [track.only(np.flatnonzero(track.seen[:, 0])) for track in people]
    spans_s = np.reshape([(track.time_s[0] - _NEAR_S, track.time_s[-1] + _NEAR_S) for track in people], (-1, 2))
    for step, (frame, picture) in enumerate(pictures):
        if (grey := standardised_grey(picture, SIDE_PX)) is None:
            continue
        small_from_shown = resizing(picture.size, grey.shape[::-1])
        present = np.flatnonzero((spans_s[:, 0] < clock_s[frame]) & (clock_s[frame] < spans_s[:, 1]))
        free = _free_of([people[each] for each in present], clock_s[frame], grey.shape, small_from_shown)
        if before is not None and len(ids):
            found_px, kept = tracked_corners(before, grey, corners_px, corners_px + flow_px)
            if kept.mean() < _LARGE_STEP_SHARE:
                shift_px = np.array(cv2.phaseCorrelate(before / 1, grey / 1)[0], np.float32)
                again = tracked_corners(before, grey, corners_px, corners_px + shift_px)
                found_px, kept = again if again[1].sum() > kept.sum() else (found_px, kept)
            columns, rows = found_px.round().astype(int).clip(0, np.array(grey.shape[::-1]) - 1).T
            kept &= free[rows, columns] > 0
            flow_px = np.median((found_px - corners_px)[kept], 0) if kept.any() else 0 * flow_px
            ids, corners_px = ids[kept], found_px[kept]
        if len(ids) <= _REFILL_BELOW * most or (step % _REFILL_EVERY == 0 and len(ids) < _REFILL_BELOW * _CORNERS):
            for corner_px in corners_px.astype(int).tolist():
                cv2.circle(free, corner_px, _APART_PX, 0, -1)
            fresh_px = cv2.goodFeaturesToTrack(grey, _CORNERS - len(ids), _QUALITY, _APART_PX, mask=free, blockSize=5)
            fresh_px = corners_px[:0] if fresh_px is None else fresh_px[:, 0]
            ids, corners_px = np.append(ids, born + np.arange(len(fresh_px))), np.vstack([corners_px, fresh_px])
            born, most = born + len(fresh_px), len(ids)
        before = grey
        yield Features(frame, ids, transform(np.linalg.inv(small_from_shown), corners_px))


def _free_of(people: Sequence[Track], time_s: float, shape: tuple[int, ...], small_from_shown: Array) -> Array:
    """A mask that is 0 on everyone, and along the border. Their tracks have only keyframes that show them."""
    free = np.zeros(shape, np.uint8)
    free[_BORDER_PX:-_BORDER_PX, _BORDER_PX:-_BORDER_PX] = 255
    for track in people:
        place = int(np.searchsorted(track.time_s, time_s))
        around = slice(max(place - 1, 0), place + 1)
        if np.abs(track.time_s[around] - time_s).min() < _NEAR_S:
            points_px = track.keypoints_px[around, 0].reshape(-1, 2)
            points_px = transform(small_from_shown, points_px[np.isfinite(points_px[:, 0])]).clip(-SIDE_PX, 2 * SIDE_PX)
            hull = cv2.convexHull(points_px.astype(np.int32))
            flesh_px = min(_FLESH_HEIGHTS * track.height_px[around].max() * small_from_shown[0, 0], SIDE_PX)
            cv2.fillConvexPoly(free, hull, 0)
            cv2.polylines(free, [hull], True, 0, 1 + int(2 * flesh_px))
    return free
