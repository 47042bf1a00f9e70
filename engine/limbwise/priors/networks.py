"""The structure of the Bayesian networks (Wang and Cheng): their variables, and which depends on which.

Every network has a hidden class at its root. Within a class each node is linear-Gaussian in its
parents, so each conditional is a mixture that keeps front and back, and left and right, apart.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.priors.mixture import Graph

JOINT_COUNT = 15  # The toes are left out.
CONTOUR_POINTS, SKIN_BLOCKS, CORNER_CELLS = 24, (6, 4), (3, 2)
FEATURES = {
    "contour": 2 * CONTOUR_POINTS,
    "centre": 4,
    "skin": int(np.prod(SKIN_BLOCKS)),
    "corners": 2 * int(np.prod(CORNER_CELLS)),
}
DETECTED = ("keypoints", "depths")
"""Observations that exist only with the detector."""


def _joint_parents(joint: int) -> list[int]:
    """The trunk, the joint's own chain, and the same chain on the other side: limbs move in step."""
    chain = [joint]
    while sk.PARENTS[chain[-1]] > sk.NECK:
        chain.append(sk.PARENTS[chain[-1]])
    related = {sk.PELVIS, sk.NECK, *sk.SHOULDERS, *sk.HIPS, *chain, *sk.MIRRORED[chain]}
    if joint in (sk.LEFT_KNEE, sk.RIGHT_KNEE):
        related |= {sk.LEFT_ELBOW, sk.RIGHT_ELBOW}
    return sorted(int(other) for other in related if other < joint)


@dataclass(frozen=True)
class Layout:
    """A network's variables lie in one vector: the joints, which are to be inferred, and then the other blocks."""

    axes: int  # of a joint
    blocks: dict[str, int]
    per_joint: tuple[str, ...] = ()  # blocks of pixels whose every point observes its own joint alone

    @cached_property
    def slices(self) -> dict[str, Array]:
        sizes = {"joints": JOINT_COUNT * self.axes} | self.blocks
        ends = np.cumsum(list(sizes.values()))
        return {name: np.arange(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}

    @property
    def size(self) -> int:
        return JOINT_COUNT * self.axes + sum(self.blocks.values())

    @cached_property
    def graph(self) -> Graph:
        joints = self.slices["joints"].reshape(JOINT_COUNT, self.axes)
        nodes = [(joints[joint], joints[_joint_parents(joint)].ravel()) for joint in range(JOINT_COUNT)]
        shared = np.concatenate([joints.ravel(), self.slices.get("placement", joints[0, :0])])
        for name in self.blocks:
            if name in self.per_joint:
                nodes += zip(self.slices[name].reshape(JOINT_COUNT, 2), joints, strict=True)
            else:
                nodes.append((self.slices[name], joints.ravel() if name == "placement" else shared))
        return nodes

    def pack(self, values: dict[str, Array], rows: tuple[int, ...] = ()) -> Array:
        """[*rows, size], NaN for the blocks that `values` lacks."""
        packed = np.full((*rows, self.size), np.nan, np.float32)
        for name in self.slices.keys() & values.keys():
            packed[..., self.slices[name]] = values[name].reshape(*rows, -1)
        return packed


_POINTS = 2 * JOINT_COUNT
NETWORKS = {
    # Features to joints in the picture, measured from the silhouette's centre in silhouette lengths.
    "plane": Layout(2, FEATURES | {"keypoints": _POINTS}, ("keypoints",)),
    # Those joints, with the silhouette's width and length, to joints in space, in body heights from the pelvis.
    "space": Layout(3, {"plane": _POINTS, "extent": 2, "depths": JOINT_COUNT}),
    # The one-stage rival. Its `placement` is inferred too: the pelvis in the picture, and the log of the scale.
    "direct": Layout(3, {"placement": 3} | FEATURES | {"keypoints": _POINTS, "depths": JOINT_COUNT}),
}


def second_stage_inputs(plane: Array, centre: Array) -> dict[str, Array]:
    """From [..., joint, 2] and the feature `centre`. The joints' RMS radius is a steadier unit than a silhouette."""
    offsets = plane - np.nanmean(plane, -2, keepdims=True)
    radius = np.sqrt(np.nanmean((offsets**2).sum(-1), -1))[..., None]
    extent = np.concatenate([centre[..., :1], np.ones_like(radius)], -1)
    return {"plane": 0.25 * offsets / radius[..., None], "extent": 0.25 * extent / radius}
