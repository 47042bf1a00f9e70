"""`limbwise rerun`: a server's job again, with other options or poses and no upload."""

import contextlib
from typing import Annotated, Any

import typer

from limbwise_service.cli.flags import Body, Frame, Outputs, Person, View, read_fields, with_job_flags
from limbwise_service.cli.output import Drawing, check_outputs, one_task
from limbwise_service.cli.run import do_task
from limbwise_service.cli.runners import RerunRunner
from limbwise_worker.fields import CHANGEABLE


@with_job_flags(CHANGEABLE)
def rerun(
    job: Annotated[str, typer.Argument(metavar="JOB", help="The id of the job whose files are to be used.")],
    output: Outputs = None,
    url: Annotated[str, typer.Option(help="Its server. A key goes in LIMBWISE_API_KEY.")] = "http://127.0.0.1:8000",
    view: View = 0,
    body: Body = False,
    frame: Frame = 0,
    person: Person = None,
    **flags: Any,
) -> None:
    """Run a server's job again with no upload. What is not given here stays as the job had it."""
    if not (job.isascii() and job.isalnum()):
        raise typer.BadParameter(
            "a job's id has only letters and digits, as `limbwise run` prints it.", param_hint="JOB"
        )
    fields, inputs = read_fields(flags)
    task, drawing = one_task([], output or []), Drawing(view, body, frame, person)
    check_outputs([task], inputs)
    drawing.check(task)
    with contextlib.closing(RerunRunner(job, fields, url, task)) as runner:
        do_task(runner, task, drawing)
