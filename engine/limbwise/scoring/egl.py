"""The scorer that renders meshes with pyrender.

All samples of a part are instances of one mesh, drawn at once into the tiles of an atlas. Cover and
visibility come from the depth buffer; the probes are the CPU scorer's.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.body.mesh import part_meshes
from limbwise.body.parts import PARTS, Shape
from limbwise.scoring import gl
from limbwise.scoring.outlines import NO_PART, capsules_of, lens_of, project
from limbwise.scoring.probes import COST, lay_probes
from limbwise.scoring.scorer import ENERGY_PER_COUNT, PERSON_PX, CostMaps
from limbwise.scoring.tiles import NO_TILE, Tiles

_ATLAS_PX = 2048
_ATLAS_STEP_PX = 128  # Few distinct sizes, since a new size means new buffers.


class EglScorer:
    def __init__(self) -> None:
        self.device = gl.device_name()

    def look(self, views: Sequence[tuple[Camera, CostMaps]], shape: Shape) -> None:
        self.views = [_View(camera, maps, shape) for camera, maps in views]

    def score_part(self, body: Array, part: int, samples: Array, alone: bool = False) -> Array:
        return np.sum([view.score_part(body, part, samples, alone) for view in self.views], 0)

    def score_bodies(self, bodies: Array) -> Array:
        return np.sum([view.score_bodies(bodies) for view in self.views], 0)


class _View:
    def __init__(self, camera: Camera, maps: CostMaps, shape: Shape) -> None:
        self._camera, self._maps, self._meshes = camera, maps, part_meshes(shape)
        self._capsules_m, self._lens, self._px_per_m = (
            shape.capsules_m,
            lens_of(camera, shape),
            PERSON_PX / shape.height_m,
        )

    def score_part(self, body: Array, part: int, samples: Array, alone: bool = False) -> Array:
        others = {} if alone else {other: body[:, [other]] for other in range(len(PARTS)) if other != part}
        rest = NO_TILE if alone else next(self.draw(others))
        standing = np.concatenate(
            [np.empty((4, 0, 1)), *(self._seen(other, others[other], rest) for other in others)], 1
        )
        free = ~rest.covered()
        energies: list[Array] = []
        for tiles in self.draw({part: samples}):
            done = sum(map(len, energies))
            own = self._probes(part, samples[:, done : done + len(tiles.corners)])
            energy = tiles.sum_of(self._maps.silhouette * free) + (own[COST] * ~rest.hides(own, part)).sum(0)
            energies.append(energy - (standing[COST] * tiles.hides(standing, NO_PART)).sum(0))
        return (np.concatenate(energies) * ENERGY_PER_COUNT).astype(np.float32)

    def score_bodies(self, bodies: Array) -> Array:
        energies: list[Array] = []
        for tiles in self.draw({part: bodies[:, :, part].T for part in range(len(PARTS))}):
            batch = bodies[sum(map(len, energies)) :][: len(tiles.corners)]
            probes = sum(self._seen(part, batch[:, :, part].T, tiles)[COST].sum(0) for part in range(len(PARTS)))
            energies.append(tiles.sum_of(self._maps.silhouette) + probes)
        return (np.concatenate(energies) * ENERGY_PER_COUNT).astype(np.float32)

    def draw(self, states: dict[int, Array]) -> Iterator[Tiles]:
        """A tile for each column of the parts' states [7, n], in as few atlases as they fit."""
        outlines = np.concatenate([self._outlines(part, columns) for part, columns in states.items()])
        centres, radii = (
            outlines.reshape(-1, 4, outlines.shape[2])[:, :2],
            outlines.reshape(-1, 4, outlines.shape[2])[:, 3:],
        )
        # Nothing clips an instance to its tile, so each tile holds all of its instance, with a rim to spare.
        corners = np.floor((centres - 1.1 * radii).min(0).T).astype(int) - 1
        extents = np.ceil((centres + 1.1 * radii).max(0).T).astype(int) + 2 - corners
        width, height = np.minimum(extents.max(0), _ATLAS_PX)
        per_atlas = (_ATLAS_PX // width) * (_ATLAS_PX // height)
        for first in range(0, len(corners), per_atlas):
            batch = slice(first, first + per_atlas)
            yield self._atlas(
                {part: columns[:, batch] for part, columns in states.items()}, corners[batch], width, height
            )

    def _atlas(self, states: dict[int, Array], corners: Array, width: int, height: int) -> Tiles:
        pyrender, _ = gl.context()
        count = len(corners)
        columns = min(
            _ATLAS_PX // width, max(int(np.ceil(np.sqrt(count * height / width))), -(-count // (_ATLAS_PX // height)))
        )
        rows = -(-count // columns)
        size = tuple(int(-(-extent // _ATLAS_STEP_PX) * _ATLAS_STEP_PX) for extent in (columns * width, rows * height))
        atlas = Camera((size[0], size[1]), self._camera.focal_px)
        # A shear along the depth slides an instance's image by whole pixels and keeps its perspective.
        places = np.column_stack([np.arange(count) % columns * width, np.arange(count) // columns * height])
        shears = np.tile(np.eye(4), (count, 1, 1))
        shears[:, :2, 2] = (places - corners + self._camera.centre_px - atlas.centre_px) / atlas.focal_px
        distance_m = atlas.focal_px / self._px_per_m
        scene, labels = gl.scene_for(atlas, distance_m / 20, distance_m + 10), {}
        for part, part_states in states.items():
            poses = np.tile(np.eye(4), (count, 1, 1))
            poses[:, :3, :3] = self._camera.rotation @ Rotation.from_quat(part_states[3:].T.astype(float)).as_matrix()
            poses[:, :3, 3] = self._camera.from_world(part_states[:3].T)
            mesh = self._meshes[part]
            primitive = pyrender.Primitive(mesh.vertices_m, indices=mesh.faces, poses=shears @ poses)
            labels[scene.add(pyrender.Mesh([primitive]))] = part + 1
        colours, depths_m = gl.draw(scene, atlas.size, pyrender.RenderFlags.SEG, labels)

        def cut(image: Array) -> Array:
            grid = image[: rows * height, : columns * width].reshape(rows, height, columns, width)
            return grid.swapaxes(1, 2).reshape(-1, height, width)[:count]

        return Tiles(corners, cut(colours[..., 0]), cut(depths_m) * self._px_per_m)

    def _outlines(self, part: int, states: Array) -> Array:
        capsules = range(*capsules_of(part))
        outlines = np.empty((len(capsules), 8, states.shape[1]), np.float32)
        for capsule, target in zip(capsules, outlines, strict=True):
            project(np.ascontiguousarray(states), self._capsules_m[capsule], self._lens, target)
        return outlines

    def _probes(self, part: int, states: Array) -> Array:
        return lay_probes(self._outlines(part, states), capsules_of(part)[0], self._maps)

    def _seen(self, part: int, states: Array, tiles: Tiles) -> Array:
        probes = self._probes(part, states)
        probes[COST] *= ~tiles.hides(probes, part)
        return probes
