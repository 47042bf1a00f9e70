"""Lens distortion in OpenCV's two models. Points are x/z and y/z."""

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
    coefficients: tuple[float, ...] = (0.0,) * 4
    fisheye: bool = False

    @property
    def distorts(self) -> bool:
        return self.fisheye or any(self.coefficients)

    def distorted(self, undistorted: Array, corner: float) -> Array:
        """[..., 2]. Past `corner`, the picture's largest radius, the polynomial may fold back, so a line goes on."""
        if not self.distorts or not undistorted.size:
            return undistorted
        excess = np.maximum(np.linalg.norm(undistorted, axis=-1, keepdims=True) / self._reach(corner), 1)
        return self._distorted((undistorted / excess).reshape(-1, 1, 2)).reshape(undistorted.shape) * excess

    def undistorted(self, distorted: Array, corner: float) -> Array:
        """The inverse of `distorted`."""
        if not self.distorts or not distorted.size:
            return distorted
        reach = np.linalg.norm(self._distorted(np.array([[[self._reach(corner), 0]]])))
        excess = np.maximum(np.linalg.norm(distorted, axis=-1, keepdims=True) / reach, 1)
        points, terms = np.nan_to_num(distorted / excess).reshape(-1, 1, 2), np.array(self.coefficients)
        if self.fisheye:
            undistorted = cv2.fisheye.undistortPoints(points, np.eye(3), terms, criteria=_CONVERGED)
        else:
            # Before OpenCV 5.1, the criteria have another keyword.
            undistorted = cv2.undistortImagePoints(points, np.eye(3), terms, None, _CONVERGED)
        return undistorted.reshape(distorted.shape) * excess

    def quarter_turned(self) -> "Distortion":
        """For a picture turned clockwise: only the tangential and prism terms have a direction."""
        terms = list(self.coefficients)
        if not self.fisheye:
            terms[2:4] = terms[3], -terms[2]
            terms[8:12] = [-term for term in terms[10:12]] + terms[8:10]
        return Distortion(tuple(terms), self.fisheye)

    def _distorted(self, points: Array) -> Array:
        terms = np.array(self.coefficients)
        if self.fisheye:
            return cv2.fisheye.distortPoints(points, np.eye(3), terms)
        return cv2.projectPoints(cv2.convertPointsToHomogeneous(points), _NO_POSE, _NO_POSE, np.eye(3), terms)[0]

    @lru_cache(maxsize=256)  # noqa: B019 (a lens is a few numbers)
    def _reach(self, corner: float) -> float:
        """The radius of the undistorted ray that reaches the corner, or of the last one before the model folds."""
        radii = np.geomspace(0.05, _FISHEYE_REACH, 128)
        distorted = self._distorted(np.column_stack([radii, 0 * radii])[:, None])[:, 0, 0]
        ends = np.append(np.diff(distorted) < 0.02 * np.diff(np.arctan(radii)), True) | (distorted > corner)
        return float(radii[ends.argmax()])
