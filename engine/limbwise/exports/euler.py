"""Rotations as intrinsic Z-X-Y angles that do not jump from frame to frame.

Two triples give each rotation, one with X within 90 degrees and one beyond. They meet in gimbal lock, at X = 90,
where Z and Y share an axis.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg import solve_banded

from limbwise.arrays import Array
from limbwise.geometry.rotations import wrapped
from limbwise.viterbi import cheapest_path

_NEAR_LOCK = np.cos(np.radians(60))
_DAMPING_S = 0.01  # Z turning at 100 degrees a second costs as much as missing the rotation by one degree.
_FASTEST_RAD_S = np.radians(1000)  # of the path on the grid, so that it changes its triple only in lock
_REFINEMENTS = 8
_FLIPPED_COST = 0.3  # A hanging limb gets angles near 0 and not 180, even if it rose and fell by different ways.
_Z_GRID_RAD = np.radians(np.arange(-180, 180, 10))


def exact_zxy_deg(rotations: Array) -> Array:
    """[frame, ..., 3] of [frame, ..., 3, 3]. Each frame takes the triple whose Z is nearer to the frame before."""
    z_rad, reach = _z_rad(rotations)
    # In lock any Z will do, so it keeps its last value.
    frames = np.arange(len(z_rad)).reshape(-1, *[1] * (z_rad.ndim - 1))
    z_rad = np.take_along_axis(np.where(reach > 1e-4, z_rad, 0), np.maximum.accumulate(frames * (reach > 1e-4)), 0)
    return np.degrees(_completed(rotations, np.unwrap(z_rad, period=np.pi, axis=0)))


def damped_zxy_deg(rotations: Array, time_s: Array) -> Array:
    """[frame, 3] of [frame, 3, 3]: exact while X is 30 degrees or more from lock, and free of leaps nearer to it.

    Beside lock the exact Z swings through a half turn, while an error e in it moves the y axis by only
    cos(X) sin(e). So Z minimises the sum of (cos(X) sin(e))^2 + (damping dZ/dt)^2.
    """
    z_rad, reach = _z_rad(rotations)
    if len(time_s) > 1 and reach.min() < _NEAR_LOCK:
        steps_s = np.diff(time_s)
        z_rad = _refined_z_rad(_grid_z_rad(z_rad, reach, rotations[:, 1, 1], steps_s), z_rad, reach, steps_s)
    angles_rad = _completed(rotations, np.unwrap(z_rad))
    # Whole turns are counted from the first frame in which an angle is small, in case the clip starts overhead.
    anchors_rad = angles_rad[(np.cos(angles_rad) > 0).argmax(0), range(3)]
    return np.degrees(angles_rad - anchors_rad + wrapped(anchors_rad))


def _grid_z_rad(exact_rad: Array, reach: Array, hanging: Array, steps_s: Array) -> Array:
    """[frame] by Viterbi's algorithm, which picks the triples. `hanging` is the cosine of the y axis's swing."""
    errors_rad = _Z_GRID_RAD - exact_rad[:, None]
    own = (reach[:, None] * np.sin(errors_rad)) ** 2
    own += _FLIPPED_COST * (np.cos(errors_rad) < 0) * hanging[:, None].clip(0) ** 2
    sizes_rad = np.abs(wrapped(_Z_GRID_RAD[:, None] - _Z_GRID_RAD))

    @lru_cache(64)
    def move_costs(step_s: float) -> Array:
        too_fast = sizes_rad > max(_FASTEST_RAD_S * step_s, 1.5 * sizes_rad[0, 1])
        return np.where(too_fast, np.inf, (_DAMPING_S * sizes_rad / step_s) ** 2)

    return np.unwrap(_Z_GRID_RAD[cheapest_path(own, map(move_costs, steps_s.round(6).clip(1e-6)))])


def _refined_z_rad(z_rad: Array, exact_rad: Array, reach: Array, steps_s: Array) -> Array:
    """[frame] by majorisation-minimisation, with the damping fading out away from lock."""
    stiffness = (_DAMPING_S / steps_s) ** 2 * (1 - np.minimum(reach[1:], reach[:-1]) / _NEAR_LOCK).clip(0)
    weights, before, after = reach**2 + 1e-9, np.append(0, stiffness), np.append(stiffness, 0)
    for _ in range(_REFINEMENTS):
        targets_rad = z_rad + np.sin(2 * (exact_rad - z_rad)) / 2
        z_rad = solve_banded((1, 1), [-before, weights + before + after, -after], weights * targets_rad)
    return z_rad


def _z_rad(rotations: Array) -> tuple[Array, Array]:
    """Z of the triple with X within 90 degrees, and cos(X)."""
    x, y = rotations[..., 0, 1], rotations[..., 1, 1]
    return np.arctan2(-x, y), np.hypot(x, y)


def _completed(rotations: Array, z_rad: Array) -> Array:
    """[frame, ..., 3]: Z, and the X and Y that come nearest to the rotations with it."""
    cos, sin = np.cos(z_rad), np.sin(z_rad)
    x_rad = np.arctan2(rotations[..., 2, 1], cos * rotations[..., 1, 1] - sin * rotations[..., 0, 1])
    first_row = cos[..., None] * rotations[..., 0, :] + sin[..., None] * rotations[..., 1, :]
    y_rad = np.arctan2(first_row[..., 2], first_row[..., 0])
    return np.stack([z_rad, np.unwrap(x_rad, axis=0), np.unwrap(y_rad, axis=0)], -1)
