"""The one mesh that draws every part: a ring of vertices, which hull.vert wraps round the part as a view sees it."""

import ctypes

import numpy as np
from OpenGL import GL

from limbwise.particles.scoring.device.objects import Buffer
from limbwise.silhouettes.framing import WINDOW_PX

CORNERS = 16
SWELL = float(np.cos(np.pi / CORNERS) ** -0.85)
"""On the radii, so that the polygon has the area of the round shape."""
INSTANCE_BYTES = 80  # `Instance` in batch.glsl: four vec4 and an ivec4


class Hulls:
    def __init__(self, instances: Buffer) -> None:
        # Fragments write only through atomics, so the framebuffer has a size and no pixels.
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        for side in (GL.GL_FRAMEBUFFER_DEFAULT_WIDTH, GL.GL_FRAMEBUFFER_DEFAULT_HEIGHT):
            GL.glFramebufferParameteri(GL.GL_FRAMEBUFFER, side, WINDOW_PX)
        GL.glViewport(0, 0, WINDOW_PX, WINDOW_PX)
        GL.glBindVertexArray(GL.glGenVertexArrays(1))

        # A strip that zigzags across the part, from one tip to the other.
        steps = np.arange(CORNERS)
        angles = (steps // 2 + 0.5) * (-1) ** steps * 2 * np.pi / CORNERS
        ring = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
        GL.glBufferData(GL.GL_ARRAY_BUFFER, ring.nbytes, ring, GL.GL_STATIC_DRAW)
        GL.glVertexAttribPointer(0, 2, GL.GL_FLOAT, False, 0, None)
        GL.glEnableVertexAttribArray(0)

        # As attributes, since OpenGL 4.3 need not let a vertex shader read storage buffers.
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, instances.id)
        for end in range(4):
            GL.glVertexAttribPointer(1 + end, 4, GL.GL_FLOAT, False, INSTANCE_BYTES, ctypes.c_void_p(16 * end))
        GL.glVertexAttribIPointer(5, 4, GL.GL_INT, INSTANCE_BYTES, ctypes.c_void_p(64))
        for location in range(1, 6):
            GL.glVertexAttribDivisor(location, 1)
            GL.glEnableVertexAttribArray(location)

    def draw(self, first: int, count: int) -> None:
        GL.glDrawArraysInstancedBaseInstance(GL.GL_TRIANGLE_STRIP, 0, CORNERS, count, first)
