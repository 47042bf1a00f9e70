"""Lifelike people for a network to look at: Anny bodies in random clothes. Needs the `lifelike` extra."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.geometry.camera import Camera
from limbwise.body.frames import axes, part_axes, unit
from limbwise.body.parts import PARTS
from limbwise import gl
from limbwise.training.wardrobe import Outfit

_OURS_FROM_ANNY = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_JOINT_BONES = [
    f"{bone}.{side}"
    for bone in ("upperarm01", "lowerarm01", "wrist", "upperleg01", "lowerleg01", "foot", "toe3-1")
    for side in "LR"
]
_LIMB_OF_BONE = {
    "upperarm": "upper_arm", "lowerarm": "forearm", "wrist": "forearm", "finger": "forearm", "metacarpal": "forearm",
    "upperleg": "thigh", "lowerleg": "shin", "foot": "foot", "toe": "foot",
}  # fmt: skip
_CHEST_SHARE = {"spine04": 0.25, "spine03": 0.5, "spine02": 0.8, "spine01": 1.0, "clavicle": 1.0, "shoulder": 1.0}
_ARM_SHARE = {"clavicle": 0.05, "shoulder": 0.2}  # of the upper arm's swing, which the shoulder girdle follows
_TYPICAL_HEAD = Rotation.from_euler("x", -0.08).as_matrix()


@cache
def _anny() -> Any:
    import anny

    return anny.Anny()


@dataclass(frozen=True)
class Person:
    height_m: float
    vertices_m: Array  # [vertex, 3] at rest, dressed
    colours: Array  # [vertex, 3], 0 to 1
    bones_m: Array  # [bone, 3] at rest
    skinning: Any  # sparse [vertex, bone]

    @classmethod
    def random(cls, random: np.random.Generator) -> "Person":
        model = _anny()
        traits = {"gender": random.choice([0.1, 0.9]) + random.uniform(-0.1, 0.1), "age": random.uniform(0.62, 0.9)}
        traits |= {name: random.uniform(0.25, 0.75) for name in ("muscle", "weight", "proportions")}
        rest = model(phenotype_kwargs=traits | {"height": random.uniform(0.25, 0.55)})
        vertices_m, bones_m = (
            rest[name][0].numpy() @ _OURS_FROM_ANNY.T for name in ("rest_vertices", "rest_bone_heads")
        )
        weights, indices = model.vertex_bone_weights.numpy(), model.vertex_bone_indices.numpy()
        rows = np.repeat(np.arange(len(weights)), weights.shape[1])
        skinning = sparse.csr_array((weights.ravel(), (rows, indices.ravel())), (len(weights), len(bones_m)))
        height_m = float(np.ptp(vertices_m[:, 1]))
        parts = np.array([_part_of(label) for label in model.bone_labels])[skinning.argmax(1)]
        eye_m = bones_m[model.bone_labels.index("eye.L")]
        colours, thickness_m = Outfit.random(random).on_mesh(
            vertices_m, parts, _joints_m(bones_m, eye_m), eye_m, random
        )
        return cls(height_m, vertices_m + _normals(vertices_m) * thickness_m[:, None], colours, bones_m, skinning)

    def posed(self, motion_m: Array) -> tuple[Array, Array]:
        """Vertices and joints with the bones along those of one frame [joint, 3], and the pelvis at the origin."""
        model = _anny()
        rest_m = _joints_m(self.bones_m, self.bones_m[model.bone_labels.index("eye.L")])
        turns = part_axes(motion_m) @ part_axes(rest_m).transpose(0, 2, 1)
        turns[PARTS.index("head")] = part_axes(motion_m)[PARTS.index("head")] @ _TYPICAL_HEAD
        spine = part_axes(motion_m)[0, :, 1]
        hips, chest = (
            axes(motion_m[left] - motion_m[right], -spine)
            @ axes(rest_m[left] - rest_m[right], -part_axes(rest_m)[0, :, 1]).T
            for left, right in (sk.HIPS, sk.SHOULDERS)
        )
        rotations, heads_m = np.empty((len(self.bones_m), 3, 3)), self.bones_m.copy()
        for bone, (label, parent) in enumerate(zip(model.bone_labels, model.bone_parents, strict=True)):
            rotations[bone] = _bone_turn(label, turns, hips, chest)
            if parent >= 0:
                heads_m[bone] = heads_m[parent] + rotations[parent] @ (self.bones_m[bone] - self.bones_m[parent])
        shifts_m = heads_m - (rotations @ self.bones_m[..., None])[..., 0]
        blended = (self.skinning @ rotations.reshape(-1, 9)).reshape(-1, 3, 3)
        vertices_m = np.einsum("vij,vj->vi", blended, self.vertices_m) + self.skinning @ shifts_m
        joints_m = _joints_m(heads_m, np.zeros(3))
        head = model.bone_labels.index("head")
        joints_m[sk.HEAD] = rotations[head] @ rest_m[sk.HEAD] + shifts_m[head]
        return vertices_m - joints_m[sk.PELVIS], joints_m - joints_m[sk.PELVIS]

    def picture(self, vertices_m: Array, camera: Camera, light: Array) -> tuple[Array, Array]:
        """RGB pixels, lit from the direction `light`, and the mask of the person."""
        pyrender, _ = gl.context()
        shading = 0.5 + 0.6 * np.clip(_normals(vertices_m) @ light, -0.3, 1)[:, None]
        scene = gl.scene_for(camera, 0.2, 50)
        material = pyrender.MetallicRoughnessMaterial(baseColorFactor=[1.0] * 4)
        colours = np.column_stack([(self.colours * shading).clip(0, 1), np.ones(len(shading))]).astype(np.float32)
        faces = _anny().faces.numpy()
        scene.add(
            pyrender.Mesh(
                [pyrender.Primitive(camera.from_world(vertices_m), color_0=colours, indices=faces, material=material)]
            )
        )
        pixels, depths_m = gl.draw(scene, camera.size, pyrender.RenderFlags.FLAT)
        return pixels, depths_m > 0


def _joints_m(bones_m: Array, eye_m: Array) -> Array:
    labels = _anny().bone_labels
    limbs_m = bones_m[[labels.index(label) for label in _JOINT_BONES]]
    ears_m = eye_m * (0, 1, 1) + (0, -0.015, -0.085)
    return np.vstack([limbs_m[6:8].mean(0), bones_m[labels.index("neck01")], ears_m, limbs_m])


@cache
def _part_of(label: str) -> int:
    limb = next((name for prefix, name in _LIMB_OF_BONE.items() if label.startswith(prefix)), None)
    if limb:
        return PARTS.index(f"{'left' if label.endswith('L') else 'right'}_{limb}")
    return PARTS.index("head" if label.startswith(("neck", "head", "eye")) else "torso")


def _bone_turn(label: str, turns: Array, hips: Array, chest: Array) -> Array:
    if part := _part_of(label):
        return turns[part]
    name = label.split(".")[0].replace("shoulder01", "shoulder")
    turn = _blend(hips, chest, _CHEST_SHARE.get(name, 0))
    if name in _ARM_SHARE:
        return _blend(
            turn, turns[PARTS.index("left_upper_arm" if label.endswith("L") else "right_upper_arm")], _ARM_SHARE[name]
        )
    return turn


def _blend(start: Array, end: Array, share: float) -> Array:
    return (
        start
        @ Rotation.from_rotvec(share * Rotation.from_matrix(start.T @ end, assume_valid=True).as_rotvec()).as_matrix()
    )


def _normals(vertices_m: Array) -> Array:
    faces = _anny().faces.numpy()
    corners = vertices_m[faces]
    facing = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return unit(np.column_stack([np.bincount(faces.ravel(), np.repeat(axis, 3), len(vertices_m)) for axis in facing.T]))
