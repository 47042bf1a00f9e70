"""A video of a lifelike person before a backdrop."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.training.lifelike import Person
from limbwise.training.mocap.take import RATE_HZ
from limbwise.training.recorder import recorder


def film(
    path: Path,
    person: Person,
    meshes_m: Iterable[Array],
    camera: Camera,
    backdrop: Array,
    random: np.random.Generator,
) -> None:
    """`meshes_m` has the posed vertices of each frame. The light comes from above and behind the camera."""
    light = unit(random.normal((0, 1, 0), 0.6) - camera.rotation[2])
    path.parent.mkdir(parents=True, exist_ok=True)
    with recorder(path, camera.size, RATE_HZ, crf=20) as record:
        for each in meshes_m:
            pixels, mask = person.picture(each, camera, light)
            pixels = cv2.GaussianBlur(np.where(mask[..., None], pixels, backdrop), (0, 0), 0.7)
            record(pixels)
