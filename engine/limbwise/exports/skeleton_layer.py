"""The skeleton over a picture. What the camera does not see has hollow joints and thin, broken bones."""

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, PARENTS, RESULT_JOINTS, markers
from limbwise.exports.colours import colour_of
from limbwise.media.picture import resizing, transform
from limbwise.result import View

_RIM_COLOUR = (0x14, 0x14, 0x18)
_SHIFT = 4  # bits of a pixel, so that slow joints glide
_FAR_PX = 1 << 14  # OpenCV's coordinates overflow not far past this
_WIDTH_PER_EXTENT = 0.009
_DASHES = np.array([[0.08, 0.2], [0.32, 0.44], [0.56, 0.68], [0.8, 0.92]])[..., None]
# From the nearer joint to the farther. A foot is a triangle, and the line to the nose shows where the head faces.
_BONES = [
    *((PARENTS[joint], joint) for joint in range(1, len(JOINTS))),
    *zip(markers("ankle", "heel", "wrist", "head"), markers("heel", "toe", "hand", "nose"), strict=True),
]
_SMALL_JOINTS = markers("toe", "heel", "hand", "nose")  # Full discs would hide the short bones to them.


class SkeletonLayer:
    def __init__(self, view: View, size: tuple[int, int]) -> None:
        self._xy_px, self._visible = transform(resizing(view.size, size), view.xy_px), view.visible
        extents_px = np.fmax.reduce(self._xy_px, 1) - np.fmin.reduce(self._xy_px, 1)
        known_px = extents_px.max(1)[np.isfinite(extents_px[:, 0])]
        extent_px = min(np.median(known_px), max(size)) if len(known_px) else 0
        self._width_px = max(2, round(_WIDTH_PER_EXTENT * extent_px))

    def __call__(self, pixels: Array, row: int) -> None:
        drawn = (np.abs(self._xy_px[row]) < _FAR_PX).all(1)
        points = np.where(drawn[:, None], self._xy_px[row], 0) * (1 << _SHIFT)
        visible = self._visible[row]
        order = [joint for joint in np.argsort(visible, kind="stable") if drawn[joint]]  # the hidden lie beneath
        for joint in order:
            for start in (start for start, end in _BONES if end == joint and start in order):
                self._bone(pixels, points[start], points[joint], colour_of(RESULT_JOINTS[joint]), visible[joint])
        for joint in order:
            radius_px = (0.7 if joint in _SMALL_JOINTS else 1.2) * self._width_px + 1
            self._joint(pixels, points[joint], radius_px, colour_of(RESULT_JOINTS[joint]), visible[joint])

    def _bone(self, pixels: Array, start: Array, end: Array, colour: tuple[int, ...], visible: bool) -> None:
        strokes = np.rint([[start, end]] if visible else start + _DASHES * (end - start)).astype(np.int32)
        width_px = self._width_px if visible else (self._width_px + 1) // 2
        for paint, rim_px in ((_RIM_COLOUR, 2 if visible else 1), (colour, 0)):
            cv2.polylines(pixels, list(strokes), False, paint, width_px + rim_px, cv2.LINE_AA, _SHIFT)

    def _joint(self, pixels: Array, point: Array, radius_px: float, colour: tuple[int, ...], visible: bool) -> None:
        centre = round(point[0]), round(point[1])
        discs = [(radius_px + 1, _RIM_COLOUR), (radius_px, colour)]
        for disc_px, paint in discs if visible else [*discs, (0.62 * radius_px, _RIM_COLOUR)]:
            cv2.circle(pixels, centre, round(disc_px * (1 << _SHIFT)), paint, cv2.FILLED, cv2.LINE_AA, _SHIFT)
