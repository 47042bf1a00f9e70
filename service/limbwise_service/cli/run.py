"""`limbwise run`: one job, in this process or on a server."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from limbwise import Result, pipeline
from limbwise.inputs.documents import load_json
from limbwise.inputs.options import Options
from limbwise.progress import Progress
from limbwise_service.cli.display import progress_bar, summary
from limbwise_service.cli.environment import read_settings
from limbwise_service.cli.flags import with_job_flags
from limbwise_service.cli.output import check_output
from limbwise_worker.fields import FIELDS


@with_job_flags
def run(
    media: Annotated[list[Path], typer.Argument(metavar="FILE", help="A photo or a video.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .json file to write.")] = Path("result.json"),
    url: Annotated[str | None, typer.Option(help="Run it on this server, not in this process.")] = None,
    **flags: Any,
) -> None:
    """Capture the motion in one photo or video. An option's own flag overrides --options."""
    if len(media) > 1:
        raise typer.BadParameter("this version follows one camera, so give one file.", param_hint="FILE")
    check_output(output, ".json")
    fields = _fields(flags)
    for path in (media[0], *fields.values()):
        if isinstance(path, Path):
            path.open("rb").close()  # The system's own error names the file and what is wrong with it.
    with progress_bar() as show:
        result = _run_on_server(url, media[0], fields, show) if url else _run_here(media[0], fields, show)
    result.save(output)
    print(summary(result))
    print(f"Wrote {output}.")


def _fields(flags: dict[str, Any]) -> dict[str, Any]:
    """The form's fields: paths, the bytes of JSON that was typed in place, and the merged options."""
    given = {name: value for name, value in flags.items() if value is not None}
    fields: dict[str, Any] = {
        name: os.fsencode(text) if FIELDS[name].document and text.lstrip().startswith("{") else Path(text)
        for name, text in given.items()
        if name in FIELDS
    }
    options = load_json(fields.get("options", b"{}"), "options", "invalid_options", read_settings().max_json_bytes)
    return fields | {"options": options | {name: given[name] for name in Options.model_fields if name in given}}


def _run_here(media: Path, fields: dict[str, Any], show: Progress) -> Result:
    from limbwise.inputs.request import prepare

    return pipeline.run(prepare(media, **fields), show)


def _run_on_server(url: str, media: Path, fields: dict[str, Any], show: Progress) -> Result:
    import httpx

    from limbwise_service.client import Client, Job

    told: set[str] = set()

    def watch(job: Job) -> None:
        job.progress.report_to(show)
        if job.blocked and job.blocked.detail not in told:
            told.add(job.blocked.detail)
            typer.echo(f"Waiting: {job.blocked.detail}", err=True)

    try:
        client = Client(url)
    except httpx.InvalidURL as error:
        raise typer.BadParameter(f"{error}.", param_hint="--url") from None
    with client:
        job = client.submit(media, **fields)
        print(f"Job {job.id}", flush=True)
        try:
            return client.wait(job.id, watch)
        except KeyboardInterrupt:
            client.cancel(job.id)
            raise
