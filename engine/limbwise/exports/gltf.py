"""The armature as binary glTF, with a skin and one key for each row of the result."""

from pathlib import Path

import numpy as np
import pygltflib as gltf

from limbwise.arrays import Array
from limbwise.body.model import T_POSE
from limbwise.exports.armature import Armature
from limbwise.exports.colours import colour_of
from limbwise.exports.skin import Piece, skin_of
from limbwise.result import Result
from limbwise.version import __version__

_COMPONENTS = {"f": (np.float32, gltf.FLOAT), "i": (np.uint16, gltf.UNSIGNED_SHORT)}
_TYPES = {1: gltf.SCALAR, 3: gltf.VEC3, 4: gltf.VEC4, 16: gltf.MAT4}


class _File(gltf.GLTF2):
    def store(self, values: Array, target: int | None = None) -> int:
        """Append [item, ...] to the file's buffer, and give its accessor."""
        dtype, component = _COMPONENTS[values.dtype.kind]
        items, blob = values.astype(dtype).reshape(len(values), -1), self.binary_blob() or b""
        self.bufferViews.append(gltf.BufferView(buffer=0, byteOffset=len(blob), byteLength=items.nbytes, target=target))
        self.set_binary_blob(b"".join([blob, items.tobytes(), bytes(-items.nbytes % 4)]))
        self.buffers = [gltf.Buffer(byteLength=len(self.binary_blob()))]
        accessor = gltf.Accessor(bufferView=len(self.accessors), componentType=component, count=len(items))
        accessor.type, accessor.min, accessor.max = _TYPES[items.shape[1]], items.min(0).tolist(), items.max(0).tolist()
        self.accessors.append(accessor)
        return len(self.accessors) - 1


def write(result: Result, path: Path) -> None:
    armature = Armature.of(result)
    rest_m, joints = armature.rest_m(), list(range(len(armature.joints)))
    file = _File(asset=gltf.Asset(generator=f"Limbwise {__version__}"), scene=0)
    for index, joint in enumerate(armature.joints):
        children = [child for child in joints if armature.joints[child].parent == index]
        offset_m = joint.offset_m if index else rest_m[0]
        file.nodes.append(gltf.Node(name=joint.name, translation=offset_m.tolist(), children=children))
    file.nodes += [gltf.Node(name="Armature", children=[0]), gltf.Node(name="Body", mesh=0, skin=0)]
    file.scenes = [gltf.Scene(nodes=[len(joints), len(joints) + 1])]
    unbinding = np.tile(np.eye(4), (len(joints), 1, 1))
    unbinding[:, 3, :3] = -rest_m  # glTF stores matrices by column
    file.skins = [gltf.Skin(name="Armature", joints=joints, skeleton=0, inverseBindMatrices=file.store(unbinding))]
    _add_body(file, armature, skin_of(armature.body))
    _add_motion(file, armature, result.time_s)
    path.write_bytes(b"".join(file.save_to_bytes()))


def _add_motion(file: _File, armature: Armature, time_s: Array) -> None:
    keys_s, rows = np.unique((time_s - time_s[0]).astype(np.float32), return_index=True)  # Keys must rise.
    root_m, quaternions = armature.at(time_s[rows])
    times, animation = file.store(keys_s), gltf.Animation(name="Motion")
    turns = [(joint, "rotation", quaternions[:, joint]) for joint in range(len(armature.joints))]
    for sampler, (node, kind, values) in enumerate([(0, "translation", root_m), *turns]):
        animation.samplers.append(gltf.AnimationSampler(input=times, output=file.store(values)))
        target = gltf.AnimationChannelTarget(node=node, path=kind)
        animation.channels.append(gltf.AnimationChannel(sampler=sampler, target=target))
    file.animations = [animation]


def _add_body(file: _File, armature: Armature, pieces: list[Piece]) -> None:
    origins_m, bones = armature.rest_m()[armature.segment_origins], armature.segment_bones
    colours = list(dict.fromkeys(colour_of(piece.name) for piece in pieces))
    primitives = []
    for piece in pieces:
        vertices_m = piece.posed_m(T_POSE, origins_m)
        padding = (0, 0), (0, 4 - len(piece.segments))  # glTF gives each vertex four joints
        columns = {
            "POSITION": vertices_m,
            "NORMAL": piece.normals(T_POSE),
            "JOINTS_0": np.pad(np.where(piece.weights > 0, bones[piece.segments], 0), padding),
            "WEIGHTS_0": np.pad(piece.weights, padding),
        }
        attributes = gltf.Attributes(**{key: file.store(values, gltf.ARRAY_BUFFER) for key, values in columns.items()})
        faces = file.store(piece.faces.ravel(), gltf.ELEMENT_ARRAY_BUFFER)
        primitives.append(
            gltf.Primitive(attributes=attributes, indices=faces, material=colours.index(colour_of(piece.name)))
        )
    file.meshes = [gltf.Mesh(name="Body", primitives=primitives)]
    for name, colour in zip(("Middle", "Left", "Right"), colours, strict=True):
        linear = [(channel / 255) ** 2.2 for channel in colour]
        paint = gltf.PbrMetallicRoughness(baseColorFactor=[*linear, 1], metallicFactor=0, roughnessFactor=0.6)
        file.materials.append(gltf.Material(name=name, pbrMetallicRoughness=paint))
