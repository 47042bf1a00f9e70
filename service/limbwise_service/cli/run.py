"""`limbwise run`: one job or a folder of them, in this process or on a server."""

import contextlib
import itertools
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from limbwise import LimbwiseError, Result
from limbwise.exports import EXPORTS, check
from limbwise.inputs.documents import load_json, parse
from limbwise.inputs.options import Options
from limbwise_service.cli.display import printable, progress_bar, summary, tell
from limbwise_service.cli.environment import read_settings
from limbwise_service.cli.flags import with_job_flags
from limbwise_service.cli.output import Drawing, Task, check_outputs, folder_tasks, one_task
from limbwise_service.cli.runners import Here, OnServer
from limbwise_service.problems import ServiceError
from limbwise_worker.fields import FIELDS

_OUTPUT_HELP = (
    "The file to write; repeat it for more. Its suffix picks the format: "
    f"{' '.join(sorted({Path(name).suffix for name in EXPORTS}))}. Default: result.json. "
    "For a folder of jobs, each name gets its input's in front, and a folder gives NAME.json in it."
)


@with_job_flags
def run(
    media: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="A photo or video for each camera, or a folder of jobs.")
    ],
    output: Annotated[list[Path] | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT_HELP)] = None,
    url: Annotated[str | None, typer.Option(help="Run on this server. A key goes in LIMBWISE_API_KEY.")] = None,
    view: Annotated[int, typer.Option(min=0, help="The camera that overlays show, counted from 0.")] = 0,
    body: Annotated[bool, typer.Option("--body", help="Draw the fitted body in overlays.")] = False,
    frame: Annotated[int, typer.Option(min=0, help="The frame of the result that a .jpg shows, counted from 0.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let a folder's jobs replace files.")] = False,
    **flags: Any,
) -> None:
    """Capture the motion in a photo or video. An option's own flag overrides --options."""
    fields, inputs = _fields(flags)
    many = len(media) == 1 and media[0].is_dir()
    for path in inputs if many else [*media, *inputs]:
        path.open("rb").close()  # The system's own error names the file and what is wrong with it.
    tasks = folder_tasks(media[0], output or [], inputs) if many else [one_task(media, output or [])]
    check_outputs(tasks, inputs)
    names = [name for name in tasks[0].outputs.values() if name]
    if (body or view) and not any(EXPORTS[name].needs_footage for name in names):
        raise typer.BadParameter("--view and --body apply to overlays. Add one, as in -o overlay.mp4.")
    if frame and not any(EXPORTS[name].is_picture for name in names):
        raise typer.BadParameter("--frame applies to pictures. Add one, as in -o overlay.jpg.")
    drawing = Drawing(view, body, frame)
    for name in names:
        check(name, len(tasks[0].media), view=view)

    kept = {task: path for task in tasks for path in task.outputs if many and not overwrite and path.exists()}
    for task, path in kept.items():
        tell(f"error: {task.media[0]}: {path} exists. Replace it with --overwrite, or choose another output.")
    tasks = [task for task in tasks if task not in kept]
    with contextlib.closing(OnServer(fields, url, tasks) if url else Here(fields)) as runner:
        if many:
            _do_each(runner, tasks, drawing, len(kept))
        else:
            _do(runner, tasks[0], drawing)


def _fields(flags: dict[str, Any]) -> tuple[dict[str, Any], list[Path]]:
    """The form's fields: paths, the bytes of JSON typed in place, and the merged options. Then the files among them."""
    given = {name: value for name, value in flags.items() if value is not None}
    fields: dict[str, Any] = {}
    inputs: list[Path] = []
    for name in given.keys() & FIELDS.keys():
        if FIELDS[name].per_camera:
            fields[name] = list(map(Path, given[name]))
            inputs += fields[name]
        elif FIELDS[name].document and given[name].lstrip().startswith("{"):
            fields[name] = os.fsencode(given[name])
        else:
            fields[name] = Path(given[name])
            inputs.append(fields[name])
    max_bytes = read_settings().max_json_bytes
    options = load_json(fields.get("options", b"{}"), "options", "invalid_options", max_bytes)
    options |= {name: given[name] for name in Options.model_fields if name in given}
    parse(options, Options, "options", "invalid_options", max_bytes)  # once, and before any upload
    return fields | {"options": options}, inputs


def _do_each(runner: Here | OnServer, tasks: list[Task], drawing: Drawing, skipped: int) -> None:
    done = 0
    for number, task in enumerate(tasks, 1):
        print(f"[{number}/{len(tasks)}] {printable(task.media[0])}", flush=True)
        try:
            _do(runner, task, drawing)
            done += 1
        except (LimbwiseError, ServiceError, OSError) as error:
            tell(f"error: {task.media[0]}: {error}")
        except Exception as error:  # A fault of ours in one clip must not cost the night's other jobs either.
            tell(f"error: {task.media[0]}: {error!r}. Run this file alone to see where.")
    print(f"{done} of {len(tasks) + skipped} jobs succeeded.")
    if done < len(tasks) + skipped:
        raise typer.Exit(1)


def _do(runner: Here | OnServer, task: Task, drawing: Drawing) -> None:
    with progress_bar() as show:
        result = runner.run(task, show)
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
