"""The flags of a job. Those of its fields and options are made from their definitions, so that none can be missed."""

import inspect
import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

from limbwise.exports import EXPORTS
from limbwise.inputs.documents import load_json
from limbwise.inputs.options import Options
from limbwise_service.cli.environment import read_settings
from limbwise_worker.fields import FIELDS

Command = TypeVar("Command", bound=Callable[..., None])

_TYPED_JSON = re.compile(r"\s*(\{|\[\s*[{\]])")  # A file's name may start with a bracket too.
_OUTPUT_HELP = (
    "The file to write; repeat it for more. Its suffix picks the format: "
    f"{' '.join(sorted({Path(name).suffix for name in EXPORTS}))}. Default: result.json. "
    "For a folder of jobs, each name gets its input's in front, and a folder gives NAME.json in it, "
    "with one measures.csv for all."
)

Outputs = Annotated[list[Path] | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT_HELP)]
View = Annotated[int, typer.Option(min=0, help="The camera that overlays show, counted from 0.")]
Body = Annotated[bool, typer.Option("--body", help="Draw the fitted body in overlays.")]
Frame = Annotated[int, typer.Option(min=0, help="The frame of the result that a .jpg shows, counted from 0.")]
Person = Annotated[int | None, typer.Option(min=0, help="Write this person alone: an id from the result's people.")]


class JobCommand(TyperCommand):
    """Takes a pixel as `--subject 1300,680` as well as `--subject 1300 680`, the only form that Typer knows."""

    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            if word.startswith("--subject="):
                words.append("--subject")
                word = word.partition("=")[2]
            words += word.replace(",", " ").split() if words[-1:] == ["--subject"] else [word]
        return super().parse_args(context, words)


def with_job_flags(fields: Collection[str]) -> Callable[[Command], Command]:
    """Show Typer those flags in place of the command's `**flags`. One that is not given arrives as None."""
    return lambda command: _with_flags(command, fields)


def read_fields(flags: dict[str, Any]) -> tuple[dict[str, Any], list[Path]]:
    """The form's fields: paths, the bytes of JSON typed in place, and the merged options. Then the files among them."""
    given = {name: value for name, value in flags.items() if value is not None}
    fields: dict[str, Any] = {}
    inputs: list[Path] = []
    for name in given.keys() & FIELDS.keys():
        if FIELDS[name].per_camera:
            fields[name] = list(map(Path, given[name]))
            inputs += fields[name]
        elif FIELDS[name].document and _TYPED_JSON.match(given[name]):
            fields[name] = os.fsencode(given[name])
        else:
            fields[name] = Path(given[name])
            inputs.append(fields[name])
    max_bytes = read_settings().max_json_bytes
    options = load_json(fields.get("options", b"{}"), "options", "invalid_options", max_bytes)
    options |= {name: given[name] for name in Options.model_fields if name in given}
    return fields | {"options": options}, inputs


def _with_flags(command: Command, fields: Collection[str]) -> Command:
    signature = inspect.signature(command)
    own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, flag])
        for name, kind, flag in _flags(fields)
    ]
    command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    return command


def _flags(fields: Collection[str]) -> Iterator[tuple[str, Any, Any]]:
    for name, field in FIELDS.items():
        if name != "media" and name in fields:
            text = field.description + (" Repeat it in the cameras' order." if field.per_camera else "")
            flag = typer.Option(help=text, metavar="FILE|JSON" if field.document else "FILE")
            yield name, list[str] if field.per_camera else str, flag
    for name, option in Options.model_fields.items():  # With no media, the defaults are another job's options.
        default = "" if option.default is None or "media" not in fields else f" Default: {str(option.default).lower()}."
        metavar = "X,Y" if name == "subject" else None
        flag = typer.Option(help=f"{option.description}{default}", metavar=metavar, show_default=False)
        yield name, option.annotation, flag
