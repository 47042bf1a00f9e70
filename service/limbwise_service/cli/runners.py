"""The two places where `limbwise run` can have its jobs done: this process, and a server."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from limbwise import Result, exports, pipeline
from limbwise.progress import Progress
from limbwise_service.cli.display import tell
from limbwise_service.cli.output import Drawing, Task
from limbwise_service.problems import ServiceError

if TYPE_CHECKING:
    from limbwise_service.schemas import Job

_JOBS_AHEAD = 16  # Enough to keep a server's workers busy, and far below its limit on waiting jobs.


class LocalRunner:
    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def run(self, task: Task, show: Progress) -> Result:
        from limbwise.inputs.request import prepare

        return pipeline.run(prepare(task.media, **self._fields), show)

    def export(self, task: Task, result: Result, name: str, path: Path, drawing: Drawing, show: Progress) -> None:
        exports.write(name, result, path, media=task.media[drawing.view], progress=show, **drawing.arguments(name))

    def close(self) -> None:
        pass


class ServerRunner:
    """Sends the coming jobs while the first one runs. `close` cancels those that were not waited for."""

    def __init__(self, fields: dict[str, Any], url: str, tasks: list[Task]) -> None:
        from limbwise_service.client import Client

        self._client, self._fields, self._tasks = Client(url), fields, tasks
        self._ids: dict[Task, str] = {}
        self._refusals: dict[Task, Exception] = {}
        self._unfinished: set[str] = set()
        self._told: set[str] = set()

    def run(self, task: Task, show: Progress) -> Result:
        first = self._tasks.index(task)
        for coming in self._tasks[first : first + _JOBS_AHEAD]:
            if coming not in self._ids and coming not in self._refusals:
                self._submit(coming, show)
        if task in self._refusals:
            raise self._refusals[task]
        job_id = self._ids[task]
        print(f"Job {job_id}", flush=True)
        result = self._client.wait(job_id, lambda job: self._watch(job, show))
        self._unfinished.remove(job_id)
        return result

    def export(self, task: Task, result: Result, name: str, path: Path, drawing: Drawing, show: Progress) -> None:
        show(f"fetching {name}", 0, 0)
        self._client.export(self._ids[task], name, path, person=drawing.person, **drawing.arguments(name))

    def close(self) -> None:
        with self._client:
            for job_id in self._unfinished:
                try:
                    self._client.cancel(job_id)
                except ServiceError as error:  # Any other says that the job has ended already.
                    if error.code == "unreachable":
                        return

    def _send(self, task: Task, show: Progress) -> "Job":
        def uploading(sent_bytes: int, total_bytes: int) -> None:
            show("uploading (MB)", sent_bytes // 10**6, -(-total_bytes // 10**6))

        return self._client.submit(task.media, uploading=uploading, **self._fields)

    def _submit(self, task: Task, show: Progress) -> None:
        try:
            self._ids[task] = self._send(task, show).id
            self._unfinished.add(self._ids[task])
        except (ServiceError, OSError) as error:
            self._refusals[task] = error

    def _watch(self, job: "Job", show: Progress) -> None:
        job.progress.report_to(show)
        if job.blocked and job.blocked.detail not in self._told:
            self._told.add(job.blocked.detail)
            tell("Waiting:", job.blocked.detail)


class RerunRunner(ServerRunner):
    """One job, on the files of another that the server has."""

    def __init__(self, job_id: str, fields: dict[str, Any], url: str, task: Task) -> None:
        super().__init__(fields, url, [task])
        self._job_id = job_id

    def _send(self, task: Task, show: Progress) -> "Job":
        return self._client.rerun(self._job_id, **self._fields)
