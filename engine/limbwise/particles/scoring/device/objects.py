"""OpenGL's programs, buffers and textures, in the few forms that the passes need."""

import ctypes
import re
from collections.abc import Mapping
from importlib.resources import files

import numpy as np
from OpenGL import GL

from limbwise import gl
from limbwise.arrays import Array

GROUP_SIZE = 64
_STAGES = {"vert": GL.GL_VERTEX_SHADER, "frag": GL.GL_FRAGMENT_SHADER, "comp": GL.GL_COMPUTE_SHADER}


class Program:
    def __init__(self, constants: Mapping[str, float], *names: str) -> None:
        self._id = GL.glCreateProgram()
        header = "#version 430 core\n" + "".join(f"#define {name} {value}\n" for name, value in constants.items())
        for name in names:
            shader = GL.glCreateShader(_STAGES[name.split(".")[-1]])
            GL.glShaderSource(shader, header + _source(name))
            GL.glCompileShader(shader)
            if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
                raise _refusal(name, GL.glGetShaderInfoLog(shader))
            GL.glAttachShader(self._id, shader)
        GL.glLinkProgram(self._id)
        if not GL.glGetProgramiv(self._id, GL.GL_LINK_STATUS):
            raise _refusal(" with ".join(names), GL.glGetProgramInfoLog(self._id))

    def use(self) -> None:
        GL.glUseProgram(self._id)

    def run(self, invocations: int, rows: int = 1, layers: int = 1) -> None:
        """Whole groups run, so the shader must skip the invocations past the end."""
        self.use()
        GL.glDispatchCompute(-(-invocations // GROUP_SIZE), rows, layers)


def _source(name: str) -> str:
    """GLSL has no #include of its own."""
    text = (files(__package__) / "shaders" / name).read_text()
    return re.sub(r'#include "(.+)"', lambda match: _source(match[1]), text)


def _refusal(name: str, log: bytes) -> Exception:
    return gl.unavailable(f"The driver of {gl.device_name()} refuses {name} ({log.decode().strip()}). Update it")


class Buffer:
    """Stays at one binding point, and grows as needed."""

    def __init__(self, binding: int, target: int = GL.GL_SHADER_STORAGE_BUFFER) -> None:
        self.id, self._binding, self._target, self._bytes = int(GL.glGenBuffers(1)), binding, target, 0
        self.reserve(1024)

    def reserve(self, size_bytes: int) -> None:
        """Growing loses the contents."""
        if size_bytes > self._bytes:
            GL.glBindBuffer(self._target, self.id)
            GL.glBufferData(self._target, size_bytes, None, GL.GL_DYNAMIC_DRAW)
            GL.glBindBufferBase(self._target, self._binding, self.id)
            self._bytes = size_bytes

    def write(self, values: Array) -> None:
        self.reserve(values.nbytes)
        GL.glBindBuffer(self._target, self.id)
        GL.glBufferSubData(self._target, 0, values.nbytes, values)

    def read_floats(self, count: int) -> Array:
        values = np.empty(count, np.float32)
        GL.glBindBuffer(self._target, self.id)
        GL.glGetBufferSubData(self._target, 0, values.nbytes, ctypes.c_void_p(values.ctypes.data))
        return values


class Layers:
    """A texture array that stays at one texture unit, and is read texel by texel."""

    def __init__(self, unit: int, internal_format: int, pixel_format: int, pixel_type: int) -> None:
        self.id, self._unit, self._shape = 0, GL.GL_TEXTURE0 + unit, (0, 0, 0)
        self._internal_format, self._pixels = internal_format, (pixel_format, pixel_type)

    def reserve(self, layers: int, rows: int, columns: int) -> None:
        """Growing loses the contents, and gives a new `id`."""
        GL.glActiveTexture(self._unit)
        if layers > self._shape[0] or (rows, columns) != self._shape[1:]:
            GL.glDeleteTextures([self.id])
            self.id, self._shape = int(GL.glGenTextures(1)), (layers, rows, columns)
            GL.glBindTexture(GL.GL_TEXTURE_2D_ARRAY, self.id)
            GL.glTexStorage3D(GL.GL_TEXTURE_2D_ARRAY, 1, self._internal_format, columns, rows, layers)
            for key in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):  # Integers are incomplete with any other.
                GL.glTexParameteri(GL.GL_TEXTURE_2D_ARRAY, key, GL.GL_NEAREST)

    def write(self, values: Array) -> None:
        """[layer, row, column]."""
        self.reserve(*values.shape)
        GL.glTexSubImage3D(GL.GL_TEXTURE_2D_ARRAY, 0, 0, 0, 0, *values.shape[::-1], *self._pixels, values)
