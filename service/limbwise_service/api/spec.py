"""The parts of the OpenAPI document that FastAPI cannot infer, since the form is parsed as a stream."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from limbwise_service.problems import Problem
from limbwise_worker.fields import FIELDS, InputField

_REFERENCE = "#/components/schemas/{model}"
_EXAMPLE_FILES = {
    "media": "walk.mp4",
    "calibration": "cameras.toml",
    "background": "empty.jpg",
    "keypoints": "openpose.zip",
    "model": "model.npz",
}


def _part(name: str, field: InputField) -> dict[str, Any]:
    if field.document:
        reference = _REFERENCE.format(model=field.document.__name__)
        return {"$ref": reference, "description": f"{field.description} As text or as a file."}
    file = {"type": "string", "format": "binary", "examples": [f"@{_EXAMPLE_FILES[name]}"]}
    several = {"type": "array", "items": file, "minItems": 1}
    return (several if field.per_camera else file) | {"description": field.description}


JOB_FORM = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "required": ["media"],
                "additionalProperties": False,
                "properties": {name: _part(name, field) for name, field in FIELDS.items()},
            },
            "encoding": {name: {"contentType": "application/json"} for name in FIELDS if FIELDS[name].document},
        }
    },
}


def header(name: str, description: str, example: str) -> dict[str, Any]:
    return {name: {"description": description, "schema": {"type": "string", "examples": [example]}}}


RETRY_AFTER = header("Retry-After", "Seconds until the next poll; absent once the work has ended.", "1")


def referred_schemas() -> dict[str, Any]:
    """The schemas that the form and the problem responses point to."""
    models: list[type[BaseModel]] = [Problem, *(field.document for field in FIELDS.values() if field.document)]
    schemas = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)[1]["$defs"]
    for name, example in {"xy_px": [[[160, 130]]], "height_px": [180], "visible": [[True]]}.items():
        schemas["ReferenceView"]["properties"][name]["examples"] = [example]
    return schemas
