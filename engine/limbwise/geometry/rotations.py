"""Directions and rotations. A rotation is a matrix [..., 3, 3] whose columns are the rotated axes; NaN stays NaN."""

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array

_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def cross(one: Array, other: Array) -> Array:
    """As `np.cross`, which spends most of its time on moving axes when arrays are small."""
    return one[..., _NEXT] * other[..., _PREVIOUS] - one[..., _PREVIOUS] * other[..., _NEXT]


def axes(up: Array, left: Array) -> Array:
    """The rotation whose columns are left (made square to up), up and forward."""
    up = unit(up)
    forward = unit(np.cross(left, up))
    return np.stack([np.cross(up, forward), up, forward], -1)


def level_axes(camera: Array, up: Array) -> Array:
    """Rows right, up and toward a camera of this rotation. Right is the picture's, unless that lies on its side."""
    toward = unit(np.cross(camera[0], up))
    if toward @ camera[2] > -0.7 * np.linalg.norm(np.cross(camera[2], up)) or abs(camera[0] @ up) > 0.7:
        toward = unit(np.cross(np.cross(up, -camera[2] - 1e-3 * camera[1]), up))
    return np.array([np.cross(up, toward), up, toward])


def tangents(directions: Array) -> Array:
    """[..., 3, 2]: two axes square to each direction."""
    first = unit(cross(directions, np.eye(3)[np.abs(directions).argmin(-1)]))
    return np.stack([first, cross(directions, first)], -1)


def rotation_by(vectors_rad: Array | list[float]) -> Array:
    """The exponential map: the rotation about each of [..., 3] by its length."""
    vectors_rad = np.array(vectors_rad, float)
    return Rotation.from_rotvec(vectors_rad.reshape(-1, 3)).as_matrix().reshape(*vectors_rad.shape, 3)


def rotation_vectors(rotations: Array) -> Array:
    """The logarithmic map, [..., 3] in radians."""
    known, vectors = np.isfinite(rotations).all((-1, -2)), np.full(rotations.shape[:-1], np.nan)
    vectors[known] = Rotation.from_matrix(rotations[known], assume_valid=True).as_rotvec()
    return vectors


def left_jacobian(vectors_rad: Array) -> Array:
    """J with exp(v + d) = exp(J d) exp(v) for small d: J = s I + (1 - s) a a' + (1 - cos t) / t [a]x.

    Here t = |v|, a = v / t and s = sin(t) / t.
    """
    angle = np.maximum(np.linalg.norm(vectors_rad, axis=-1), 1e-9)[..., None, None]
    axis, sinc = vectors_rad[..., None, :] / angle, np.sin(angle) / angle
    return sinc * np.eye(3) + (1 - sinc) * axis.mT * axis + (1 - np.cos(angle)) / angle * np.cross(np.eye(3), axis)


def swing(start: Array, end: Array) -> Array:
    """The shortest rotation from one direction [..., 3] to another."""
    normal = np.cross(unit(start), unit(end))
    angle = np.arctan2(np.linalg.norm(normal, axis=-1), (unit(start) * unit(end)).sum(-1))
    opposite = np.linalg.norm(normal, axis=-1, keepdims=True) < 1e-9  # Any half turn is as short as another.
    return rotation_by(np.where(opposite, tangents(unit(start))[..., 0], unit(normal)) * angle[..., None])


def xzy_angles(rotations: Array) -> Array:
    """[..., 3] in radians, with R = Rx Rz Ry. The result is ordered x, z, y, and |z| is at most a quarter turn."""
    x = np.arctan2(rotations[..., 2, 1], rotations[..., 1, 1])
    y = np.arctan2(rotations[..., 0, 2], rotations[..., 0, 0])
    return np.stack([x, -np.arcsin(rotations[..., 0, 1].clip(-1, 1)), y], -1)
