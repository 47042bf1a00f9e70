"""Rotations as intrinsic Z-X-Y angles that do not jump from frame to frame.

Two triples give each rotation, one with X within 90 degrees and one beyond. They meet in gimbal lock, at X = 90,
where Z and Y share an axis.
"""

import numpy as np
from scipy.linalg import solve_banded

from limbwise.arrays import Array
from limbwise.viterbi import cheapest_path

_NEAR_LOCK = np.cos(np.radians(60))
_DAMPING_S = 0.01  # Z turning at 100 degrees a second costs as much as missing the rotation by one degree.
_BEYOND_LOCK_COST = 1e-3  # brings a limb back to the usual triple, even if it rose and fell by different ways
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
    cos(X) sin(e). So Z minimises the sum of (cos(X) sin(e))^2 + (damping dZ/dt)^2: on a grid by Viterbi's algorithm,
    which picks the triples, and then by a Gauss-Newton step.
    """
    z_rad, reach = _z_rad(rotations)
    if len(time_s) > 1 and reach.min() < _NEAR_LOCK:
        nearness = (1 - np.minimum(reach[1:], reach[:-1]) / _NEAR_LOCK).clip(0)
        stiffness = nearness * (_DAMPING_S / np.diff(time_s)) ** 2
        errors_rad = _Z_GRID_RAD - z_rad[:, None]
        own = (reach[:, None] * np.sin(errors_rad)) ** 2 + _BEYOND_LOCK_COST * (np.cos(errors_rad) < 0)
        steps = _wrapped(_Z_GRID_RAD[:, None] - _Z_GRID_RAD) ** 2
        # A half turn in one frame is ruled out everywhere, or the triple would change where nothing damps Z.
        barrier = np.maximum(steps - (np.pi / 2) ** 2, 0)
        path_rad = np.unwrap(_Z_GRID_RAD[cheapest_path(own, (each * steps + barrier for each in stiffness))])
        exact_rad, weights = path_rad + _wrapped(2 * (z_rad - path_rad)) / 2, reach**2 + 1e-9
        before, after = np.append(0, stiffness), np.append(stiffness, 0)
        z_rad = solve_banded((1, 1), [-before, weights + before + after, -after], weights * exact_rad)
    angles_rad = _completed(rotations, np.unwrap(z_rad))
    # Whole turns are counted from the first frame in which an angle is small, in case the clip starts overhead.
    anchors_rad = angles_rad[(np.cos(angles_rad) > 0).argmax(0), range(3)]
    return np.degrees(angles_rad - anchors_rad + _wrapped(anchors_rad))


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


def _wrapped(angles_rad: Array) -> Array:
    return angles_rad - 2 * np.pi * np.rint(angles_rad / (2 * np.pi))
