"""The inputs of a job. The upload form, its OpenAPI schema, the command line and the workers all read this table."""

from dataclasses import dataclass

from pydantic import BaseModel

from limbwise.inputs.initial_pose import InitialPose
from limbwise.inputs.options import Options
from limbwise.inputs.reference import ReferenceDocument


@dataclass(frozen=True)
class InputField:
    description: str
    limit: str  # the setting that bounds its size in bytes
    document: type[BaseModel] | None = None  # its schema, where it is JSON and may come as text


FIELDS = {
    "media": InputField("A photo or a video.", "max_upload_bytes"),
    "options": InputField("What to estimate and how.", "max_json_bytes", Options),
    "initial_pose": InputField("Joints roughly placed on one frame.", "max_json_bytes", InitialPose),
    "background": InputField("A picture of the empty scene.", "max_upload_bytes"),
    "reference": InputField("Known joints to score the result against.", "max_reference_bytes", ReferenceDocument),
    "model": InputField("A file from `limbwise train`, in place of the bundled one.", "max_model_bytes"),
}
"""Each key is also an argument of the engine's `prepare`, which gets the path of the stored file."""
