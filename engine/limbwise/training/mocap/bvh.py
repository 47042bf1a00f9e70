"""Biovision's BVH, with the joint names of Mixamo, MotionBuilder, Daz, Xsens or Unreal."""

import re

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, without_side
from limbwise.training.mocap.take import Take

# The last joint of each limb, and the names of the head. Rigs disagree on the rest, so those are found as ancestors.
_ENDS = {"wrist": ("hand", "wrist"), "ankle": ("foot", "ankle"), "head": ("head",)}
_HELPERS = re.compile("roll|twist|dummy")
_ANCESTORS = {"elbow": ("wrist", 1), "shoulder": ("wrist", 2), "knee": ("ankle", 1), "hip": ("ankle", 2)}


def read_bvh(text: str) -> Take:
    """Raises `ValueError` with the cause."""
    header, found, motion = text.partition("MOTION")
    timing = re.match(r"\s*Frames:\s*(\d+)\s*Frame Time:\s*(\S+)", motion)
    if not (found and timing and int(timing[1]) and float(timing[2]) > 0):
        raise ValueError("it has no MOTION section with frames")
    names, parents, offsets, channels = _hierarchy(header)
    values = np.array(motion[timing.end() :].split(), float)
    if len(values) != int(timing[1]) * sum(map(len, channels)):
        raise ValueError(f"it does not hold the {timing[1]} frames that it states")
    positions, rotations = _forward_kinematics(parents, offsets, channels, values.reshape(int(timing[1]), -1))

    def bone_above(node: int) -> int:
        return bone_above(parents[node]) if _HELPERS.search(names[parents[node]]) else parents[node]

    def lineage(node: int) -> set[int]:
        return {node} | lineage(parents[node]) if node >= 0 else set()

    def find(joint: str) -> int:
        side, kind = joint[0] * (joint != without_side(joint)), without_side(joint)
        if kind == "pelvis":  # Where the legs meet: many rigs have a root on the floor above it in the hierarchy.
            return max(set.intersection(*(lineage(find(hip)) for hip in ("left_hip", "right_hip"))))
        if kind == "neck":
            return next((node for node, name in enumerate(names) if name.startswith("neck")), parents[find("head")])
        if kind == "toe":
            return parents.index(find(joint.replace("toe", "ankle")))
        if kind in _ANCESTORS:
            end, generations = _ANCESTORS[kind]
            above = bone_above(find(joint.replace(kind, end)))
            return above if generations == 1 else bone_above(above)
        spellings = [spelling for word in _ENDS[kind] for spelling in (side + word, word + side)]
        if (node := next((node for node, name in enumerate(names) if name in spellings), None)) is None:
            raise ValueError(f"no joint is named as {joint}, such as {joint.title().replace('_', '')}")
        return node

    ends = {"pelvis": "pelvis", "head": "head", "left_hand": "left_wrist", "right_hand": "right_wrist"}
    joints = positions[:, [find(joint) for joint in JOINTS]]
    return Take(joints, 1 / float(timing[2]), {name: rotations[:, find(joint)] for name, joint in ends.items()})


def _hierarchy(header: str) -> tuple[list[str], list[int], list[Array], list[list[str]]]:
    names: list[str] = []
    parents, offsets, channels, open_nodes = [], [], list[list[str]](), [-1]
    for keyword, rest in re.findall(r"(ROOT|JOINT|End Site|OFFSET|CHANNELS|\})([^\n{}]*)", header):
        if keyword in ("OFFSET", "CHANNELS", "}") and len(open_nodes) == 1:
            raise ValueError("its HIERARCHY is damaged")
        if keyword == "OFFSET":
            offsets.append(np.array(rest.split(), float))
        elif keyword == "CHANNELS":
            channels[-1] = rest.lower().split()[1:]
        elif keyword == "}":
            open_nodes.pop()
        else:
            name = rest.rpartition(":")[2].lower().replace("left", "l").replace("right", "r")
            names.append(re.sub(r"[\W_]|^mixamorig", "", name))
            parents.append(open_nodes[-1])
            channels.append([])
            open_nodes.append(len(names) - 1)
    if not names or [len(offset) for offset in offsets] != [3] * len(names):
        raise ValueError("its HIERARCHY is damaged")
    return names, parents, offsets, channels


def _forward_kinematics(
    parents: list[int], offsets: list[Array], channels: list[list[str]], values: Array
) -> tuple[Array, Array]:
    """Positions [frame, node, 3] and rotations [frame, node, 3, 3]. Position channels take the offset's place."""
    shape = len(values), len(parents) + 1  # The last node, which the root's parent -1 means, is the world.
    positions, rotations = np.zeros((*shape, 3)), np.tile(np.eye(3), (*shape, 1, 1))
    columns = iter(values.T)
    for node, parent in enumerate(parents):
        shift, local = np.tile(offsets[node], (len(values), 1)), np.eye(3)
        for channel, column in zip(channels[node], columns, strict=False):
            if channel.endswith("position"):
                shift[:, "xyz".index(channel[0])] = column
            else:
                local = local @ Rotation.from_euler(channel[0], column[:, None], degrees=True).as_matrix()
        positions[:, node] = positions[:, parent] + (rotations[:, parent] @ shift[..., None])[..., 0]
        rotations[:, node] = rotations[:, parent] @ local
    return positions, rotations
