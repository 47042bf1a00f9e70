"""The scorer that draws every sample as an instance of one triangle mesh, and adds up the costs on the device."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from limbwise import gl
from limbwise.arrays import Array
from limbwise.body.parts import PART_PARENTS, PARTS, TORSO, Shape
from limbwise.geometry.camera import Camera
from limbwise.particles.scoring.scorer import CostMaps
from limbwise.silhouettes.outlines import lens_of

if TYPE_CHECKING:
    from limbwise.particles.scoring.device.passes import Passes

_ALL_PARTS = range(len(PARTS))


class EglScorer:
    def __init__(self) -> None:
        self.device = gl.device_name()
        self._passes = gl.scoring_thread().submit(_passes).result()

    def set_views(self, views: Sequence[tuple[Camera, CostMaps]], shape: Shape) -> None:
        self._maps = [maps for _, maps in views]
        lenses = (lens_of(camera, shape) for camera, _ in views)
        rows = [np.vstack([np.column_stack([lens[:3], lens[3]]), [*lens[4], 0]]) for lens in lenses]
        self._geometry = np.vstack([shape.capsules_m.reshape(-1, 4), *rows], dtype=np.float32)

    def batches(self, parts: Sequence[int]) -> list[list[int]]:
        """Each call waits for the device. Every joint links an odd level of the body's tree to an even one."""
        batches: dict[int, list[int]] = {}
        for part in parts:
            batches.setdefault(_level(part) % 2, []).append(part)
        return list(batches.values())

    def score_parts(
        self, body: Array, parts: Sequence[int], samples: Sequence[Array], alone: bool = False
    ) -> Sequence[Array]:
        standing = _pieces(body, _ALL_PARTS)
        sampled = _pieces(np.concatenate(samples, 1), np.repeat(parts, samples[0].shape[1]))
        energy = self._in_runs(
            sampled, self._passes.most_samples(len(self._maps)), lambda run: self._passes.samples(standing, run, alone)
        )
        return list(energy.reshape(len(parts), -1))

    def score_bodies(self, bodies: Array) -> Array:
        return self._in_runs(
            _pieces(bodies, _ALL_PARTS), self._passes.most_bodies(len(self._maps)), self._passes.bodies
        )

    def _in_runs(self, things: Array, most: int, score: Callable[[Array], Array]) -> Array:
        def work() -> Array:
            self._passes.show(self._maps, self._geometry)  # Another scorer may have used the device since.
            return np.concatenate([score(things[first : first + most]) for first in range(0, len(things), most)])

        return gl.scoring_thread().submit(work).result()


@cache
def _passes() -> "Passes":
    """One set of programs and buffers for all the jobs of a process. OpenGL is imported only once EGL is open."""
    from limbwise.particles.scoring.device.passes import Passes

    return Passes()


def _level(part: int) -> int:
    return 0 if part == TORSO else 1 + _level(PART_PARENTS[part])


def _pieces(states: Array, parts: Array | range) -> Array:
    """[..., n, 8] from states [..., 7, n]: position, part and orientation, as the shaders read them."""
    pieces = np.empty((*states.shape[:-2], states.shape[-1], 8), np.float32)
    columns = np.swapaxes(states, -1, -2)
    pieces[..., :3], pieces[..., 3], pieces[..., 4:] = columns[..., :3], parts, columns[..., 3:]
    return pieces
