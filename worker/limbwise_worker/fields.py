"""The inputs of a job. The upload form, its OpenAPI schema, the command line and the workers all read this table."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from limbwise.inputs.initial_pose import InitialPose
from limbwise.inputs.options import Options
from limbwise.inputs.reference import ReferenceDocument


@dataclass(frozen=True)
class InputField:
    description: str
    limit: str  # the setting that bounds its size in bytes
    document: type[BaseModel] | None = None  # its schema, where it is JSON
    per_camera: bool = False
    listable: bool = False  # a list of such documents may stand for one
    binary: bool = False  # it must come as a file; the others may come as text


FIELDS = {
    "media": InputField("A photo or a video for each camera.", "max_upload_bytes", per_camera=True, binary=True),
    "options": InputField("What to estimate and how.", "max_json_bytes", Options),
    "initial_pose": InputField(
        "Joints placed on one frame, or a list of such poses.", "max_json_bytes", InitialPose, listable=True
    ),
    "calibration": InputField(
        "The cameras: the TOML of Pose2Sim, Anipose or Caliscope, or OpenCap's JSON for each camera.",
        "max_json_bytes",
        per_camera=True,
    ),
    "background": InputField(
        "A picture of the empty scene for each camera.", "max_upload_bytes", per_camera=True, binary=True
    ),
    "keypoints": InputField(
        "2D keypoints in the detector's place: OpenPose's zipped JSON, COCO's or MMPose's, for each camera or for all.",
        "max_keypoints_bytes",
        per_camera=True,
    ),
    "reference": InputField(
        "Known joints to score the result against: JSON, TRC or C3D.", "max_reference_bytes", ReferenceDocument
    ),
    "model": InputField("A file from `limbwise train`, in place of the bundled one.", "max_model_bytes", binary=True),
}
"""Each key is also an argument of the engine's `prepare`, which gets the path of the stored file, or a list of them."""
CHANGEABLE = ("options", "initial_pose")
"""What a rerun may send anew."""


def stored_name(field: str, camera: int = 0) -> str:
    return f"{field}-{camera}" if FIELDS[field].per_camera else field


def arguments(folder: Path, stored_names: Iterable[str]) -> dict[str, Any]:
    """Those of `prepare`, from a job's stored inputs in the order of their cameras."""
    paths: dict[str, list[Path]] = {}
    for name in stored_names:
        paths.setdefault(name.partition("-")[0], []).append(folder / name)
    return {field: found if FIELDS[field].per_camera else found[0] for field, found in paths.items()}
