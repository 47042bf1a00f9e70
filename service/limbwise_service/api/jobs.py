"""The calls under /v1/jobs."""

from collections.abc import Iterator
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from limbwise_service.api.errors import RETRY_SOON, documented
from limbwise_service.api.spec import JOB_FORM, header
from limbwise_service.api.state import CurrentBackend
from limbwise_service.api.upload import receive_job
from limbwise_service.problems import Problem, ServiceError
from limbwise_service.schemas import Job, ResultDocument
from limbwise_worker.backend import Backend
from limbwise_worker.storage import result_name
from limbwise_worker.tables import UNFINISHED, JobRow, Status

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_CHUNK_BYTES = 1 << 20
_NOT_FOUND = "There is no job with this id. It may have been deleted."
_RETRY_AFTER = header("Retry-After", "Seconds until the next poll; absent once the job has ended.")


def _find(job_id: Annotated[str, Path(alias="id")], backend: CurrentBackend) -> JobRow:
    if row := job_id.isalnum() and backend.jobs.get(job_id):
        return row
    raise ServiceError("job_not_found", _NOT_FOUND)


FoundRow = Annotated[JobRow, Depends(_find)]


@router.post(
    "",
    status_code=202,
    openapi_extra={"requestBody": JOB_FORM},
    responses={
        202: {"description": "The job is queued.", "headers": header("Location", "The job's path.") | _RETRY_AFTER},
        **documented(
            malformed_form="The form is broken.",
            limit_exceeded="A limit is passed.",
            unsupported_media_type="The body is no multipart form.",
            invalid_options="A field is missing, unknown or at fault.",
            queue_full="Too many jobs wait.",
        ),
    },
)
async def create_job(request: Request, response: Response, backend: CurrentBackend) -> Job:
    """Upload a photo or video. What can be checked without running the job is refused here."""
    if await run_in_threadpool(backend.jobs.count_waiting) >= (most := backend.settings.max_waiting_jobs):
        detail = f"The queue is at its limit of {most:,} waiting jobs (LIMBWISE_MAX_WAITING_JOBS). Try again later."
        raise ServiceError("queue_full", detail)
    job_id = await receive_job(request, backend)
    response.headers["Location"] = f"{router.prefix}/{job_id}"
    return await run_in_threadpool(lambda: read_job(_find(job_id, backend), response, backend))


@router.get(
    "/{id}",
    responses={200: {"description": "The job.", "headers": _RETRY_AFTER}, **documented(job_not_found=_NOT_FOUND)},
)
def read_job(row: FoundRow, response: Response, backend: CurrentBackend) -> Job:
    """A job's status and progress."""
    if row.status in UNFINISHED:
        response.headers.update(RETRY_SOON)
    return _document(row, backend)


@router.get(
    "/{id}/result",
    response_model=ResultDocument,
    response_description="The result.",
    responses=documented(job_not_found=_NOT_FOUND, result_not_ready="The job has not succeeded."),
)
def read_result(row: FoundRow, backend: CurrentBackend) -> Response:
    """The joint trajectories of a job that succeeded."""
    if row.status == Status.FAILED:
        raise ServiceError("job_failed", f"The job failed, so it has no result. {row.error_detail}")
    if row.status == Status.CANCELLED:
        raise ServiceError("job_cancelled", "The job was cancelled, so it has no result. Send it again.")
    if row.status in UNFINISHED:
        raise ServiceError("result_not_ready", f"The job is {row.status}. Poll it until it has succeeded.")
    try:
        file = backend.storage.open(row.id, result_name(str(row.claim)), "rb")
    except FileNotFoundError:
        raise ServiceError("job_not_found", "The job's files have been deleted.") from None
    return StreamingResponse(_chunks(file), media_type="application/json")


@router.post(
    "/{id}/cancel",
    response_description="The cancelled job.",
    responses=documented(job_not_found=_NOT_FOUND, job_finished="The job has already succeeded or failed."),
)
def cancel_job(row: FoundRow, backend: CurrentBackend) -> Job:
    """Stop a job and keep its record. Its worker is free after the frame that it is on."""
    backend.jobs.cancel(row.id)
    row = _find(row.id, backend)
    if row.status != Status.CANCELLED:
        raise ServiceError("job_finished", f"The job has already {row.status}. Delete it to remove it.")
    return _document(row, backend)


@router.delete(
    "/{id}", status_code=204, response_description="The job is gone.", responses=documented(job_not_found=_NOT_FOUND)
)
def delete_job(row: FoundRow, backend: CurrentBackend) -> None:
    """Remove a job with all its files, and stop it if it runs."""
    backend.remove(row.id)


def _document(row: JobRow, backend: Backend) -> Job:
    blocked = None
    if row.status in UNFINISHED and row.queue not in backend.roster.served_queues():
        detail = f"No live worker serves the {row.queue} queue. Start one with `limbwise worker --queue {row.queue}`."
        blocked = Problem.of("no_worker", detail)
    error = Problem.of(row.error_code, row.error_detail or "") if row.error_code else None
    return Job.model_validate(vars(row) | {"progress": vars(row), "error": error, "blocked": blocked})


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
