"""A mesh of the body, bound to its segments by linear blend skinning: average flesh on the person's own bones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.mesh import Mesh, part_meshes
from limbwise.body.parts import AVERAGE_OFFSETS, KINDS, PART_ORIGINS, PARTS, Shape
from limbwise.exports.posed_body import PosedBody
from limbwise.geometry.rotations import swing

# Spheres whose hull is each piece that the parts lack: x, y, z and radius on the left side, in body heights.
_HAND = (
    (0, 0, 0, 0.014),
    (0, -0.05, 0.014, 0.009),
    (0, -0.05, -0.014, 0.009),
    (-0.005, -0.095, 0, 0.008),
    (-0.006, -0.045, 0.03, 0.006),
)
_NOSE = ((0, 0.015, 0.035, 0.008), (0, -0.004, 0.057, 0.007), (0, -0.008, 0.03, 0.013))
_SPHERE = trimesh.creation.icosphere(subdivisions=1).vertices
_WAIST_HEIGHTS = (0.04, 0.16)  # over the hips: between these the torso passes from the pelvis to the trunk


@dataclass(frozen=True)
class Piece:
    name: str
    rest_m: Array  # [vertex, 3] on the model at rest
    faces: Array  # [face, 3]
    segments: Array  # [influence]
    weights: Array  # [vertex, influence]
    rest_origins_m: Array  # [influence, 3]

    def posed_m(self, rotations: Array, origins_m: Array) -> Array:
        """[vertex, 3], given each segment's rotation [segment, 3, 3] and origin [segment, 3]."""
        carried_m = (self.rest_m - self.rest_origins_m[:, None]) @ rotations[self.segments].mT
        return self._blended(carried_m + origins_m[self.segments, None])

    def normals(self, rotations: Array) -> Array:
        return self._blended(self._rest_normals @ rotations[self.segments].mT)

    @cached_property
    def _rest_normals(self) -> Array:
        return trimesh.Trimesh(self.rest_m, self.faces, process=False).vertex_normals

    def _blended(self, vectors: Array) -> Array:
        return (self.weights.T[..., None] * vectors).sum(0)


def skin_of(body: PosedBody) -> list[Piece]:
    sizes_m = dict(zip(model.SIZES, body.sizes_m, strict=True))
    rest_m = model.CHAINS @ (model.OFFSETS * body.sizes_m[model.MARKER_SIZES, None])

    def piece(name: str, vertices_m: Array, faces: Array, *carriers: str) -> Piece:
        segments = np.array(model.segments(*carriers))
        upper = np.interp(vertices_m[:, 1] / body.height_m, _WAIST_HEIGHTS, (0, 1))
        weights = np.column_stack([1 - upper, upper]) if len(segments) > 1 else np.ones((len(vertices_m), 1))
        return Piece(name, vertices_m, faces, segments, weights, rest_m[model.ORIGINS[segments]])

    pieces, tips = [], {"torso": sk.NECK, "head": sk.HEAD}
    for name, origin, mesh in zip(PARTS, PART_ORIGINS, part_meshes(_shape(body.height_m, sizes_m)), strict=True):
        # The parts' torso and head stand upright, and the model's lean a little.
        lean = swing(AVERAGE_OFFSETS[tips[name]], rest_m[tips[name]] - rest_m[origin]) if name in tips else np.eye(3)
        carriers = ("pelvis", "trunk") if name == "torso" else (name,)
        pieces.append(piece(name, mesh.vertices_m @ lean.T + rest_m[origin], mesh.faces, *carriers))
    for name, spheres in (("left_hand", _HAND), ("right_hand", _HAND), ("head", _NOSE)):
        mesh = _hull(np.array(spheres) * (*model.mirrors((name,))[0], 1) * sizes_m[sk.without_side(name)])
        origin_m = rest_m[model.ORIGINS[model.SEGMENTS.index(name)]]
        pieces.append(piece(name, mesh.vertices_m + origin_m, mesh.faces, name))
    return pieces


def _shape(height_m: float, sizes_m: dict[str, float]) -> Shape:
    lengths = np.array([sizes_m["spine" if kind == "torso" else kind] for kind in KINDS]) / height_m
    shape, flesh = Shape(1.0), np.zeros((len(KINDS), 2, 4))
    # The parts' forearm holds the hand, which is a piece of its own here.
    capsule_end = shape.capsules_m[PARTS.index("left_forearm") + 1, 1]
    flesh[KINDS.index("forearm"), 1, 1] = model.OFFSETS[sk.LEFT_WRIST, 1] - capsule_end[1]
    return Shape(height_m, lengths, flesh)


def _hull(spheres_m: Array) -> Mesh:
    hull = trimesh.convex.convex_hull((spheres_m[:, None, :3] + spheres_m[:, None, 3:] * _SPHERE).reshape(-1, 3))
    return Mesh(hull.vertices, hull.faces)
