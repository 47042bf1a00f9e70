"""Bodies of connected parts, to and from each part's turn on its parent."""

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body.parts import PART_PARENTS, TORSO


def assemble(root_m: Array, turns: Rotation, sockets_m: Array) -> Array:
    """Connected bodies [..., 7, part] from the pelvis [..., 3] and each part's turn [..., part] on its parent."""
    relative = turns.as_matrix()
    matrices, origins = np.empty_like(relative), np.empty(relative.shape[:-1])
    matrices[..., TORSO, :, :], origins[..., TORSO, :] = relative[..., TORSO, :, :], root_m
    for part, parent in list(enumerate(PART_PARENTS))[1:]:
        frame = matrices[..., parent, :, :]
        matrices[..., part, :, :] = frame @ relative[..., part, :, :]
        origins[..., part, :] = origins[..., parent, :] + (frame @ sockets_m[..., part, :, None])[..., 0]
    quaternions = Rotation.from_matrix(matrices, assume_valid=True).as_quat()
    return np.ascontiguousarray(np.swapaxes(np.concatenate([origins, quaternions], -1), -1, -2))


def relative_turns(body: Array) -> Rotation:
    """[part]: each part's turn on its parent, and the torso's in the world."""
    parents = body[3:, PART_PARENTS].T.astype(float)
    parents[TORSO] = 0, 0, 0, 1
    return Rotation.from_quat(parents).inv() * Rotation.from_quat(body[3:].T.astype(float))
