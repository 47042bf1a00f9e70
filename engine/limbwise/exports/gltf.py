"""Each person's armature as binary glTF, with a skin and one key for each row of the result."""

from pathlib import Path

import numpy as np
import pygltflib as gltf

from limbwise.arrays import Array
from limbwise.body.model import T_POSE
from limbwise.exports.armature import Armature
from limbwise.exports.colours import colour_of
from limbwise.exports.floor import above_floor
from limbwise.exports.posed_body import with_bodies
from limbwise.exports.skin import Piece, skin_of
from limbwise.result import Result
from limbwise.shots import shot_starts_s
from limbwise.version import __version__

_COMPONENTS = {"f": (np.float32, gltf.FLOAT), "i": (np.uint16, gltf.UNSIGNED_SHORT)}
_TYPES = {1: gltf.SCALAR, 3: gltf.VEC3, 4: gltf.VEC4, 16: gltf.MAT4}
_PAINTS = {name: colour_of(name.lower()) for name in ("Middle", "Left", "Right")}
_HIDDEN_SCALE = 1e-4  # At zero, importers cannot take a joint's rotation from its matrix.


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

    def animate(self, node: int, kind: str, keys: int, values: Array, interpolation: str = gltf.ANIM_LINEAR) -> None:
        [animation] = self.animations
        target = gltf.AnimationChannelTarget(node=node, path=kind)
        animation.channels.append(gltf.AnimationChannel(sampler=len(animation.samplers), target=target))
        animation.samplers.append(
            gltf.AnimationSampler(input=keys, output=self.store(values), interpolation=interpolation)
        )


def write(result: Result, path: Path) -> None:
    file = _File(asset=gltf.Asset(generator=f"Limbwise {__version__}"), scene=0, scenes=[gltf.Scene(nodes=[])])
    file.animations = [gltf.Animation(name="Motion")]
    for name, colour in _PAINTS.items():
        linear = [(channel / 255) ** 2.2 for channel in colour]
        paint = gltf.PbrMetallicRoughness(baseColorFactor=[*linear, 1], metallicFactor=0, roughnessFactor=0.6)
        file.materials.append(gltf.Material(name=name, pbrMetallicRoughness=paint))
    keys_s, time_s = _keys_s(result)
    keys, people = file.store(keys_s), with_bodies(result)
    for each in people:
        armature, root = Armature.of(each), len(file.nodes)
        _add_figure(file, armature, f" {each.person}" * (len(people) > 1))
        root_m, quaternions = armature.at(time_s)
        file.animate(root, "translation", keys, root_m)
        for joint in range(len(armature.joints)):
            file.animate(root + joint, "rotation", keys, quaternions[:, joint])
        present = (armature.body.time_s[0] <= time_s) & (time_s <= armature.body.time_s[-1])
        if len(people) > 1 and not present.all():  # Nobody stands frozen among the others before or after their time.
            file.animate(root, "scale", keys, np.outer(np.where(present, 1, _HIDDEN_SCALE), np.ones(3)), gltf.ANIM_STEP)
    path.write_bytes(b"".join(file.save_to_bytes()))


def _keys_s(result: Result) -> tuple[Array, Array]:
    """The keys' times in the file, and those of the rows that they show. A shot's last row is held up to its cut."""
    before_cuts = np.searchsorted(result.time_s, shot_starts_s(result)) - 1
    rows_s = (result.time_s - result.time_s[0]).astype(np.float32)
    keys_s, first = np.unique(
        [*rows_s, *np.nextafter(rows_s[before_cuts + 1], 0)], return_index=True
    )  # Keys must rise.
    return keys_s, np.append(result.time_s, result.time_s[before_cuts])[first]


def _add_figure(file: _File, armature: Armature, suffix: str) -> None:
    rest_m, root, number = armature.rest_m(), len(file.nodes), len(file.skins)
    for index, joint in enumerate(armature.joints):
        children = [root + child for child, each in enumerate(armature.joints) if each.parent == index]
        offset_m = joint.offset_m if index else rest_m[0]
        file.nodes.append(gltf.Node(name=joint.name, translation=offset_m.tolist(), children=children))
    joints = list(range(root, len(file.nodes)))
    file.scenes[0].nodes += [len(file.nodes), len(file.nodes) + 1]
    file.nodes.append(gltf.Node(name=f"Armature{suffix}", children=[root]))
    file.nodes.append(gltf.Node(name=f"Body{suffix}", mesh=number, skin=number))
    unbinding = np.tile(np.eye(4), (len(joints), 1, 1))
    unbinding[:, 3, :3] = -rest_m  # glTF stores matrices by column
    skin = gltf.Skin(name=f"Armature{suffix}", joints=joints, skeleton=root, inverseBindMatrices=file.store(unbinding))
    file.skins.append(skin)
    file.meshes.append(gltf.Mesh(name=f"Body{suffix}", primitives=_primitives(file, armature, skin_of(armature.body))))


def _primitives(file: _File, armature: Armature, pieces: list[Piece]) -> list[gltf.Primitive]:
    rest_m, colours, primitives = armature.rest_m(), list(_PAINTS.values()), []
    for piece in pieces:
        vertices_m, weights = piece.posed_m(T_POSE, rest_m[armature.segment_origins]), piece.weights
        bones = np.where(weights > 0, armature.segment_bones[piece.segments], 0)
        if piece.name.endswith("foot"):
            toes = armature.index(f"{piece.name.split('_')[0].title()}ToeBase")
            bones[vertices_m[:, 2] > rest_m[toes, 2]] = toes
        padding = (0, 0), (0, 4 - len(piece.segments))  # glTF gives each vertex four joints
        columns = {
            "POSITION": above_floor(armature, piece.name, vertices_m, bones, weights),
            "NORMAL": piece.normals(T_POSE),
            "JOINTS_0": np.pad(bones, padding),
            "WEIGHTS_0": np.pad(weights, padding),
        }
        attributes = gltf.Attributes(**{key: file.store(values, gltf.ARRAY_BUFFER) for key, values in columns.items()})
        faces = file.store(piece.faces.ravel(), gltf.ELEMENT_ARRAY_BUFFER)
        primitives.append(
            gltf.Primitive(attributes=attributes, indices=faces, material=colours.index(colour_of(piece.name)))
        )
    return primitives
