"""The second paper's four features of a silhouette. Lengths are in units of its longer side."""

from typing import NamedTuple

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.priors.networks import CONTOUR_POINTS, CORNER_CELLS, SKIN_BLOCKS

_GRID_PX, _BODY_PX = 80, 64  # Corners are sought at one scale, whatever the size of the person.
_TRUNK_SHARE = 0.3  # of the fullest column: thinner columns are limbs, which do not count toward the width
_CORNER_BLUR_PX, _MIN_CORNER = 1.5, 2e-3
_MIN_SKIN_SHARE = 0.005


class Shape2d(NamedTuple):
    centre_px: Array  # [2]
    length_px: float
    width: float
    contour: Array  # [point, 2]
    skin: Array  # [row, column], NaN where no skin shows
    corners: Array  # [cell, 2], NaN where a cell has none


def describe(silhouette: Array, skin: Array) -> Shape2d:
    """Both are [row, column] bool, and the silhouette has at least one pixel."""
    left, top, width, height = cv2.boundingRect(silhouette.view(np.uint8))
    silhouette, skin = (
        np.ascontiguousarray(mask[top : top + height, left : left + width]) for mask in (silhouette, skin)
    )
    profile = silhouette.sum(0)
    trunk = np.flatnonzero(profile >= _TRUNK_SHARE * profile.max())
    centre_px, length_px = np.array([trunk[0] + trunk[-1], height - 1]) / 2, float(max(width, height))
    return Shape2d(
        centre_px + np.array([left, top]),
        length_px,
        (trunk[-1] - trunk[0] + 1) / length_px,
        (_contour_px(silhouette, centre_px[0]) - centre_px) / length_px,
        _skin_blocks(skin & silhouette, silhouette.sum()),
        _corners(silhouette, centre_px, length_px),
    )


def _contour_px(silhouette: Array, centre_x: float) -> Array:
    """Evenly spaced along the outline, from the crown: the highest point near the middle."""
    outlines, _ = cv2.findContours(silhouette.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = max(outlines, key=len)[:, 0].astype(float)
    crown = (points[:, 1] + 0.5 * np.abs(points[:, 0] - centre_x)).argmin()
    points = np.concatenate([points[crown:], points[: crown + 1]])
    travelled = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
    return points[np.searchsorted(travelled, travelled[-1] * np.arange(CONTOUR_POINTS) / CONTOUR_POINTS)]


def _skin_blocks(skin: Array, area_px: int) -> Array:
    """Each block's share of all skin; its square root, which evens out the noise."""
    if skin.sum() < _MIN_SKIN_SHARE * area_px:
        return np.full(SKIN_BLOCKS, np.nan)
    blocks = cv2.resize(skin.astype(np.float32), SKIN_BLOCKS[::-1], interpolation=cv2.INTER_AREA)
    return 0.3 * np.sqrt(blocks / max(blocks.sum(), 1e-9))


def _corners(silhouette: Array, centre_px: Array, length_px: float) -> Array:
    """The strongest in each cell, by the curvature of level curves times the cube of the gradient."""
    scale, middle = _BODY_PX / length_px, (_GRID_PX - 1) / 2
    to_grid = np.column_stack([scale * np.eye(2), middle - scale * centre_px])
    level = cv2.GaussianBlur(
        cv2.warpAffine(silhouette.astype(np.float32), to_grid, (_GRID_PX,) * 2), (0, 0), _CORNER_BLUR_PX
    )
    dx, dy = (cv2.Sobel(level, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    dxx, dyy, dxy = (cv2.Sobel(level, -1, *order, scale=1 / 4) for order in ((2, 0), (0, 2), (1, 1)))
    strength = np.abs(dx * dx * dyy + dy * dy * dxx - 2 * dx * dy * dxy)
    rows, columns = CORNER_CELLS
    height, width = _GRID_PX // rows, _GRID_PX // columns
    cells = strength[: rows * height].reshape(rows, height, columns, width).swapaxes(1, 2).reshape(rows * columns, -1)
    (row, column), (down, across) = np.divmod(np.arange(len(cells)), columns), np.divmod(cells.argmax(1), width)
    corners = (np.column_stack([column * width + across, row * height + down]) - middle) / _BODY_PX
    return np.where(cells.max(1, keepdims=True) > _MIN_CORNER, corners, np.nan)
