"""Which joints the body hides from a camera."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.bones import TIPS
from limbwise.body.parts import PART_ORIGINS, Shape
from limbwise.geometry.rotations import unit

# Flesh is taken as spheres between the joints of each capsule, a little thinner than the clothed body.
_STARTS = np.array([*sk.HIPS, *PART_ORIGINS[1:]])
_ENDS = np.array([*sk.SHOULDERS, *TIPS])
_RADII = 0.85 * Shape(1).capsules_m[..., 3].mean(1) * np.where(np.isin(_ENDS, sk.SHOULDERS), 0.75, 1)
_ALONG = np.linspace(0, 1, 6)[:, None, None]
# How far in front of each joint its own flesh may reach, in body heights.
_OWN_FLESH = {
    "pelvis": 0.13, "neck": 0.1, "head": 0.1, "shoulder": 0.07, "elbow": 0.05, "wrist": 0.04, "hip": 0.09,
    "knee": 0.06, "ankle": 0.06, "toe": 0.04, "heel": 0.05, "hand": 0.04, "nose": 0.03,
}  # fmt: skip
_CHUNK_FRAMES = 512


def hidden_by_body(xyz_m: Array, camera_m: Array, height_m: float) -> Array:
    """[frame, joint]: the first flesh on the camera's ray to the joint is not the joint's own."""
    hidden = np.zeros(xyz_m.shape[:2], bool)
    own_flesh = np.array([_OWN_FLESH[sk.without_side(name)] for name in sk.RESULT_JOINTS[: xyz_m.shape[1]]])
    radii = np.tile(_RADII, len(_ALONG))
    for first in range(0, len(xyz_m), _CHUNK_FRAMES):
        joints = (xyz_m[first : first + _CHUNK_FRAMES] - camera_m) / height_m
        spheres = (joints[:, None, _STARTS] * (1 - _ALONG) + joints[:, None, _ENDS] * _ALONG).reshape(
            len(joints), -1, 3
        )
        along = unit(joints) @ spheres.transpose(0, 2, 1)
        inside = radii**2 - ((spheres**2).sum(-1)[:, None] - along**2)
        entry = np.where(inside > 0, along - np.sqrt(np.maximum(inside, 0)), np.inf).min(-1)
        hidden[first : first + _CHUNK_FRAMES] = entry < np.linalg.norm(joints, axis=-1) - own_flesh
    return hidden
