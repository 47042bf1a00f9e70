"""The square around the person in which silhouettes are compared."""

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera

WINDOW_PX = 256
PERSON_PX = 160
"""The person's standing height in that window, whatever the size of the frame."""


def window_around(camera: Camera, joints_m: Array, height_m: float) -> Camera:
    """Centred on some joints, and scaled so that the person is `PERSON_PX` tall."""
    return camera.aimed_at((joints_m.min(0) + joints_m.max(0)) / 2, (WINDOW_PX, WINDOW_PX), PERSON_PX / height_m)
