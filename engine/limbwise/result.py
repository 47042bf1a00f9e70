"""What a job gives: arrays in Python, and the same fields as JSON."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import orjson

from limbwise.arrays import Array
from limbwise.body.skeleton import RESULT_JOINTS
from limbwise.errors import LimbwiseError

FORMAT = 2
_SINCE_FORMAT_2 = (
    "height_m", "angles90_deg", "rotations", "contact", "measures", "person", "people", "others",
    "time_drift_s", "camera_path",
)  # fmt: skip


@dataclass(frozen=True)
class Notice:
    """A reason not to trust some frames, or all of them where `frames` is empty."""

    code: str
    message: str
    frames: tuple[int, ...] = ()  # positions in `time_s`


@dataclass(frozen=True)
class SeenPerson:
    id: int
    first_s: float
    last_s: float
    xy_px: tuple[float, float]  # on them at `first_s`, in the first view that shows them
    fitted: bool


@dataclass(frozen=True)
class View:
    name: str
    size: tuple[int, int]
    camera: dict[str, Any]  # in the first frame
    xy_px: Array  # [frame, joint, 2]
    visible: Array  # [frame, joint]
    time_offset_s: float | None = 0.0  # a moment at `time_s` is at `time_s` plus this in the view's own video
    time_drift_s: Array | None = None  # [frame]: and plus this, where that video drops frames or has a wrong rate
    camera_path: dict[str, Array] | None = None  # [frame, ...]: the fields of `camera` that change

    def camera_at(self, row: int) -> dict[str, Any]:
        """`camera` at a position in `time_s`."""
        return self.camera | {name: values[row].tolist() for name, values in (self.camera_path or {}).items()}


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
    contact: dict[str, Array] = field(default_factory=dict)  # [frame] by joint: it bears on something
    measures: dict[str, Any] | None = None  # of a video
    person: int = 0
    people: list[SeenPerson] = field(default_factory=list)
    others: tuple[Self, ...] = ()  # in the subject's result: those of everyone else who was fitted
    format: int = FORMAT

    @property
    def height_m(self) -> float:
        """As given, measured or assumed."""
        return float(self.run["options"]["height_m"])

    @property
    def everyone(self) -> tuple[Self, ...]:
        return (self, *self.others)

    def of_person(self, person: int) -> Self:
        """One person's result alone, in the same world and at the same times."""
        for each in self.everyone:
            if each.person == person:
                return replace(each, others=())
        fitted = ", ".join(str(each.person) for each in self.everyone)
        remedy = ' Set people to "all" to fit everyone.' * (self.run["options"].get("people") != "all")
        raise LimbwiseError("person_not_fitted", f"Person {person} was not fitted. This result has: {fitted}.{remedy}")

    def to_json(self) -> bytes:
        # orjson takes contiguous arrays itself and hands the others to `default`.
        return orjson.dumps(self._document(), default=np.ndarray.tolist, option=orjson.OPT_SERIALIZE_NUMPY)

    def _document(self) -> dict[str, Any]:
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
            "contact": self.contact,
            "measures": self.measures,
            "person": self.person,
            "people": self.people,
            "views": [vars(view) | {"xy_px": view.xy_px.round(2)} for view in self.views],
            "metrics": self.metrics,
            "warnings": self.warnings,
            "run": self.run,
            "others": [each._document() for each in self.others],
        }
        if self.format == 1:  # A stored result is written back as it was.
            document = {key: value for key, value in document.items() if key not in _SINCE_FORMAT_2}
            document["views"] = [
                {key: view[key] for key in view if key not in _SINCE_FORMAT_2} for view in document["views"]
            ]
        return document

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        return cls._from_document(orjson.loads(content))

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        views = [
            View(
                view["name"],
                tuple(view["size"]),
                view["camera"],
                np.array(view["xy_px"], float),
                np.array(view["visible"]),
                view["time_offset_s"],
                None if view.get("time_drift_s") is None else np.array(view["time_drift_s"], float),
                _tracks(view.get("camera_path") or {}) or None,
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
            contact={name: np.array(flags, bool) for name, flags in document.get("contact", {}).items()},
            measures=document.get("measures"),
            person=document.get("person", 0),
            people=[SeenPerson(**each | {"xy_px": tuple(each["xy_px"])}) for each in document.get("people", [])],
            others=tuple(map(cls._from_document, document.get("others", []))),
            format=document["format"],
        )


def _tracks(lists: dict[str, Any]) -> dict[str, Array]:
    return {name: np.array(track, float) for name, track in lists.items()}
