"""The EGL device that `EGL_DEVICE_ID` picks, and its contexts: pyrender's for pictures, and the scorer's.

Each is made at first use, since a context does not survive a fork.
"""

import ctypes
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.geometry.camera import Camera

GL_FROM_OPENCV = np.diag([1.0, -1, -1, 1])


def unavailable(cause: str) -> LimbwiseError:
    return LimbwiseError("renderer_unavailable", f"{cause}, or use the renderer cpu.")


@contextmanager
def _opening() -> Iterator[Any]:
    """Yields the chosen device, and explains what goes wrong in opening it."""
    os.environ["PYOPENGL_PLATFORM"] = "egl"
    try:
        from pyrender.platforms.egl import query_devices

        _register_byref()
        devices, chosen = query_devices(), os.environ.get("EGL_DEVICE_ID", "0")
        if not devices:
            raise RuntimeError("it lists no device")
        if not chosen.isdecimal() or int(chosen) >= len(devices):
            raise unavailable(
                f"There is no EGL device {chosen!r}: this machine has {len(devices)}, counted from 0. "
                "Correct LIMBWISE_EGL_DEVICE or EGL_DEVICE_ID"
            )
        yield devices[int(chosen)]
    except LimbwiseError:
        raise
    except Exception as error:  # A missing library or driver surfaces as anything from ImportError to AssertionError.
        raise unavailable(
            f"EGL does not work on this machine ({error}). Install its libraries (Debian: libegl1 libegl-mesa0 "
            "libgl1 libgl1-mesa-dri libxrender1)"
        ) from None


def _register_byref() -> None:
    """pyrender pins PyOpenGL 3.1.0, which knows what `ctypes.byref` gives only by the name it had until Python 3.11."""
    from OpenGL.arrays.ctypesparameters import CtypesParameterHandler

    CtypesParameterHandler().register([type(ctypes.byref(ctypes.c_int()))])


@cache
def context() -> tuple[Any, Any]:
    """The pyrender module and its renderer."""
    with _opening():
        import pyrender

        return pyrender, pyrender.OffscreenRenderer(16, 16)


@cache
def scoring_thread() -> ThreadPoolExecutor:
    """A context is current in one thread only, so the scorer's has its own, and any caller may use it."""
    return ThreadPoolExecutor(1, "egl")


@cache
def device_name() -> str:
    """Opens the scorer's context, and gives the name that the driver reports in it."""
    return scoring_thread().submit(_open_for_scoring).result()


def _open_for_scoring() -> str:
    """pyrender asks for OpenGL 4.1, and a driver need give no more than is asked. Compute shaders came with 4.3."""
    with _opening() as device:
        from OpenGL import EGL, GL

        def enter(*attributes: int) -> None:
            made = EGL.eglCreateContext(display, configs[0], EGL.EGL_NO_CONTEXT, listed(*attributes))
            EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, made)

        def listed(*attributes: int) -> Array:
            return np.array([*attributes, EGL.EGL_NONE], np.int32)

        display, configs = device.get_display(), (EGL.EGLConfig * 1)()
        EGL.eglInitialize(display, None, None)
        wanted = listed(EGL.EGL_SURFACE_TYPE, EGL.EGL_PBUFFER_BIT, EGL.EGL_RENDERABLE_TYPE, EGL.EGL_OPENGL_BIT)
        EGL.eglChooseConfig(display, wanted, configs, 1, EGL.EGLint())
        EGL.eglBindAPI(EGL.EGL_OPENGL_API)
        try:
            enter(EGL.EGL_CONTEXT_MAJOR_VERSION, 4, EGL.EGL_CONTEXT_MINOR_VERSION, 3)
        except GL.GLError:
            enter()  # any version, to learn which there is
            name, version = (GL.glGetString(key).decode() for key in (GL.GL_RENDERER, GL.GL_VERSION))
            raise unavailable(
                f"The egl renderer needs OpenGL 4.3, and {name} has {version}. Update its driver, pick another device"
            ) from None
        return str(GL.glGetString(GL.GL_RENDERER).decode())


def scene_for(camera: Camera, near_m: float, far_m: float, **settings: Any) -> Any:
    """An empty scene whose world is the camera's own frame."""
    pyrender, _ = context()
    scene = pyrender.Scene(**settings)
    centre_x, centre_y = camera.centre_px + 0.5  # GL puts pixel centres at halves
    lens = pyrender.IntrinsicsCamera(camera.focal_px, camera.focal_px, centre_x, centre_y, near_m, far_m)
    scene.add(lens, pose=GL_FROM_OPENCV)
    return scene


def draw(scene: Any, size: tuple[int, int], flags: int, labels: Any = None) -> tuple[Array, Array]:
    """Colours [row, column, channel] and depths in metres, 0 where nothing is."""
    _, renderer = context()
    renderer.viewport_width, renderer.viewport_height = size
    return renderer.render(scene, flags, labels)
