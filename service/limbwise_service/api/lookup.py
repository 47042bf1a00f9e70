"""Finding a caller's job and describing it."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Path

from limbwise_service.api.state import CurrentService, Owner
from limbwise_service.problems import Problem, ServiceError
from limbwise_service.schemas import Job, JobProgress
from limbwise_worker.backend import Backend
from limbwise_worker.tables import UNFINISHED, JobRow, Status

NOT_FOUND = "There is no job with this id. It may have been deleted."
JobId = Annotated[str, Path(alias="id", examples=Job.model_fields["id"].examples)]


def find(backend: Backend, owner: str, job_id: str) -> JobRow:
    return owned(backend.queries.get(job_id) if job_id.isalnum() else None, owner)


def owned(row: JobRow | None, owner: str) -> JobRow:
    """Another key's job looks like one that never was."""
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
    state = state_of(row, served or backend.worker_registry.workers)
    return Job.model_validate(vars(row) | row.spec | state | {"error": error, "expires_at": expires_at})
