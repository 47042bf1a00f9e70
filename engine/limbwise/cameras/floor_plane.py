"""The floor among the scene's points: the lowest level plane that many of them lie on."""

import numpy as np

from limbwise.arrays import Array
from limbwise.cameras.bundle import Bundle
from limbwise.geometry.rotations import unit
from limbwise.missing import known_mean

_LEAST_PARALLAX_SIGMAS, _MOST_ERROR_SIGMAS, _LEAST_DIP = 30, 2.5, 0.12
_FEWEST_POINTS, _MOST_UNDER_SHARE = 15, 0.2
_THICKNESSES = (0.08, 0.05, 0.03)  # of the camera's height, narrowed in turn
_MOST_TILT_RAD = np.radians(12)


def floor_plane(bundle: Bundle, up: Array) -> tuple[Array, float] | None:
    """Its upward normal, and its height along that, in the bundle's own unit."""
    seen, positions = np.isfinite(bundle.rays[..., 0]), bundle.path.positions_m
    baselines = positions[len(seen) - 1 - seen[::-1].argmax(0)] - positions[seen.argmax(0)]
    parallax = np.linalg.norm(np.cross(baselines, bundle.directions), axis=1) * bundle.inverse_depths
    sure = (parallax > _LEAST_PARALLAX_SIGMAS * bundle.sigma) & (known_mean(bundle.errors(), 0) < _MOST_ERROR_SIGMAS)
    sure &= bundle.directions @ up < -_LEAST_DIP
    if sure.sum() < _FEWEST_POINTS:
        return None
    middle = positions.mean(0)
    points = bundle.anchors_m[sure] + bundle.directions[sure] / bundle.inverse_depths[sure, None] - middle
    drops = np.maximum(-points @ up, 1e-9)
    ratios = drops / drops[:, None]
    support = (np.abs(ratios - 1) < _THICKNESSES[0]).sum(1)
    support[(ratios > 1 + 2 * _THICKNESSES[0]).sum(1) > _MOST_UNDER_SHARE * support] = 0  # a table or a seat
    plane = -up / drops[support.argmax()]  # plane @ point is 1 on it
    for thickness in _THICKNESSES:
        on = np.abs(points @ plane - 1) < thickness
        if on.sum() < _FEWEST_POINTS or not support.any():
            return None
        # Points along one line leave the tilt open, so a level plane is preferred a little.
        level = np.cross(up, np.eye(3)) * 0.5 / np.linalg.norm(plane)
        plane = np.linalg.lstsq(np.vstack([points[on], level]), np.append(np.ones(on.sum()), np.zeros(3)))[0]
    normal = -unit(plane)
    return (
        (normal, float(middle @ normal - 1 / np.linalg.norm(plane))) if normal @ up > np.cos(_MOST_TILT_RAD) else None
    )
