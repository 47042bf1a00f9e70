"""JSON inputs to checked models, with errors that name the field."""

import difflib
import json
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from limbwise.errors import Code, LimbwiseError

Document = Mapping[str, Any] | bytes | str | PathLike[str]
"""Parsed JSON, the bytes of a JSON file, or its path."""

Model = TypeVar("Model", bound=BaseModel)
_MOST_FAULTS_SHOWN = 3


def parse(document: Document, model: type[Model], field: str, code: Code, max_bytes: int) -> Model:
    """The model that `document` holds; `field` is its name in messages."""
    content = document if isinstance(document, Mapping) else load_json(document, field, code, max_bytes)
    return validate(content, model, field, code)


def validate(content: Mapping[str, Any], model: type[Model], field: str, code: Code) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        faults = [_describe(fault, model, field) for fault in error.errors()[:_MOST_FAULTS_SHOWN]]
        raise LimbwiseError(code, " ".join(faults)) from None


def read_bounded(source: bytes | str | PathLike[str], field: str, code: Code, max_bytes: int) -> bytes:
    """Some bytes, or those of a file."""
    try:
        if not isinstance(source, bytes):
            with Path(source).open("rb") as file:
                source = file.read(max_bytes + 1)
    except OSError as error:
        raise LimbwiseError(code, f"{field} cannot be read: {error.strerror}.") from None
    if len(source) > max_bytes:
        raise LimbwiseError("limit_exceeded", f"{field} is larger than the limit of {max_bytes:,} bytes.")
    return source


def load_json(source: bytes | str | PathLike[str], field: str, code: Code, max_bytes: int) -> dict[str, Any]:
    """The JSON object in some bytes or in a file."""
    if not isinstance(content := load_any_json(source, field, code, max_bytes), dict):
        raise LimbwiseError(code, f"{field} must be a JSON object, in braces.")
    return content


def load_any_json(source: bytes | str | PathLike[str], field: str, code: Code, max_bytes: int) -> Any:
    if not (text := read_bounded(source, field, code, max_bytes)) or text.isspace():
        raise LimbwiseError(code, f"{field} is empty.")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise LimbwiseError(code, f"{field} is nested too deeply.") from None
    except ValueError as error:
        raise LimbwiseError(code, f"{field} is not valid JSON: {error}.") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(word.lower()[:80], known, n=1, cutoff=0.5)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Use one of: {', '.join(known)}."


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key in content and content[key] != value:
            raise ValueError(f"the key {key[:80]!r} stands twice with different values")
        content[key] = value
    return content


def _describe(fault: Mapping[str, Any], model: type[BaseModel], field: str) -> str:
    steps = [str(step)[:80] for step in fault["loc"]]
    if fault["type"] == "extra_forbidden":
        return f"{field} has no key {steps[-1]!r}. {suggestion(steps[-1], model.model_fields)}"
    message = fault["msg"].removeprefix("Value error, ")
    return f"{'.'.join([field, *steps])}: {message}{'' if message.endswith(('.', '?')) else '.'}"
