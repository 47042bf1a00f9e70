"""The parts of the OpenAPI document that FastAPI cannot infer, since the form is parsed as a stream."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from limbwise.inputs.initial_pose import InitialPose
from limbwise_service.problems import Problem
from limbwise_worker.fields import CHANGEABLE, FIELDS, InputField

_REFERENCE = "#/components/schemas/{model}"
_EXAMPLE_FILES = {
    "media": "walk.mp4",
    "calibration": "cameras.toml",
    "background": "empty.jpg",
    "keypoints": "openpose.zip",
    "model": "model.npz",
}


def _reference(model: type[BaseModel]) -> dict[str, Any]:
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def _part(name: str, field: InputField) -> dict[str, Any]:
    if field.document:
        one = _reference(field.document)
        schema = {"anyOf": [one, {"type": "array", "items": one, "minItems": 1}]} if field.listable else one
        return schema | {"description": f"{field.description} As text or as a file."}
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

_POSES = {"type": "array", "items": _reference(InitialPose)}
POSE_LIST = {"application/json": {"schema": _POSES}}
_CHANGES = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "options": {
            "type": "object",
            "description": "The `Options` to change. Null sets one back to its default, and the others are kept.",
            "examples": [{"people": "all"}],
        },
        "initial_pose": {
            "anyOf": [_reference(InitialPose), _POSES, {"type": "null"}],
            "description": "In place of all the job's poses. Null or an empty list removes them.",
        },
    },
}
_AS_JSON = {"schema": _CHANGES, "encoding": {name: {"contentType": "application/json"} for name in CHANGEABLE}}
RERUN_BODY = {
    "content": {
        "application/json": {"schema": _CHANGES},
        "multipart/form-data": _AS_JSON,
        "application/x-www-form-urlencoded": _AS_JSON,
    }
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
