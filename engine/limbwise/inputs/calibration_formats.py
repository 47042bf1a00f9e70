"""The cameras in a calibration file of Pose2Sim, Anipose, Caliscope or OpenCap, as tables of one form."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationInfo, field_validator, model_validator

from limbwise.errors import LimbwiseError
from limbwise.geometry.camera import Camera
from limbwise.inputs.documents import Document, load_json, read_bounded, validate

_Row = tuple[float, float, float]
_OPENCAP_KEYS = {"imageSize": "size", "intrinsicMat": "matrix", "distortion": "distortions"}
_CAMERA_KEYS = {"size", "matrix", "rotation", "translation", *_OPENCAP_KEYS}
_PICKLE_MARK = b"\x80"


class CameraTable(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    size: tuple[PositiveFloat, PositiveFloat]
    matrix: tuple[_Row, _Row, _Row]
    distortions: list[float] = Field(max_length=12)
    rotation: _Row
    translation: _Row
    fisheye: bool = False

    @field_validator("size", "distortions", "rotation", "translation", mode="before")
    @classmethod
    def _flatten(cls, value: Any, field: ValidationInfo) -> Any:
        """OpenCV gives vectors as rows or columns, and a rotation may be its matrix."""
        if not (isinstance(value, list) and value and all(isinstance(row, list) for row in value)):
            return value
        flat = [number for row in value for number in row]
        return _rotation_vector(flat) if field.field_name == "rotation" and len(flat) == 9 else flat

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

    @model_validator(mode="after")
    def _put_width_first(self) -> Self:
        """Some tools store NumPy's shape, with the height first. The principal point lies near the true middle."""
        centre_px = np.array(self.matrix)[:2, 2]
        off_px, exchanged_off_px = (
            np.hypot(*(centre_px - np.divide(size, 2))) for size in (self.size, self.size[::-1])
        )
        if off_px > max(3 * exchanged_off_px, 0.05 * max(self.size)):
            self.size = self.size[::-1]
        return self


@dataclass(frozen=True)
class StatedCamera:
    """Unchecked until it is used: a file may list cameras that were never calibrated."""

    name: str
    field: str  # where it stands, for messages
    content: Mapping[str, Any]

    def table(self) -> CameraTable:
        content = {_OPENCAP_KEYS.get(key, key): value for key, value in self.content.items()}
        from_opencap = isinstance(self.content.get("imageSize"), list)  # It has the height first, and millimetres.
        if from_opencap:
            content["size"] = content["size"][::-1]
        table = validate(content, CameraTable, self.field, "invalid_calibration")
        if from_opencap:
            table.translation = tuple(np.divide(table.translation, 1000))
        return table


def stated_cameras(document: Document, field: str, max_bytes: int) -> list[StatedCamera]:
    """In the file's order. `field` is the file's name in messages."""
    content = document if isinstance(document, Mapping) else _load(document, field, max_bytes)
    if _CAMERA_KEYS & content.keys():
        return [StatedCamera(str(content.get("name", field)), field, content)]
    if isinstance(content.get("cameras"), Mapping):  # Caliscope
        content, field = content["cameras"], f"{field}.cameras"
    # Anipose numbers its tables from 0 and names them otherwise, so a table's key counts only where it has no name.
    cameras = [
        StatedCamera(str(table.get("name", "")) or key, f"{field}.{key[:80]}", table)
        for key, table in content.items()
        if isinstance(table, Mapping) and _CAMERA_KEYS & table.keys() and key.lower() != "metadata"
    ]
    if not cameras:
        raise _invalid(f"{field} has no camera: none of its tables has a size, a matrix, a rotation or a translation.")
    return cameras


def _load(document: bytes | str | PathLike[str], field: str, max_bytes: int) -> Mapping[str, Any]:
    content = read_bounded(document, field, "invalid_calibration", max_bytes)
    if content.startswith(_PICKLE_MARK):
        raise _invalid(f"{field} is a pickle, which could run code. Send its fields as JSON, with arrays as lists.")
    text = content.decode(json.detect_encoding(content), "replace")
    if not text.strip():
        raise _invalid(f"{field} is empty.")
    if text.lstrip().startswith("{"):
        return load_json(content, field, "invalid_calibration", max_bytes)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise _invalid(f"{field} is not valid TOML: {error}. Nor is it JSON, which starts with {{.") from None


def _rotation_vector(numbers: list[Any]) -> list[float]:
    matrix = np.array([float(str(number)) for number in numbers]).reshape(3, 3)
    if (
        not np.abs(matrix).max() < 2
        or not np.allclose(matrix @ matrix.T, np.eye(3), atol=0.01)
        or np.linalg.det(matrix) < 0
    ):
        raise ValueError("its matrix is no rotation: it stretches or mirrors")
    return cv2.Rodrigues(matrix)[0].ravel().tolist()


def _invalid(detail: str) -> LimbwiseError:
    return LimbwiseError("invalid_calibration", detail)


def as_toml(cameras: Sequence[Camera], names: Sequence[str] | None = None) -> bytes:
    """A calibration file, whose cameras are `cam1` and so on unless they are named."""
    names = names or [f"cam{number + 1}" for number in range(len(cameras))]
    tables = (
        f"[{name}]\n"
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in ({"name": name} | each.fields()).items())
        for name, each in zip(names, cameras, strict=True)
    )
    return "".join(tables).encode()
