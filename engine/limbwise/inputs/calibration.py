"""A Pose2Sim or Anipose calibration file, paired with the media."""

import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

from limbwise.geometry.camera import Camera
from limbwise.errors import LimbwiseError
from limbwise.inputs.documents import parse, read_bounded

_Row = tuple[float, float, float]
_FARTHEST_M = 100  # A file with cameras beyond this is in millimetres. With several, the person's size has the say.
_SAME_SIZE, _SAME_SHAPE = 0.01, 0.02


class _Table(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    name: str = ""
    size: tuple[PositiveFloat, PositiveFloat]
    matrix: tuple[_Row, _Row, _Row]
    distortions: list[float] = Field(max_length=12)
    rotation: _Row
    translation: _Row
    fisheye: bool = False

    @model_validator(mode="after")
    def _check_lens(self) -> Self:
        (focal_x, _, _), (_, focal_y, _), last = self.matrix
        if not (0.05 < min(focal_x, focal_y) / max(self.size) < 100 and 0.3 < focal_y / focal_x < 3) or any(last[:2]):
            raise ValueError("matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels")
        if self.fisheye and any(self.distortions[4:]):
            raise ValueError("a fisheye has four distortions")
        count = 4 if self.fisheye else next(count for count in (4, 5, 8, 12) if count >= len(self.distortions))
        self.distortions = (self.distortions + [0.0] * count)[:count]
        return self


def read_calibration(
    document: bytes | str | PathLike[str], names: Sequence[str], sizes: Sequence[tuple[int, int]], max_bytes: int
) -> list[tuple[Camera, ...]]:
    """For each of the media, its camera in both of the ways that the picture may have been turned since."""
    try:
        content = tomllib.loads(
            read_bounded(document, "calibration", "invalid_calibration", max_bytes).decode("utf-8-sig")
        )
    except (ValueError, RecursionError) as error:
        raise _invalid(f"calibration is not valid TOML in UTF-8: {error}.") from None
    tables = {
        key[:80]: parse(table, _Table, f"calibration.{key[:80]}", "invalid_calibration", max_bytes)
        for key, table in content.items()
        if isinstance(table, dict) and key.lower() != "metadata"
    }
    metres = 1e-3 if any(np.linalg.norm(table.translation) > _FARTHEST_M for table in tables.values()) else 1
    cameras = []
    for name, size, key in zip(names, sizes, _pair(names, tables), strict=True):
        camera = Camera.from_fields(dict(tables[key]))
        cameras.append(_fitted(replace(camera, translation_m=metres * camera.translation_m), size, name, key))
    return cameras


def _pair(names: Sequence[str], tables: dict[str, _Table]) -> list[str]:
    """The key of each one's table: by name, and else in order."""
    # Anipose numbers its tables from 0 and names them otherwise, so a table's key counts only where it has no name.
    titles = {key: table.name[:80] or key for key, table in tables.items()}

    def named(spelling: Callable[[str], object]) -> list[str | None]:
        keys = {spelling(title): key for key, title in titles.items()}
        found = [keys.get(spelling(name)) for name in names]
        return [key if found.count(key) == 1 else None for key in found]

    # Some loose spellings may match by chance, as `cam1` and `cam2` do against `cam_0` and `cam_1`.
    keys = named(str.lower) if None in named(_plain) else named(_plain)
    if None in keys and len(tables) != len(names):
        raise _invalid(
            f"calibration has {len(tables)} cameras ({', '.join(list(titles.values())[:16])}) for {len(names)} media, "
            f"and {names[keys.index(None)]} has the name of none. Name each file after its camera."
        )
    rest = (key for key in tables if key not in keys)
    return [key or next(rest) for key in keys]


def _plain(name: str) -> tuple[Any, ...]:
    """`cam_01`, `Cam 1` and `cam1` are alike."""
    return tuple(int(word) if word.isdecimal() else word for word in re.findall(r"\d+|[^\W\d_]+", name[:200].lower()))


def _fitted(camera: Camera, size: tuple[int, int], name: str, key: str) -> tuple[Camera, ...]:
    scale = max(size) / max(camera.size)
    scale = 1 if abs(scale - 1) < _SAME_SIZE else scale  # Codecs pad a picture, as from 1080 to 1088.
    scaled = np.multiply(camera.size, scale)
    sensor = next((each for each in (size, size[::-1]) if np.allclose(scaled, each, rtol=_SAME_SHAPE)), None)
    if sensor is None:
        raise _invalid(
            f"{name} is {size[0]} x {size[1]} pixels, but calibration.{key} is for {camera.size[0]} x "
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
