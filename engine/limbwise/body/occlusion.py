"""Which joints the body hides from a camera."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.frames import unit

# Flesh as spheres along each bone: its ends, and its radius in body heights.
_FLESH = [
    (sk.PELVIS, sk.NECK, 0.058), (sk.HEAD, sk.HEAD, 0.055),
    *[
        (start + side, end + side, radius)
        for side in (0, 1)
        for start, end, radius in (
            (sk.LEFT_HIP, sk.LEFT_SHOULDER, 0.036), (sk.LEFT_SHOULDER, sk.LEFT_ELBOW, 0.027),
            (sk.LEFT_ELBOW, sk.LEFT_WRIST, 0.021), (sk.LEFT_HIP, sk.LEFT_KNEE, 0.042),
            (sk.LEFT_KNEE, sk.LEFT_ANKLE, 0.029),
        )
    ],
]  # fmt: skip
_STARTS, _ENDS, _RADII = (np.array(column) for column in zip(*_FLESH, strict=True))
_ALONG = np.linspace(0, 1, 6)[:, None, None]
# How far in front of each joint its own flesh may reach, in body heights.
_OWN_FLESH = np.array(
    [0.13, 0.1, 0.1, 0.07, 0.07, 0.05, 0.05, 0.04, 0.04, 0.09, 0.09, 0.06, 0.06, 0.06, 0.06, 0.03, 0.03]
)
_CHUNK_FRAMES = 512


def hidden_by_body(xyz_m: Array, camera_m: Array, height_m: float) -> Array:
    """[frame, joint]: the first flesh on the camera's ray to the joint is not the joint's own."""
    hidden = np.zeros(xyz_m.shape[:2], bool)
    radii = np.tile(_RADII, len(_ALONG))
    for first in range(0, len(xyz_m), _CHUNK_FRAMES):
        joints = (xyz_m[first : first + _CHUNK_FRAMES] - camera_m) / height_m
        spheres = (joints[:, None, _STARTS] * (1 - _ALONG) + joints[:, None, _ENDS] * _ALONG).reshape(
            len(joints), -1, 3
        )
        along = unit(joints) @ spheres.transpose(0, 2, 1)
        inside = radii**2 - ((spheres**2).sum(-1)[:, None] - along**2)
        entry = np.where(inside > 0, along - np.sqrt(np.maximum(inside, 0)), np.inf).min(-1)
        hidden[first : first + _CHUNK_FRAMES] = entry < np.linalg.norm(joints, axis=-1) - _OWN_FLESH
    return hidden
