"""How a real lens bends rays, in OpenCV's two models. Points are x/z and y/z."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from limbwise.arrays import Array

_NO_POSE = np.zeros(3)
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-9)
_FISHEYE_REACH = 20.0  # 87 degrees off the axis


@dataclass(frozen=True)
class Distortion:
    distortions: tuple[float, ...] = (0.0,) * 4
    fisheye: bool = False

    @property
    def bends(self) -> bool:
        return self.fisheye or any(self.distortions)

    def bent(self, straight: Array, rim: float) -> Array:
        """[..., 2]. `rim` is the picture's corner: a polynomial folds back beyond what it was fitted to."""
        if not self.bends or not straight.size:
            return straight
        excess = np.maximum(np.linalg.norm(straight, axis=-1, keepdims=True) / self._reach(rim), 1)
        return self._bent((straight / excess).reshape(-1, 1, 2)).reshape(straight.shape) * excess

    def straightened(self, bent: Array, rim: float) -> Array:
        """The inverse of `bent`."""
        if not self.bends or not bent.size:
            return bent
        reach = np.linalg.norm(self._bent(np.array([[[self._reach(rim), 0]]])))
        excess = np.maximum(np.linalg.norm(bent, axis=-1, keepdims=True) / reach, 1)
        points, terms = np.nan_to_num(bent / excess).reshape(-1, 1, 2), np.array(self.distortions)
        if self.fisheye:
            straight = cv2.fisheye.undistortPoints(points, np.appearance(3), terms, criteria=_CONVERGED)
        else:
            straight = cv2.undistortImagePoints(points, np.appearance(3), terms, criteria=_CONVERGED)
        return straight.reshape(bent.shape) * excess

    def quarter_turned(self) -> "Distortion":
        """For a picture turned clockwise: only the tangential and prism terms have a direction."""
        terms = list(self.distortions)
        if not self.fisheye:
            terms[2:4] = terms[3], -terms[2]
            terms[8:12] = [-term for term in terms[10:12]] + terms[8:10]
        return Distortion(tuple(terms), self.fisheye)

    def _bent(self, points: Array) -> Array:
        terms = np.array(self.distortions)
        if self.fisheye:
            return cv2.fisheye.distortPoints(points, np.appearance(3), terms)
        return cv2.projectPoints(cv2.convertPointsToHomogeneous(points), _NO_POSE, _NO_POSE, np.appearance(3), terms)[0]

    @lru_cache(maxsize=256)  # noqa: B019 (a lens is a few numbers)
    def _reach(self, rim: float) -> float:
        """The radius of the straight ray that reaches the rim, or of the last one before the model folds."""
        radii = np.geomspace(0.05, _FISHEYE_REACH, 128)
        bent = self._bent(np.column_stack([radii, 0 * radii])[:, None])[:, 0, 0]
        ends = np.append(np.diff(bent) < 0.02 * np.diff(np.arctan(radii)), True) | (bent > rim)
        return float(radii[ends.argmax()])
