"""Gaussian priors on what all keyframes share: the person's proportions, the cameras and the clocks."""

from collections.abc import Hashable

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.cameras.vanishing_points import Perspective
from limbwise.geometry.rotations import tangents
from limbwise.optimize.state import State
from limbwise.optimize.terms import Term, shared_term

_SIZE_SIGMAS = np.array([0.025, 0.04, 0.03, 0.025, 0.025, 0.04, 0.03, 0.02, 0.02, 0.04])  # of the logs, in `SIZES`
_STATURE_SIGMA = 0.0035  # Without calibrated cameras, this alone sets the scale.
_STATURE_MARKERS = sk.markers("left_ankle", "left_knee", "lumbar", "mid_shoulder")
_STATURE = np.bincount(
    model.MARKER_SIZES[_STATURE_MARKERS], np.abs(model.OFFSETS[_STATURE_MARKERS, 1]), len(model.SIZES)
)
_LAG_SIGMA_S = 0.05


class Proportions:
    """log(size / average size) / sigma for each size, and for their sum from ankle to shoulder."""

    def __init__(self, height_m: float, weight: float) -> None:
        self._sizes_m, self._weight = model.average_sizes_m(height_m), weight

    def __call__(self, state: State) -> Term:
        stature_m = state.sizes_m @ _STATURE
        residuals = np.append(np.log(state.sizes_m / self._sizes_m), np.log(stature_m / (self._sizes_m @ _STATURE)))
        jacobian = np.vstack([np.eye(len(model.SIZES)), state.sizes_m * _STATURE / stature_m])
        sigmas = np.append(_SIZE_SIGMAS, _STATURE_SIGMA)
        return shared_term(residuals / sigmas, {"sizes": jacobian / sigmas[:, None]}, self._weight)


class Viewpoint:
    """One view's log focal length and up, against the scene's perspective or the typical one."""

    def __init__(self, view: int, expected: Perspective, weight: float) -> None:
        self._view, self._expected, self._weight = view, expected, weight

    def __call__(self, state: State) -> Term:
        expected, camera = self._expected, state.cameras[self._view]
        up, by_focal, by_up = camera.rotation @ state.up, expected.whitener[:, :1], expected.whitener[:, 1:]
        errors = np.append(np.log(camera.focal_px / expected.focal_px), (up - expected.up)[::2])
        jacobians: dict[Hashable, Array] = {
            ("focal", self._view): by_focal,
            ("rotation", self._view): by_up @ np.cross(up, np.eye(3))[::2],
            "up": by_up @ (camera.rotation @ tangents(state.up))[::2],
        }
        return shared_term(expected.whitener @ errors, jacobians, self._weight)


class SteadyClock:
    """lag / sigma, which keeps a view's lag small where the person moves too little to tell it."""

    def __init__(self, view: int) -> None:
        self._view = view

    def __call__(self, state: State) -> Term:
        return shared_term(state.lags_s[[self._view]], {("lag", self._view): np.ones((1, 1))}, _LAG_SIGMA_S**-2)
