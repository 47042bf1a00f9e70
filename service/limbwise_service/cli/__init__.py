"""The `limbwise` command. Its modules import heavy libraries only inside a command, so that --help is instant."""

import sys
from typing import Annotated, NoReturn

import typer

from limbwise import LimbwiseError, __version__
from limbwise_service.cli import doctor, move_jobs, rerun, run, serve, train
from limbwise_service.cli.display import tell
from limbwise_service.cli.flags import JobCommand
from limbwise_service.problems import ServiceError

_FAILED, _MISUSED = 1, 2

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command(cls=JobCommand)(run.run)
app.command(cls=JobCommand)(rerun.rerun)
for command in (train.train, serve.serve, serve.api, serve.worker, doctor.doctor, move_jobs.move_jobs):
    app.command()(command)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Motion capture from ordinary video."""
    if version or context.invoked_subcommand is None:
        print(__version__ if version else context.get_help())
        raise typer.Exit


def main() -> NoReturn:
    try:
        sys.exit(app(prog_name="limbwise", standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message().replace("Value error, ", ""), _MISUSED)
    except (LimbwiseError, ServiceError) as error:
        _fail(error.detail, _FAILED)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), _FAILED)


def _fail(message: str, status: int) -> NoReturn:
    tell("error:", message)
    sys.exit(status)
