"""A flag for every field and option of a job, made from their definitions so that none can be missed."""

import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

from limbwise.inputs.options import Options
from limbwise_worker.fields import FIELDS

Command = TypeVar("Command", bound=Callable[..., None])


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


def with_job_flags(command: Command) -> Command:
    """Show Typer those flags in place of the command's `**flags`. One that is not given arrives as None."""
    signature = inspect.signature(command)
    own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, flag])
        for name, kind, flag in _flags()
    ]
    command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    return command


def _flags() -> Iterator[tuple[str, Any, Any]]:
    for name, field in FIELDS.items():
        if name != "media":
            text = field.description + (" Repeat it in the cameras' order." if field.per_camera else "")
            flag = typer.Option(help=text, metavar="FILE|JSON" if field.document else "FILE")
            yield name, list[str] if field.per_camera else str, flag
    for name, option in Options.model_fields.items():
        default = "" if option.default is None else f" Default: {str(option.default).lower()}."
        metavar = "X,Y" if name == "subject" else None
        flag = typer.Option(help=f"{option.description}{default}", metavar=metavar, show_default=False)
        yield name, option.annotation, flag
