"""pyrender on EGL, with one context in a process. Made at first use, since a context does not survive a fork."""

import os
from functools import cache
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.errors import LimbwiseError

GL_FROM_OPENCV = np.diag([1.0, -1, -1, 1])


@cache
def context() -> tuple[Any, Any]:
    """The pyrender module and its renderer."""
    os.environ["PYOPENGL_PLATFORM"] = "egl"
    try:
        import pyrender

        return pyrender, pyrender.OffscreenRenderer(16, 16)
    except Exception as error:  # A missing library or device surfaces as anything from ImportError to AssertionError.
        detail = (
            f"EGL does not work on this machine ({error}). Install its libraries (Debian: libegl1 libegl-mesa0 "
            "libgl1 libgl1-mesa-dri), or use the renderer cpu."
        )
        raise LimbwiseError("renderer_unavailable", detail) from None


def device_name() -> str:
    context()
    from OpenGL import GL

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
