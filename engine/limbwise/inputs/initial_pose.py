"""A rough pose that the user places on one frame."""

from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, joint_index
from limbwise.inputs.documents import suggestion


class InitialPose(BaseModel):
    """Any subset of the joints, roughly placed. It also says which person to follow."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    xy_px: dict[str, tuple[float, float] | None] = Field(
        description="Pixels by joint name, in the picture as a viewer shows it.",
        examples=[{"head": [160, 40], "left_wrist": [190, 120], "right_ankle": [150, 215]}],
    )
    frame: int = Field(0, ge=0, description="The played frame that the pose is on, whatever `stride` is.")
    view: int = Field(0, ge=0, le=0, description="The camera that the pose is in.")

    @model_validator(mode="before")
    @classmethod
    def _refuse_world_points(cls, content: object) -> object:
        if isinstance(content, dict) and "xyz_m" in content:
            raise ValueError("xyz_m cannot be placed in the picture without a calibration; send xy_px")
        return content

    @field_validator("xy_px")
    @classmethod
    def _name_joints(cls, points: dict[str, tuple[float, float] | None]) -> dict[str, tuple[float, float] | None]:
        named: dict[str, tuple[float, float] | None] = {}
        for name, point in points.items():
            index = joint_index(name)
            if index is None:
                raise ValueError(f"there is no joint {name[:80]!r}. {suggestion(name, JOINTS)}")
            if point is not None and named.setdefault(JOINTS[index], point) != point:
                raise ValueError(f"{JOINTS[index]} is placed twice")
        return named

    @model_validator(mode="after")
    def _need_a_joint(self) -> Self:
        if not self.xy_px:
            raise ValueError("xy_px places no joint")
        return self

    def points_px(self) -> Array:
        """[joint, 2], NaN for the joints that are not placed."""
        return np.array([self.xy_px.get(name) or (np.nan, np.nan) for name in JOINTS], float)
