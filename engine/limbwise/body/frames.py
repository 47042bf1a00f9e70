"""Orientations of the parts, from joint centres alone."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.parts import AVERAGE_OFFSETS, PART_ORIGINS, PARTS
from limbwise.geometry.rotations import axes, cross, quaternions_of, unit

_STRAIGHT = 0.27  # Below this sine of a bend, the limb's parent says more about the hinge than the bend does.


def trunk_axes(xyz_m: Array, *pairs: list[int]) -> Array:
    """[..., 3, 3] along the spine, with the twist of the hips, of the shoulders, or of both alike."""
    spine = xyz_m[..., sk.SHOULDERS, :].mean(-2) - xyz_m[..., sk.HIPS, :].mean(-2)
    lefts = [unit(xyz_m[..., left, :] - xyz_m[..., right, :]) for left, right in pairs or (sk.HIPS, sk.SHOULDERS)]
    return axes(spine, np.sum(lefts, 0))


def part_axes(xyz_m: Array) -> Array:
    """[..., part, 3, 3] for [..., joint, 3]. Knees and elbows are hinges, which fixes the limbs' twist."""
    bones = unit(xyz_m[..., : len(sk.JOINTS), :] - xyz_m[..., sk.PARENTS, :])
    chest, hips = trunk_axes(xyz_m, sk.SHOULDERS), trunk_axes(xyz_m, sk.HIPS)
    frames = {"torso": trunk_axes(xyz_m), "head": _aimed(bones[..., sk.HEAD, :], chest[..., 0], sk.HEAD)}
    for index, side in enumerate(("left", "right")):
        for names, tips, trunk, flexion in (
            (("upper_arm", "forearm"), (sk.LEFT_ELBOW, sk.LEFT_WRIST), chest, -1),
            (("thigh", "shin", "foot"), (sk.LEFT_KNEE, sk.LEFT_ANKLE, sk.LEFT_TOE), hips, 1),
        ):
            upper, lower = bones[..., tips[0] + index, :], bones[..., tips[1] + index, :]
            # The trunk's left, carried along by the shortest swing from hanging down.
            halfway = unit(upper - 1.05 * trunk[..., 1])
            carried = trunk[..., 0] - 2 * halfway * (halfway * trunk[..., 0]).sum(-1, keepdims=True)
            if len(tips) > 2:  # A straight leg faces where its foot does.
                carried = 0.3 * carried + np.nan_to_num(cross(bones[..., tips[2] + index, :], lower))
            bend = flexion * cross(upper, lower)
            hinge = bend * np.linalg.norm(bend, axis=-1, keepdims=True) ** 3 + _STRAIGHT**4 * carried
            for name, tip in zip(names, tips, strict=True):
                frames[f"{side}_{name}"] = _aimed(bones[..., tip + index, :], hinge, tip + index)
    return np.stack([frames[name] for name in PARTS], -3)


def body_through(xyz_m: Array) -> Array:
    """[..., 7, part] with each part's origin on its joint."""
    quaternions = quaternions_of(part_axes(xyz_m))
    states = np.concatenate([xyz_m[..., PART_ORIGINS, :], quaternions], -1)
    return np.ascontiguousarray(np.swapaxes(states, -1, -2), np.float32)


def _aimed(bone: Array, left: Array, tip: int) -> Array:
    return axes(bone, left) @ axes(AVERAGE_OFFSETS[tip], np.array([1.0, 0, 0])).T
