"""The fleshed body that a result's joints imply."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.frames import part_axes
from limbwise.body.parts import AVERAGE_OFFSETS, PARTS, Shape
from limbwise.result import Result

_KIND_TIPS = [sk.NECK, sk.HEAD, sk.LEFT_ELBOW, sk.LEFT_WRIST, sk.LEFT_KNEE, sk.LEFT_ANKLE, sk.LEFT_TOE]
_SHINS = [PARTS.index("left_shin"), PARTS.index("right_shin")]


def fitted_shape(result: Result) -> Shape:
    """An average adult's flesh on the person's own bone lengths."""
    height_m = result.run["options"]["height_m"]
    lengths = []
    for tip in _KIND_TIPS:
        tips = [tip, sk.MIRRORED[tip]]
        bones_m = np.linalg.norm(result.xyz_m[:, tips] - result.xyz_m[:, np.take(sk.PARENTS, tips)], axis=-1)
        known_m = bones_m[np.isfinite(bones_m)]
        lengths.append(np.median(known_m) / height_m / np.linalg.norm(AVERAGE_OFFSETS[tip]) if len(known_m) else 1)
    return Shape(height_m, np.array(lengths))


def with_toes(xyz_m: Array, shape: Shape) -> Array:
    """[frame, joint, 3] with each foot that has no toe square to its shin."""
    xyz_m, rows = xyz_m.copy(), np.isnan(xyz_m[:, sk.TOES]).any((1, 2))
    feet_m = np.einsum("fsij,sj->fsi", part_axes(xyz_m[rows])[:, _SHINS], shape.offsets_m[sk.TOES])
    toes = np.flatnonzero(rows)[:, None], sk.TOES
    xyz_m[toes] = np.where(np.isnan(xyz_m[toes]), xyz_m[rows][:, sk.ANKLES] + feet_m, xyz_m[toes])
    return xyz_m
