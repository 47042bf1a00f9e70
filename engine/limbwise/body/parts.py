"""The body's shape: twelve rigid parts, each the hull of one or two tapered capsules.

A part's state is a position and a unit quaternion: 7 numbers for 6 degrees of freedom. A body is
[7, part] and a set of samples is [7, sample]. A part's origin is its joint nearest the torso. With
no rotation the body stands with hanging arms: x is its left, y is up and z is forward.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import REST_MARKERS
from limbwise.geometry.rotations import rotation_of

PARTS = (
    "torso", "head", "left_upper_arm", "right_upper_arm", "left_forearm", "right_forearm",
    "left_thigh", "right_thigh", "left_shin", "right_shin", "left_foot", "right_foot",
)  # fmt: skip
TORSO = 0
PART_PARENTS = np.array([-1, 0, 0, 0, 2, 3, 0, 0, 6, 7, 8, 9])
PART_ORIGINS = np.array([sk.PELVIS, sk.NECK, *range(sk.LEFT_SHOULDER, sk.LEFT_WRIST), *range(sk.LEFT_HIP, sk.LEFT_TOE)])
LIMBS = ((2, 4), (3, 5), (6, 8, 10), (7, 9, 11))

KINDS = ("torso", "head", "upper_arm", "forearm", "thigh", "shin", "foot")
PART_KINDS = np.array([0, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6])
CAPSULE_PARTS = np.array([TORSO, *range(len(PARTS))])  # the torso has two, side by side

JOINT_PARTS = np.array([0, 0, 1, 0, 0, 2, 3, 4, 5, 0, 0, 6, 7, 8, 9, 10, 11])
"""The part that carries each joint, as its far end or as a socket for the next part."""

# Both ends of each capsule: x, y, z and radius, fitted to silhouettes of clothed Anny bodies. Forearms hold the hands.
_CAPSULES = {
    "torso": ((0.033, -0.008, 0.01, 0.066), (0.038, 0.276, 0.003, 0.062)),
    "head": ((0, 0.03, 0.014, 0.041), (0, 0.102, -0.002, 0.056)),
    "upper_arm": ((-0.007, -0.006, -0.004, 0.037), (0, -0.165, 0, 0.023)),
    "forearm": ((0, -0.01, 0, 0.023), (0, -0.215, 0, 0.016)),
    "thigh": ((-0.004, -0.034, 0.012, 0.059), (-0.001, -0.234, 0.004, 0.036)),
    "shin": ((0.003, -0.03, -0.01, 0.038), (0.003, -0.252, -0.006, 0.021)),
    "foot": ((0, -0.018, -0.008, 0.03), (0, -0.036, 0.095, 0.021)),
}
_CAPSULE_IS_RIGHT = np.array([False, True, *(name.startswith("right") for name in PARTS[1:])])


def _average_offsets() -> Array:
    """The kinematic model at rest. The torso is rigid and upright here, and the head stands straight on it."""
    offsets = REST_MARKERS[: len(sk.JOINTS)] - REST_MARKERS[PART_ORIGINS[JOINT_PARTS]]
    spinal = [sk.NECK, sk.HEAD, *sk.SHOULDERS]
    offsets[spinal, 1], offsets[spinal, 2] = np.linalg.norm(offsets[spinal, 1:], axis=1), 0
    return offsets


AVERAGE_OFFSETS = _average_offsets()
"""[joint, 3] from the origin of the part that carries each, in body heights."""


@dataclass(frozen=True)
class Shape:
    """One person's size: a height, and for each kind of part a factor on its length and changes to `_CAPSULES`."""

    height_m: float
    lengths: Array = field(default_factory=lambda: np.ones(len(KINDS)))
    flesh: Array = field(default_factory=lambda: np.zeros((len(KINDS), 2, 4)))

    @cached_property
    def offsets_m(self) -> Array:
        """[joint, 3] in the frame of the part that carries the joint."""
        return (self.height_m * AVERAGE_OFFSETS * self.lengths[PART_KINDS[JOINT_PARTS], None]).astype(np.float32)

    @cached_property
    def sockets_m(self) -> Array:
        """[part, 3]: where each part's origin belongs, in its parent's frame."""
        return self.offsets_m[PART_ORIGINS]

    @cached_property
    def capsules_m(self) -> Array:
        """[capsule, end, (x, y, z, radius)] in the frame of the capsule's part."""
        kinds = PART_KINDS[CAPSULE_PARTS]
        capsules = self.height_m * (np.array([_CAPSULES[kind] for kind in KINDS]) + self.flesh)[kinds]
        capsules[_CAPSULE_IS_RIGHT, :, 0] *= -1
        capsules[..., 1:3] *= self.lengths[kinds, None, None]
        return capsules.astype(np.float32)

    def joints_m(self, body: Array) -> Array:
        """[..., joint, 3] of [..., 7, part] bodies. Where two parts meet, the joint lies midway between them."""
        states = np.swapaxes(body, -1, -2).astype(float)
        carriers = states[..., JOINT_PARTS, :]
        joints = carriers[..., :3] + (rotation_of(carriers[..., 3:]) @ self.offsets_m[..., None])[..., 0]
        joints[..., PART_ORIGINS, :] = (joints[..., PART_ORIGINS, :] + states[..., :3]) / 2
        return joints


def shifted(body: Array, shift_m: Array) -> Array:
    """A body moved by [..., 3], as [..., 7, part]."""
    return (body + np.concatenate([shift_m, np.zeros((*shift_m.shape[:-1], 4))], -1)[..., None]).astype(np.float32)
