"""The poses that the user places, each on one frame."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from limbwise.arrays import Array
from limbwise.body.skeleton import MARKERS, RESULT_JOINTS, joint_index
from limbwise.errors import LimbwiseError
from limbwise.inputs.documents import Document, load_any_json, suggestion, validate

if TYPE_CHECKING:  # `--help` reads this file, and must not wait for OpenCV.
    from limbwise.geometry.camera import Camera

MAX_POSES = 100
"""In one job. Each correction costs a few seconds."""

Poses = Document | Sequence[Mapping[str, Any]]
"""One pose or a list of them: parsed, as the bytes of a JSON file, or as its path."""


class InitialPose(BaseModel):
    """Any subset of the joints, roughly placed unless `exact`. It also says which person to follow."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        json_schema_extra={"examples": [{"xy_px": {"head": [160, 40]}}]},
    )

    xy_px: dict[str, tuple[float, float] | None] = Field(
        {},
        description="Pixels by joint name, in the picture as a viewer shows it.",
        examples=[{"head": [160, 40], "left_wrist": [190, 120], "right_ankle": [150, 215]}],
    )
    xyz_m: dict[str, tuple[float, float, float] | None] = Field(
        {},
        description="In place of `xy_px`: metres in the world of the calibration.",
        examples=[{"head": [0, 1.6, 0], "left_wrist": [0.3, 0.9, 0.1]}],
    )
    frame: int = Field(0, ge=0, description="The played frame that the pose is on, whatever `stride` is.", examples=[0])
    view: int = Field(0, ge=0, description="The camera that the pose is in, counted from 0.", examples=[0])
    exact: bool = Field(False, description="Keep the joints just where they are placed.", examples=[True])

    @field_validator("xy_px", "xyz_m")
    @classmethod
    def _name_joints(cls, points: dict[str, Any]) -> dict[str, Any]:
        named: dict[str, Any] = {}
        for name, point in points.items():
            index = joint_index(name, RESULT_JOINTS)
            if index is None:
                raise ValueError(f"there is no joint {name[:80]!r}. {suggestion(name, RESULT_JOINTS)}")
            if point is not None and named.setdefault(MARKERS[index], point) != point:
                raise ValueError(f"{MARKERS[index]} is placed twice")
        return named

    @model_validator(mode="after")
    def _need_joints_of_one_kind(self) -> Self:
        if not self.xy_px and not self.xyz_m:
            raise ValueError("xy_px places no joint")
        if self.xy_px and self.xyz_m:
            raise ValueError("it has both xy_px and xyz_m; send one")
        return self

    def points_px(self) -> Array:
        """[marker, 2], NaN for those that are not placed."""
        return np.array([self.xy_px.get(name) or (np.nan, np.nan) for name in MARKERS], float)

    def seen_by(self, camera: "Camera") -> "InitialPose":
        """With `xyz_m` turned into pixels."""
        xy_px = {name: tuple(camera.project(np.array(point))) for name, point in self.xyz_m.items()}
        return self.model_copy(update={"xy_px": xy_px, "xyz_m": {}})


def read_poses(document: Poses, max_bytes: int) -> dict[str, InitialPose]:
    """In the order given, by the names that messages call them."""
    content: Any = document
    if isinstance(document, bytes | str | PathLike):
        content = load_any_json(document, "initial_pose", "invalid_initial_pose", max_bytes)
    if isinstance(content, Mapping):
        return {"initial_pose": validate(content, InitialPose, "initial_pose", "invalid_initial_pose")}
    if not isinstance(content, list | tuple):
        raise LimbwiseError("invalid_initial_pose", "initial_pose must be a JSON object, in braces, or a list of them.")
    if not content:
        raise LimbwiseError("invalid_initial_pose", "initial_pose is an empty list. Send a pose, or leave it out.")
    if len(content) > MAX_POSES:
        raise LimbwiseError("limit_exceeded", f"initial_pose has {len(content):,} poses; a job takes {MAX_POSES}.")
    poses, fields = {}, dict[tuple[int, int], str]()
    for place, each in enumerate(content):
        field = f"initial_pose[{place}]"
        if not isinstance(each, Mapping):
            raise LimbwiseError("invalid_initial_pose", f"{field} must be a JSON object, in braces.")
        pose = poses[field] = validate(each, InitialPose, field, "invalid_initial_pose")
        if (first := fields.setdefault((pose.view, pose.frame), field)) != field:
            detail = f"{first} and {field} are both on frame {pose.frame} of view {pose.view}. Send one for each frame."
            raise LimbwiseError("invalid_initial_pose", detail)
    return poses
