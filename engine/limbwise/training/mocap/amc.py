"""Acclaim's ASF skeletons and AMC motions, with the bone names of the CMU database."""

import re
from collections import defaultdict

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.training.mocap.take import Take

_LIMBS = ("clavicle", "humerus", "radius", "hipjoint", "femur", "tibia", "foot")
_BONE_ENDS = ("root", "thorax", "upperneck", *(side + bone for bone in _LIMBS for side in "lr"))
_ROTATIONS = {"pelvis": "root", "head": "head", "left_hand": "lhand", "right_hand": "rhand"}


def read_amc(skeleton: str, motion: str, rate_hz: float) -> Take:
    """Neither file states the rate. Raises `ValueError` with the cause."""
    try:
        ends, rotations = _forward_kinematics(skeleton, _channels(motion))
        joints = np.stack([ends[bone] for bone in _BONE_ENDS], 1)
        return Take(joints, rate_hz, {name: rotations[bone] for name, bone in _ROTATIONS.items()})
    except KeyError as error:
        raise ValueError(f"it has no {error}; bones must be named as in the CMU database") from None


def _channels(motion: str) -> dict[str, Array]:
    """[frame, channel] for each bone."""
    rows = defaultdict(list)
    for name, *values in filter(None, map(str.split, motion.splitlines())):
        if name[0].isalpha():
            rows[name].append(values)
    if len({len(values) for values in rows.values()}) > 1:
        raise ValueError("it is cut off, or some frames lack a bone")
    return {name: np.array(values, float) for name, values in rows.items()}


def _forward_kinematics(skeleton: str, channels: dict[str, Array]) -> tuple[dict[str, Array], dict[str, Array]]:
    """Each bone's far end and rotation. A bone turns by C M C', where C is its `axis` and M its channels."""
    bone_data, _, hierarchy = skeleton.partition(":hierarchy")
    blocks = (re.findall(r"^\s*([a-z]+)\s+(.*)", block, re.M) for block in bone_data.split("begin")[1:])
    bones = {fields["name"].strip(): fields for fields in map(dict, blocks)}
    ends, rotations = {"root": channels["root"][:, :3]}, {"root": _xyz(channels["root"][:, 3:])}
    for parent, *children in filter(None, map(str.split, hierarchy.splitlines())):
        for name in children:
            bone, angles_deg = bones[name], np.zeros_like(ends["root"])
            if axes := ["xyz".index(dof[1]) for dof in bone.get("dof", "").split()]:
                angles_deg[:, axes] = channels[name]
            frame = _xyz(np.array(bone["axis"].split()[:3], float))
            rotations[name] = rotations[parent] @ frame @ _xyz(angles_deg) @ frame.T
            offset = float(bone["length"]) * np.array(bone["direction"].split(), float)
            ends[name] = ends[parent] + rotations[name] @ offset
    return ends, rotations


def _xyz(angles_deg: Array) -> Array:
    return Rotation.from_euler("xyz", angles_deg, degrees=True).as_matrix()
