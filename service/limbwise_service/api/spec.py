"""The parts of the OpenAPI document that FastAPI cannot infer, since the form is parsed as a stream."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from limbwise_service.problems import Problem
from limbwise_worker.fields import FIELDS, InputField

_REFERENCE = "#/components/schemas/{model}"


def _part(field: InputField) -> dict[str, Any]:
    if field.document:
        reference = _REFERENCE.format(model=field.document.__name__)
        return {"$ref": reference, "description": f"{field.description} JSON, as text or as a file."}
    return {"type": "string", "format": "binary", "description": field.description}


JOB_FORM = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "required": ["media"],
                "additionalProperties": False,
                "properties": {name: _part(field) for name, field in FIELDS.items()},
            },
            "encoding": {name: {"contentType": "application/json"} for name in FIELDS if FIELDS[name].document},
        }
    },
}


def header(name: str, description: str) -> dict[str, Any]:
    return {name: {"description": description, "schema": {"type": "string"}}}


def referred_schemas() -> dict[str, Any]:
    """The schemas that the form and the problem responses point to."""
    models: list[type[BaseModel]] = [Problem, *(field.document for field in FIELDS.values() if field.document)]
    return models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)[1]["$defs"]
