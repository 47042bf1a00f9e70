"""Each part as a triangle mesh: the same hull of spheres that the CPU scorer treats analytically."""

import numpy as np
import trimesh

from limbwise.body.parts import CAPSULE_PARTS, PARTS, Shape

_SPHERE = trimesh.creation.icosphere(subdivisions=2).vertices * 1.011  # so that the facets' outline is the sphere's


def part_meshes(shape: Shape) -> list[trimesh.Trimesh]:
    meshes = []
    for part in range(len(PARTS)):
        spheres = shape.capsules_m[part == CAPSULE_PARTS].astype(float)
        hulls = [
            trimesh.convex.convex_hull(np.vstack([end[:3] + end[3] * _SPHERE for end in ends])) for ends in spheres
        ]
        meshes.append(trimesh.util.concatenate(hulls))
    return meshes
