"""Ground truth in the result's own shape."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, joint_index

Track = list[list[list[float | None] | None] | None]
"""[frame][joint][axis], with null for what is unknown at any level."""


@dataclass(frozen=True)
class Reference:
    """The truth in the order of `JOINTS`, NaN where it is unknown."""

    time_s: Array  # [frame]
    xyz_m: Array  # [frame, joint, 3]
    xy_px: Array  # [frame, joint, 2]
    height_px: Array  # [frame]
    visible: Array  # [frame, joint]


class ReferenceView(BaseModel):
    xy_px: Track | None = None
    height_px: list[float | None] | None = None
    visible: list[list[bool | None] | None] | None = None


class ReferenceDocument(BaseModel):
    """Known joints, paired with the result by time and name. Other keys are ignored, so a result will do."""

    joints: list[str] = Field(max_length=1000)
    time_s: list[FiniteFloat] = Field(min_length=1)
    xyz_m: Track | None = None
    views: list[ReferenceView] = []

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        view = self._view()
        if self.xyz_m is None and view.xy_px is None:
            raise ValueError("it has neither xyz_m nor views[0].xy_px")
        known = list(self._columns().values())
        if not known:
            raise ValueError(f"none of its joints is one of {', '.join(JOINTS)}")
        if len(set(known)) < len(known):
            raise ValueError("joints names one joint twice")
        if np.any(np.diff(self.time_s) < 0):
            raise ValueError("time_s must not fall from frame to frame")
        for name, frames in {"xyz_m": self.xyz_m, **dict(view)}.items():
            if frames is not None and len(frames) != len(self.time_s):
                raise ValueError(f"{name} has {len(frames)} frames and time_s has {len(self.time_s)}")
            for number, frame in enumerate(frames or []):
                if isinstance(frame, list) and len(frame) != len(self.joints):
                    raise ValueError(f"{name}[{number}] has {len(frame)} joints and joints has {len(self.joints)}")
        for name, track, width in (("xyz_m", self.xyz_m, 3), ("xy_px", view.xy_px, 2)):
            if any(point and len(point) != width for frame in track or [] for point in frame or []):
                raise ValueError(f"each point of {name} must have {width} numbers")
        return self

    def arrays(self) -> Reference:
        view = self._view()
        height_px = np.array(view.height_px or [None] * len(self.time_s), float)
        xy_px = self._points(view.xy_px, 2)
        flags: Track = [frame and [[flag] for flag in frame] for frame in view.visible or []]  # type: ignore[misc]
        visible = (self._points(flags, 1)[..., 0] != 0) & np.isfinite(xy_px[..., 0])
        return Reference(
            np.array(self.time_s),
            self._points(self.xyz_m, 3),
            xy_px,
            np.where(height_px > 0, height_px, np.nan),
            visible,
        )

    def _view(self) -> ReferenceView:
        return self.views[0] if self.views else ReferenceView()

    def _columns(self) -> dict[int, int]:
        return {column: joint for column, name in enumerate(self.joints) if (joint := joint_index(name)) is not None}

    def _points(self, track: Track | None, width: int) -> Array:
        points = np.full((len(self.time_s), len(JOINTS), width), np.nan)
        for column, joint in self._columns().items() if track else ():
            points[:, joint] = [(frame and frame[column]) or [None] * width for frame in track or []]
        points[~np.isfinite(points).all(-1)] = np.nan
        return points
