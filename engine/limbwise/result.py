"""What a job gives: arrays in Python, and the same fields as JSON."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import orjson

from limbwise.arrays import Array
from limbwise.body.skeleton import RESULT_JOINTS

FORMAT = 2
_SINCE_FORMAT_2 = ("height_m", "angles90_deg", "rotations", "time_drift_s")


@dataclass(frozen=True)
class Notice:
    """A reason not to trust some frames, or all of them where `frames` is empty."""

    code: str
    message: str
    frames: tuple[int, ...] = ()  # positions in `time_s`


@dataclass(frozen=True)
class View:
    name: str
    size: tuple[int, int]
    camera: dict[str, Any]
    xy_px: Array  # [frame, joint, 2]
    visible: Array  # [frame, joint]
    time_offset_s: float | None = 0.0  # a moment at `time_s` is at `time_s` plus this in the view's own video
    time_drift_s: Array | None = None  # [frame]: and plus this, where that video drops frames or has a wrong rate


@dataclass(frozen=True)
class Result:
    """Unknown values are NaN here and null in JSON."""

    time_s: Array  # [frame]
    xyz_m: Array  # [frame, joint, 3]
    radius90_m: Array  # [frame, joint]
    angles_deg: dict[str, Array]  # [frame]
    views: list[View]
    metrics: dict[str, Any]
    warnings: list[Notice]
    run: dict[str, Any]
    joints: tuple[str, ...] = RESULT_JOINTS
    up: tuple[float, ...] = (0.0, 1.0, 0.0)  # against gravity, in the axes of `xyz_m`
    floor_m: float = 0.0  # the floor's height along `up`
    # Format 1 has none of the following.
    rotations: dict[str, Array] = field(default_factory=dict)  # [frame, (x, y, z, w)] from the T-pose, in the world
    angles90_deg: dict[str, Array] = field(default_factory=dict)  # [frame]
    format: int = FORMAT

    @property
    def height_m(self) -> float:
        """As given, measured or assumed."""
        return float(self.run["options"]["height_m"])

    def to_json(self) -> bytes:
        document: dict[str, Any] = {
            "format": self.format,
            "height_m": self.height_m,
            "joints": self.joints,
            "time_s": self.time_s.round(6),
            "xyz_m": self.xyz_m.round(5),
            "up": self.up,
            "floor_m": round(self.floor_m, 5),
            "radius90_m": self.radius90_m.round(4),
            "angles_deg": {name: track.round(2) for name, track in self.angles_deg.items()},
            "angles90_deg": {name: track.round(2) for name, track in self.angles90_deg.items()},
            "rotations": {name: track.round(5) for name, track in self.rotations.items()},
            "views": [vars(view) | {"xy_px": view.xy_px.round(2)} for view in self.views],
            "metrics": self.metrics,
            "warnings": self.warnings,
            "run": self.run,
        }
        if self.format == 1:  # A stored result is written back as it was.
            document = {key: value for key, value in document.items() if key not in _SINCE_FORMAT_2}
            document["views"] = [
                {key: view[key] for key in view if key not in _SINCE_FORMAT_2} for view in document["views"]
            ]
        # orjson takes contiguous arrays itself and hands the others to `default`.
        return orjson.dumps(document, default=np.ndarray.tolist, option=orjson.OPT_SERIALIZE_NUMPY)

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        document = orjson.loads(content)
        views = [
            View(
                view["name"],
                tuple(view["size"]),
                view["camera"],
                np.array(view["xy_px"], float),
                np.array(view["visible"]),
                view["time_offset_s"],
                None if view.get("time_drift_s") is None else np.array(view["time_drift_s"], float),
            )
            for view in document["views"]
        ]
        return cls(
            time_s=np.array(document["time_s"], float),
            xyz_m=np.array(document["xyz_m"], float),
            radius90_m=np.array(document["radius90_m"], float),
            angles_deg=_tracks(document["angles_deg"]),
            views=views,
            metrics=document["metrics"],
            warnings=[Notice(item["code"], item["message"], tuple(item["frames"])) for item in document["warnings"]],
            run=document["run"],
            joints=tuple(document["joints"]),
            up=tuple(document["up"]),
            floor_m=document["floor_m"],
            rotations=_tracks(document.get("rotations", {})),
            angles90_deg=_tracks(document.get("angles90_deg", {})),
            format=document["format"],
        )


def _tracks(lists: dict[str, Any]) -> dict[str, Array]:
    return {name: np.array(track, float) for name, track in lists.items()}
