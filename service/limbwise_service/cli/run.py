"""`limbwise run`: one job or a folder of them, in this process or on a server."""

import contextlib
import itertools
from pathlib import Path
from typing import Annotated, Any

import typer

from limbwise import LimbwiseError, Result
from limbwise.exports import check
from limbwise.inputs.documents import validate
from limbwise.inputs.options import Options
from limbwise_service.cli.display import printable, progress_bar, summary, tell
from limbwise_service.cli.flags import Body, Frame, Outputs, Person, View, read_fields, with_job_flags
from limbwise_service.cli.output import Drawing, Task, check_output, check_outputs, folder_tasks, one_task
from limbwise_service.cli.runners import LocalRunner, ServerRunner
from limbwise_service.cli.table import split_table
from limbwise_service.problems import ServiceError
from limbwise_worker.fields import FIELDS


@with_job_flags(FIELDS)
def run(
    media: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="A photo or video for each camera, or a folder of jobs.")
    ],
    output: Outputs = None,
    url: Annotated[str | None, typer.Option(help="Run on this server. A key goes in LIMBWISE_API_KEY.")] = None,
    view: View = 0,
    body: Body = False,
    frame: Frame = 0,
    person: Person = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let a folder's jobs replace files.")] = False,
    **flags: Any,
) -> None:
    """Capture the motion in a photo or video. An option's own flag overrides --options."""
    fields, inputs = read_fields(flags)
    validate(fields["options"], Options, "options", "invalid_options")  # once, and before any upload
    many = len(media) == 1 and media[0].is_dir()
    for path in inputs if many else [*media, *inputs]:
        path.open("rb").close()  # The system's own error names the file and what is wrong with it.
    table, outputs = split_table(output or []) if many else (None, output or [])
    tasks = folder_tasks(media[0], outputs, inputs) if many else [one_task(media, outputs)]
    check_outputs(tasks, inputs)
    if table:
        check_output(table.path, ".csv")
    drawing = Drawing(view, body, frame, person)
    drawing.check(tasks[0])
    for name in filter(None, tasks[0].outputs.values()):
        check(name, len(tasks[0].media), view=view)

    kept = {task: path for task in tasks for path in task.outputs if many and not overwrite and path.exists()}
    for task, path in kept.items():
        tell(f"error: {task.media[0]}: {path} exists. Replace it with --overwrite, or choose another output.")
    due = [task for task in tasks if task not in kept]
    with contextlib.closing(ServerRunner(fields, url, due) if url else LocalRunner(fields)) as runner:
        if not many:
            do_task(runner, due[0], drawing)
            return
        done = _do_each(runner, due, drawing)
    if table:
        table.write(tasks, overwrite)
    print(f"{done} of {len(tasks)} jobs succeeded.")
    if done < len(tasks):
        raise typer.Exit(1)


def _do_each(runner: LocalRunner | ServerRunner, tasks: list[Task], drawing: Drawing) -> int:
    """How many succeeded."""
    done = 0
    for number, task in enumerate(tasks, 1):
        print(f"[{number}/{len(tasks)}] {printable(task.media[0])}", flush=True)
        try:
            do_task(runner, task, drawing)
            done += 1
        except (LimbwiseError, ServiceError, OSError) as error:
            tell(f"error: {task.media[0]}: {error}")
        except Exception as error:  # A fault of ours in one clip must not cost the night's other jobs either.
            tell(f"error: {task.media[0]}: {error!r}. Run this file alone to see where.")
    return done


def do_task(runner: LocalRunner | ServerRunner, task: Task, drawing: Drawing) -> None:
    with progress_bar() as show:
        result = runner.run(task, show)
    if drawing.person is not None:
        try:
            result = result.of_person(drawing.person)
        except LimbwiseError as error:
            detail = f"{error} The result is in {_rescue(result, next(iter(task.outputs)))}."
            raise LimbwiseError(error.code, detail) from None
    print(summary(result), flush=True)
    saved = None
    for path, name in sorted(task.outputs.items(), key=lambda output: output[1] is not None):  # the result first
        verb = "Replaced" if path.exists() else "Wrote"
        if name is None:
            path.write_bytes(result.to_json())
            saved = path
        else:
            try:
                with progress_bar() as show:
                    runner.export(task, result, name, path, drawing, show)
            except (LimbwiseError, ServiceError) as error:
                detail = f"{path}: {error} The result is in {saved or _rescue(result, path)}."
                raise ServiceError(error.code, detail) from None
        print(f"{verb} {printable(path)}.", flush=True)


def _rescue(result: Result, beside: Path) -> Path:
    """Keep the work that an export could not be made of, under a name that no file has."""
    names = (beside.with_name(f"{beside.name}.{number or 'result'}.json") for number in itertools.count())
    path = next(name for name in names if not name.exists())
    path.write_bytes(result.to_json())
    return path
