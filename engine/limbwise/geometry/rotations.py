"""Directions and rotations. A rotation is a matrix [..., 3, 3] whose columns are the rotated axes; NaN stays NaN.

SciPy's rotations take 0.1 s to import, so what every job needs is here, and is tested against them.
"""

import numpy as np

from limbwise.arrays import Array

_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(-1, keepdims=True)), 1e-12)


def cross(one: Array, other: Array) -> Array:
    """As `np.cross`, which spends most of its time on moving axes when arrays are small."""
    return one[..., _NEXT] * other[..., _PREVIOUS] - one[..., _PREVIOUS] * other[..., _NEXT]


def wrapped(angles_rad: Array) -> Array:
    """Within a half turn of 0."""
    return angles_rad - 2 * np.pi * np.rint(angles_rad / (2 * np.pi))


def axes(up: Array, left: Array) -> Array:
    """The rotation whose columns are left (made square to up), up and forward."""
    up = unit(up)
    forward = unit(cross(left, up))
    return np.stack([cross(up, forward), up, forward], -1)


def level_axes(camera: Array, up: Array) -> Array:
    """Rows right, up and toward a camera of this rotation. Right is the picture's, unless that lies on its side."""
    toward = unit(cross(camera[0], up))
    if toward @ camera[2] > -0.7 * np.linalg.norm(cross(camera[2], up)) or abs(camera[0] @ up) > 0.7:
        toward = unit(cross(cross(up, -camera[2] - 1e-3 * camera[1]), up))
    return np.array([cross(up, toward), up, toward])


def tangents(directions: Array) -> Array:
    """[..., 3, 2]: two axes square to each direction."""
    first = unit(cross(directions, np.eye(3)[np.abs(directions).argmin(-1)]))
    return np.stack([first, cross(directions, first)], -1)


def rotation_by(vectors_rad: Array | list[float]) -> Array:
    """The exponential map: the rotation about each of [..., 3] by its length."""
    halves = np.array(vectors_rad, float) / 2
    angle = np.sqrt((halves * halves).sum(-1, keepdims=True) + 1e-300)
    return rotation_of(np.concatenate([halves * (np.sin(angle) / angle), np.cos(angle)], -1))


def rotation_vectors(rotations: Array) -> Array:
    """The logarithmic map, [..., 3] in radians."""
    sines, cosine = np.split(quaternions_of(rotations), [3], -1)
    return 2 * unit(sines) * np.arctan2(np.linalg.norm(sines, axis=-1, keepdims=True), cosine)


def rotation_of(quaternions: Array) -> Array:
    """From [..., (x, y, z, w)] of unit length."""
    products = (quaternions[..., :, None] * quaternions[..., None, :]).reshape(-1, 16)
    return (products @ _MATRIX_FROM_PRODUCTS).reshape(*quaternions.shape[:-1], 3, 3)


def quaternions_of(rotations: Array) -> Array:
    """[..., (x, y, z, w)] with w >= 0. Each row of q q' is a multiple of q, and Shepperd's method takes the longest."""
    products = (rotations.reshape(-1, 9) @ _MATRIX_FROM_PRODUCTS.T).reshape(-1, 4, 4) + np.eye(4)
    longest = unit(products[np.arange(len(products)), products.diagonal(axis1=1, axis2=2).argmax(1)])
    return (longest * np.where(longest[:, 3:] < 0, -1, 1)).reshape(*rotations.shape[:-2], 4)


def continuous(quaternions: Array) -> Array:
    """[frame, ..., 4] with each on the near side of the one before, so that they can be interpolated."""
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(-1, keepdims=True) < 0, -1, 1)
    return np.concatenate([quaternions[:1], quaternions[1:] * flips.cumprod(0)])


def _matrix_from_products() -> Array:
    """[16, 9]: R = (w w - v . v) I + 2 v v' + 2 w [v]x is linear in the products of a quaternion's parts."""
    eye, table = np.eye(3), np.zeros((4, 4, 3, 3))
    outer = np.einsum("ai,bj->abij", eye, eye)
    table[:3, :3] = outer + outer.mT - eye[..., None, None] * eye
    table[3, :3] = table[:3, 3] = cross(eye, eye[:, None])
    table[3, 3] = eye
    return table.reshape(16, 9)


_MATRIX_FROM_PRODUCTS = _matrix_from_products()


def left_jacobian(vectors_rad: Array) -> Array:
    """J with exp(v + d) = exp(J d) exp(v) for small d: J = s I + (1 - s) a a' + (1 - cos t) / t [a]x.

    Here t = |v|, a = v / t and s = sin(t) / t.
    """
    angle = np.maximum(np.linalg.norm(vectors_rad, axis=-1), 1e-9)[..., None, None]
    axis, sinc = vectors_rad[..., None, :] / angle, np.sin(angle) / angle
    return sinc * np.eye(3) + (1 - sinc) * axis.mT * axis + (1 - np.cos(angle)) / angle * cross(np.eye(3), axis)


def swing(start: Array, end: Array) -> Array:
    """The shortest rotation from one direction [..., 3] to another."""
    normal = cross(unit(start), unit(end))
    angle = np.arctan2(np.linalg.norm(normal, axis=-1), (unit(start) * unit(end)).sum(-1))
    opposite = np.linalg.norm(normal, axis=-1, keepdims=True) < 1e-9  # Any half turn is as short as another.
    return rotation_by(np.where(opposite, tangents(unit(start))[..., 0], unit(normal)) * angle[..., None])


def xzy_angles(rotations: Array) -> Array:
    """[..., 3] in radians, with R = Rx Rz Ry. The result is ordered x, z, y, and |z| is at most a quarter turn."""
    x = np.arctan2(rotations[..., 2, 1], rotations[..., 1, 1])
    y = np.arctan2(rotations[..., 0, 2], rotations[..., 0, 0])
    return np.stack([x, -np.arcsin(rotations[..., 0, 1].clip(-1, 1)), y], -1)
