"""Lifelike people for a network to look at: Anny bodies in random clothes. Needs the `lifelike` extra."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from limbwise import gl
from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.inverse_kinematics import pose_through
from limbwise.body.model import CARRIERS, ORIGINS, SEGMENTS, average_sizes_m, segments
from limbwise.body.parts import PARTS
from limbwise.body.pose import Pose
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import axes, unit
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
_CHEST_SHARE = {"spine04": 0.3, "spine03": 0.75, "spine02": 1.0, "spine01": 1.0}
_HAND_BONES = ("wrist", "finger", "metacarpal")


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

    def posed(self, pose: Pose) -> tuple[Array, Array]:
        """Vertices and markers in a pose of one frame, with the pelvis at the origin."""
        model = _anny()
        rest_m = _joints_m(self.bones_m, self.bones_m[model.bone_labels.index("eye.L")])
        at_rest = pose_through(rest_m[None]).rotations[0]
        at_rest[segments("head")] = np.eye(3)  # It looks straight ahead, however its neck leans.
        at_rest[segments("hand")] = _hands_at_rest(self.bones_m)
        at_rest[segments("foot")] = [axes(np.array([0.0, 1, 0]), foot[:, 0]) for foot in at_rest[segments("foot")]]
        turns = dict(zip(SEGMENTS, pose.rotations[0] @ at_rest.mT, strict=True))
        rotations, heads_m = np.empty((len(self.bones_m), 3, 3)), self.bones_m.copy()
        for bone, (label, parent) in enumerate(zip(model.bone_labels, model.bone_parents, strict=True)):
            rotations[bone] = _bone_turn(label, turns)
            if parent >= 0:
                heads_m[bone] = heads_m[parent] + rotations[parent] @ (self.bones_m[bone] - self.bones_m[parent])
        shifts_m = heads_m - (rotations @ self.bones_m[..., None])[..., 0]
        blended = (self.skinning @ rotations.reshape(-1, 9)).reshape(-1, 3, 3)
        vertices_m = np.einsum("vij,vj->vi", blended, self.vertices_m) + self.skinning @ shifts_m
        joints_m = _joints_m(heads_m, np.zeros(3))
        head = model.bone_labels.index("head")
        joints_m[sk.HEAD] = rotations[head] @ rest_m[sk.HEAD] + shifts_m[head]
        # The rig has the joints. The other markers stand where the kinematic model has them.
        markers_m = pose.offsets_m(average_sizes_m(self.height_m))[0]
        markers_m[: len(joints_m)] = joints_m
        beyond = np.flatnonzero(np.isin(CARRIERS, segments("head", "hand", "foot")))
        markers_m[beyond] = (
            pose.offsets_m(average_sizes_m(self.height_m))[0, beyond] + joints_m[ORIGINS[CARRIERS[beyond]]]
        )
        return vertices_m - joints_m[sk.PELVIS], markers_m - joints_m[sk.PELVIS]

    def in_motion(self, pose: Pose) -> tuple[Array, Array]:
        """As `posed`, with a first axis of frames."""
        frames = (self.posed(pose.only(slice(frame, frame + 1))) for frame in range(len(pose.root_m)))
        vertices_m, markers_m = zip(*frames, strict=True)
        return np.array(vertices_m), np.array(markers_m)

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


def _hands_at_rest(bones_m: Array) -> Array:
    """[side, 3, 3]."""
    labels = _anny().bone_labels
    wrist_m, index_m, pinky_m = (
        bones_m[[labels.index(f"{bone}.{side}") for side in "LR"]] for bone in ("wrist", "finger2-1", "finger5-1")
    )
    up = wrist_m - (index_m + pinky_m) / 2
    return axes(up, np.cross(up, index_m - pinky_m))


def _bone_turn(label: str, turns: dict[str, Array]) -> Array:
    """From each segment's turn since the rig's rest."""
    part, side = PARTS[_part_of(label)], "left" if label.endswith("L") else "right"
    if label.startswith(_HAND_BONES):
        return turns[f"{side}_hand"]
    if label.startswith(("clavicle", "shoulder")):
        return turns[f"{side}_clavicle"]
    if part != "torso":
        return turns["neck" if label.startswith("neck") else part]
    return _blend(turns["pelvis"], turns["trunk"], _CHEST_SHARE.get(label, 1 if label.startswith("breast") else 0))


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
