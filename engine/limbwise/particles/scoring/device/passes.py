"""The passes that turn a batch of posed parts into energies. Only the poses go in, and only the energies come out.

A piece is one part in one state, and an instance is one piece in one view. A batch begins with whole bodies: those
to be scored, or else the one that stands still for the samples which follow it.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
from OpenGL import GL

from limbwise.arrays import Array
from limbwise.body.parts import PARTS
from limbwise.particles.scoring.device.hulls import INSTANCE_BYTES, SWELL, Hulls
from limbwise.particles.scoring.device.objects import GROUP_SIZE, Buffer, Layers, Program
from limbwise.particles.scoring.probes import PROBES
from limbwise.particles.scoring.scorer import EDGE_DIRECTIONS, ENERGY_PER_COUNT, STATIONS, CostMaps
from limbwise.silhouettes.framing import WINDOW_PX
from limbwise.silhouettes.outlines import CAPSULES, NEAREST_M

_MOST_INSTANCES = 2**16  # 5 MB, of the 16 that OpenGL 4.3 promises. Mesa also keeps some 2 kB for each while it draws.
_MOST_COVER_LAYERS = 64
_BODIES_PER_LAYER = 24  # A word of cover has a bit for each, under the pixel's cost.
_CONSTANTS = {
    "GROUP_SIZE": GROUP_SIZE, "PARTS": len(PARTS), "CAPSULES": CAPSULES, "STATIONS": STATIONS, "PROBES": PROBES,
    "WINDOW_PX": WINDOW_PX, "EDGE_DIRECTIONS": EDGE_DIRECTIONS, "ENERGY_PER_COUNT": ENERGY_PER_COUNT,
    "NEAREST_M": float(NEAREST_M), "SWELL": SWELL, "BODIES_PER_LAYER": _BODIES_PER_LAYER,
}  # fmt: skip
_STORAGE, _IMAGE = GL.GL_SHADER_STORAGE_BARRIER_BIT, GL.GL_SHADER_IMAGE_ACCESS_BARRIER_BIT


class Passes:
    def __init__(self) -> None:
        program = partial(Program, _CONSTANTS)
        self._wipe, self._project, self._stand, self._probe, self._total = (
            program(f"{name}.comp") for name in ("wipe", "project", "stand", "probe", "total")
        )
        self._mark, self._add = program("hull.vert", "mark.frag"), program("hull.vert", "add.frag")
        # The binding points are those of the shaders.
        self._batch = Buffer(0, GL.GL_UNIFORM_BUFFER)
        self._covered, self._geometry, self._pieces, self._instances, self._standing, self._probed, self._energies = (
            Buffer(binding) for binding in range(7)
        )
        self._evidence = Layers(0, GL.GL_R8I, GL.GL_RED_INTEGER, GL.GL_BYTE)
        self._colours = Layers(1, GL.GL_R32F, GL.GL_RED, GL.GL_FLOAT)
        self._cover = Layers(2, GL.GL_R32I, GL.GL_RED_INTEGER, GL.GL_INT)
        self._hulls = Hulls(self._instances)
        self._shown: Sequence[CostMaps] = ()
        self._shown_geometry: Array | None = None

    def most_samples(self, views: int) -> int:
        return _MOST_INSTANCES // views - len(PARTS)

    def most_bodies(self, views: int) -> int:
        return _BODIES_PER_LAYER * max(1, _MOST_COVER_LAYERS // views)

    def show(self, maps: Sequence[CostMaps], geometry: Array) -> None:
        """Upload what the device does not hold already. A frame is set several times, with the same maps."""
        if geometry is not self._shown_geometry:
            self._geometry.write(geometry)
            self._shown_geometry = geometry
        if list(map(id, chain(*maps))) != list(map(id, chain(*self._shown))):
            planes = [plane for each in maps for plane in (each.silhouette, each.clusters, *each.edges)]
            self._evidence.write(np.array(planes, np.int8))
            self._colours.write(np.array([each.colours.reshape(CAPSULES * STATIONS, -1) for each in maps], np.float32))
            self._standing.reserve(4 * len(maps) * len(PARTS) * CAPSULES * PROBES)
            self._shown = maps

    def bodies(self, pieces: Array) -> Array:
        """[body] of [body, part, 8]."""
        instances = self._begin(pieces.reshape(-1, 8), len(pieces), 0, False)
        self._probe.run(instances)
        return self._end(len(pieces))

    def samples(self, standing: Array, pieces: Array, alone: bool) -> Array:
        """[sample] of [sample, 8], each in the place of its part in the standing body [part, 8]."""
        views = len(self._shown)
        self._begin(np.concatenate([standing, pieces]), 1, len(pieces), alone)
        self._stand.run(len(PARTS) * CAPSULES, views)
        GL.glMemoryBarrier(_STORAGE | GL.GL_TEXTURE_FETCH_BARRIER_BIT)
        self._add.use()
        self._hulls.draw(len(standing) * views, len(pieces) * views)
        self._probe.run(len(pieces) * views)
        return self._end(len(pieces))

    def _begin(self, pieces: Array, bodies: int, samples: int, alone: bool) -> int:
        """Project all pieces, and draw the whole bodies into the cover. Returns the number of instances."""
        views = len(self._shown)
        instances, layers = len(pieces) * views, -(-bodies // _BODIES_PER_LAYER) * views
        self._batch.write(np.array([views, bodies, samples, alone], np.int32))
        self._pieces.write(pieces)
        self._instances.reserve(INSTANCE_BYTES * instances)
        for buffer in (self._covered, self._probed, self._energies):
            buffer.reserve(4 * instances)
        self._cover.reserve(layers, WINDOW_PX, WINDOW_PX)
        GL.glBindImageTexture(0, self._cover.id, 0, True, 0, GL.GL_READ_WRITE, GL.GL_R32I)
        self._wipe.run(WINDOW_PX, WINDOW_PX, layers)
        self._project.run(instances)
        GL.glMemoryBarrier(_STORAGE | _IMAGE | GL.GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT)
        self._mark.use()
        self._hulls.draw(0, bodies * len(PARTS) * views)
        return instances

    def _end(self, scores: int) -> Array:
        GL.glMemoryBarrier(_STORAGE)
        self._total.run(scores)
        # For the read, and so that the next batch's stores and uploads wait for this one's accesses.
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        return self._energies.read_floats(scores)
