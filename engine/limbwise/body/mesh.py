"""Each part as a triangle mesh: the same capsules that the CPU scorer treats analytically."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import trimesh

from limbwise.arrays import Array
from limbwise.body.parts import CAPSULE_PARTS, PARTS, Shape

_SPHERE = trimesh.creation.icosphere(subdivisions=2).vertices * 1.011  # so that the facets' outline is the sphere's


class Mesh(NamedTuple):
    vertices_m: Array  # [vertex, 3] in the part's frame
    faces: Array  # [face, 3]


def part_meshes(shape: Shape) -> list[Mesh]:
    return [_mesh(tuple(shape.capsules_m[part == CAPSULE_PARTS].ravel())) for part in range(len(PARTS))]


@lru_cache(4 * len(PARTS))  # Fitting a person's flesh changes one part at a time.
def _mesh(capsules_m: tuple[float, ...]) -> Mesh:
    spheres = np.reshape(capsules_m, (-1, 2, 1, 4))
    hulls = [trimesh.convex.convex_hull((ends[..., :3] + ends[..., 3:] * _SPHERE).reshape(-1, 3)) for ends in spheres]
    return Mesh(*trimesh.util.append_faces([hull.vertices for hull in hulls], [hull.faces for hull in hulls]))
