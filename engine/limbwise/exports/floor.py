"""Keeping the skin out of the floor. It is an average adult's, and real flesh is slimmer or gives way."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.exports.armature import Armature

# Each piece's flesh lies about the line between two markers.
_CORES = {
    "torso": ("pelvis", "neck"), "head": ("neck", "head"), "upper_arm": ("shoulder", "elbow"),
    "forearm": ("elbow", "wrist"), "hand": ("wrist", "hand"), "thigh": ("hip", "knee"), "shin": ("knee", "ankle"),
    "foot": ("heel", "toe"),
}  # fmt: skip
_CHUNK_FRAMES = 2048


def above_floor(armature: Armature, piece: str, vertices_m: Array, bones: Array, weights: Array) -> Array:
    """[vertex, 3] in the T-pose, each drawn toward its bone as far as it takes to stay over the floor in every frame.

    Frames in which that bone is itself under the floor do not count. `bones` and `weights` are [vertex, influence].
    """
    start_m, end_m = (_rest_m(armature, piece, name) for name in _CORES[sk.without_side(piece)])
    shares = ((vertices_m - start_m) @ (end_m - start_m) / np.sum((end_m - start_m) ** 2)).clip(0, 1)
    cores_m = start_m + np.outer(shares, end_m - start_m)
    used = np.unique(bones)
    blend = (weights[..., None] * (bones[..., None] == used)).sum(1)

    def factors(points_m: Array) -> Array:
        """[bone * 4, point]: a skinned point's height is linear in its bones' rows of heights."""
        return (
            (blend[..., None] * np.column_stack([points_m, np.ones(len(points_m))])[:, None]).reshape(len(blend), -1).T
        )

    rows = armature.height_rows[:, used].reshape(len(armature.height_rows), -1)
    of_cores, of_vertices, kept = factors(cores_m), factors(vertices_m), np.ones(len(vertices_m))
    reach_m = np.linalg.norm(vertices_m - cores_m, axis=1).max()
    rows = rows[(rows @ of_cores[:, [shares.argmin(), shares.argmax()]]).min(1) < 2 * reach_m]
    for first in range(0, len(rows), _CHUNK_FRAMES):
        core_m, vertex_m = (rows[first : first + _CHUNK_FRAMES] @ each for each in (of_cores, of_vertices))
        sunk = (vertex_m < 0) & (core_m >= 0)
        kept = np.minimum(kept, np.divide(core_m, core_m - vertex_m, np.ones(sunk.shape), where=sunk).min(0))
    return cores_m + kept[:, None] * (vertices_m - cores_m)


def _rest_m(armature: Armature, piece: str, name: str) -> Array:
    marker = sk.MARKERS.index(name if name in sk.MARKERS else f"{piece.split('_')[0]}_{name}")
    segment, size_m = model.CARRIERS[marker], armature.body.sizes_m[model.MARKER_SIZES[marker]]
    return armature.rest_m()[armature.segment_origins[segment]] + model.T_POSE[segment] @ model.OFFSETS[marker] * size_m
