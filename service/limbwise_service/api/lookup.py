"""Finding a caller's job, describing it, and waiting for it."""

import asyncio
import re
import time
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Path, Request
from fastapi.concurrency import run_in_threadpool

from limbwise_service.api.state import CurrentService, Owner
from limbwise_service.problems import Problem, ServiceError
from limbwise_service.schemas import Job, JobProgress, Work
from limbwise_worker.backend import Backend
from limbwise_worker.tables import UNFINISHED, JobRow, Status

NOT_FOUND = "There is no job with this id. It may have been deleted."
LONGEST_WAIT_S = 300
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.02, 0.25
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?(\d{1,9})', re.IGNORECASE | re.ASCII)

Watched = TypeVar("Watched", bound=Work)
JobId = Annotated[str, Path(alias="id", examples=Job.model_fields["id"].examples)]


def find(backend: Backend, owner: str, job_id: str) -> JobRow:
    """Another key's job looks like one that never was."""
    row = backend.catalogue.get(job_id) if job_id.isalnum() else None
    if row is None or row.owner != owner:
        raise ServiceError("job_not_found", NOT_FOUND)
    return row


def _found(job_id: JobId, owner: Owner, service: CurrentService) -> JobRow:
    return find(service.backend, owner, job_id)


def _succeeded(job_id: JobId, owner: Owner, service: CurrentService) -> JobRow:
    row = find(service.backend, owner, job_id)
    if row.status == Status.FAILED:
        raise ServiceError("job_failed", f"The job failed, so it has no result. {row.error_detail}")
    if row.status == Status.CANCELLED:
        raise ServiceError("job_cancelled", "The job was cancelled, so it has no result. Send it again.")
    if row.status in UNFINISHED:
        raise ServiceError("result_not_ready", f"The job is {row.status}. Poll it until it has succeeded.")
    return row


FoundRow = Annotated[JobRow, Depends(_found)]
SucceededRow = Annotated[JobRow, Depends(_succeeded)]


def state_of(row: JobRow, served: Callable[[], dict[str, int]]) -> dict[str, Any]:
    """The fields of `Work`."""
    blocked = None
    if row.status == Status.QUEUED and row.queue not in served():
        detail = f"No live worker serves the {row.queue} queue. Start one with `limbwise worker --queue {row.queue}`."
        blocked = Problem.of("no_worker", detail)
    progress = JobProgress(stage=row.stage, frames_done=row.frames_done, frames_total=row.frames_total or row.frames)
    return {"status": row.status, "progress": progress, "blocked": blocked}


def describe(row: JobRow, backend: Backend, served: Callable[[], dict[str, int]] | None = None) -> Job:
    error = Problem.of(row.error_code, row.error_detail or "") if row.error_code else None
    retention_s = backend.settings.retention_s
    expires_at = row.finished_at + retention_s if row.finished_at and retention_s else None
    state = state_of(row, served or backend.roster.workers)
    return Job.model_validate(vars(row) | row.order | state | {"error": error, "expires_at": expires_at})


class Patience:
    """How long the caller will wait for work to end: RFC 7240's `Prefer: wait=N`."""

    def __init__(self, request: Request, service: CurrentService, wait_s: int) -> None:
        self._request, self._service, self._wait_s = request, service, wait_s
        self.headers = {"Preference-Applied": f"wait={wait_s}"} if wait_s else {}

    async def watch(self, look: Callable[[], Watched]) -> Watched:
        """The work's state once it has ended or the time is up."""
        started_s, work = time.monotonic(), await run_in_threadpool(look)
        while not work.ended and time.monotonic() - started_s < self._wait_s:
            if self._service.stopping or await self._request.is_disconnected():
                break
            await asyncio.sleep(pause_s(work))
            work = await run_in_threadpool(look)
        return work


def pause_s(work: Work | None) -> float:
    """Between two looks at a row. It adds a few percent to a job's time, and a long queue adds little load."""
    if not isinstance(work, Job):
        return _LONGEST_PAUSE_S / 2
    since, share = (work.started_at, 1 / 30) if work.started_at else (work.created_at, 1 / 2)
    return min(max(share * (time.time() - since.timestamp()), _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)


async def _patience(
    request: Request,
    service: CurrentService,
    prefer: Annotated[
        str,
        Header(
            alias="Prefer",
            description=f"`wait=N` holds the answer until the work ends, for N <= {LONGEST_WAIT_S} seconds.",
            examples=["wait=10"],
        ),
    ] = "",
) -> Patience:
    asked = _WAIT.search(",".join(request.headers.getlist("prefer")) if prefer else "")
    return Patience(request, service, min(int(asked[1]), LONGEST_WAIT_S) if asked else 0)


CallersPatience = Annotated[Patience, Depends(_patience)]
