"""The cameras of a calibration, paired with the media and fitted to their pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.geometry.camera import Camera
from limbwise.inputs.calibration_formats import stated_cameras
from limbwise.inputs.documents import Document
from limbwise.inputs.pairing import pair_cameras

Calibration = Document | Sequence[Document]
"""One file for all cameras, or several."""

_FARTHEST_M = 2000  # A file with cameras beyond this is in millimetres. `cameras.units` tells the other units apart.
_SAME_SIZE, _SAME_SHAPE = 0.01, 0.02


def read_calibration(
    calibration: Calibration, names: Sequence[str], sizes: Sequence[tuple[int, int]], max_bytes: int
) -> list[tuple[Camera, ...]]:
    """For each of the media, its camera in both of the ways that the picture may have been turned since."""
    documents = [calibration] if isinstance(calibration, Mapping | bytes | str | PathLike) else calibration
    stated = [
        camera
        for number, document in enumerate(documents, 1)
        for camera in stated_cameras(document, f"calibration {number}" if documents[1:] else "calibration", max_bytes)
    ]
    places = pair_cameras(names, [camera.name for camera in stated], "calibration", "invalid_calibration")
    tables = [stated[place].table() for place in places]
    metres = 1e-3 if any(np.linalg.norm(table.translation) > _FARTHEST_M for table in tables) else 1
    cameras = []
    for name, size, place, table in zip(names, sizes, places, tables, strict=True):
        camera = Camera.from_fields(dict(table))
        camera = replace(camera, translation_m=metres * camera.translation_m)
        cameras.append(_fitted(camera, size, name, stated[place].field))
    return cameras


def _fitted(camera: Camera, size: tuple[int, int], name: str, field: str) -> tuple[Camera, ...]:
    scale = max(size) / max(camera.size)
    scale = 1 if abs(scale - 1) < _SAME_SIZE else scale  # Codecs pad a picture, as from 1080 to 1088.
    scaled = np.multiply(camera.size, scale)
    sensor = next((each for each in (size, size[::-1]) if np.allclose(scaled, each, rtol=_SAME_SHAPE)), None)
    if sensor is None:
        raise _invalid(
            f"{name} is {size[0]} x {size[1]} pixels, but {field} is for {camera.size[0]} x "
            f"{camera.size[1]}, which has another shape. Send the video that was calibrated, uncropped."
        )
    turns = [camera.resized(sensor, scale)]
    for _ in range(3):
        turns.append(turns[-1].quarter_turned())
    fitting = [each for each in turns if each.size == size]
    # Turned which way? Until another view tells, the way that puts the camera above the world's origin.
    return tuple(fitting if sensor == size else sorted(fitting, key=lambda each: -each.translation_m[1]))


def _invalid(detail: str) -> LimbwiseError:
    return LimbwiseError("invalid_calibration", detail)
