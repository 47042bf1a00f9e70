"""Making, reading, listing and ending jobs."""

import functools
import json
import logging
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from limbwise_service.api.errors import RETRY_SOON, documented
from limbwise_service.api.files import unless_deleted
from limbwise_service.api.lookup import NOT_FOUND, FoundRow, JobId, describe, find
from limbwise_service.api.spec import JOB_FORM, POSE_LIST, RERUN_BODY, RETRY_AFTER, header
from limbwise_service.api.state import CurrentService, Owner
from limbwise_service.api.upload import receive_job, receive_rerun
from limbwise_service.api.waiting import PreferredWait, Wait
from limbwise_service.problems import ServiceError
from limbwise_service.schemas import Job, JobPage, JobStatus
from limbwise_worker.backend import Backend
from limbwise_worker.database import OUTAGES
from limbwise_worker.logs import about_job
from limbwise_worker.rerun import stored_poses
from limbwise_worker.tables import JobRow, Status

PREFIX = "/v1/jobs"
router = APIRouter(prefix=PREFIX, tags=["jobs"])
log = logging.getLogger(__name__)

_LOCATION = header("Location", "The job's path.", f"{PREFIX}/5f0c1e7a9b3d4c58a2e6f41b7d09c3ee")
IdempotencyKey = Annotated[
    str,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="Any text of yours. Sending it again with the same form gives the same job, and makes no other.",
        examples=["patient-17-visit-2"],
    ),
]


def _acceptance(**problems: str) -> dict[int | str, dict[str, Any]]:
    return {
        200: {"description": "The job ended within `Prefer: wait`.", "model": Job, "headers": _LOCATION},
        202: {"description": "The job is accepted.", "headers": _LOCATION | RETRY_AFTER},
        **documented(
            malformed_form="The form is broken.",
            upload_stalled="The upload came to a halt.",
            limit_exceeded="A limit is passed.",
            unsupported_media_type="The body is of a type that this call does not take.",
            invalid_options="A field is missing, unknown or at fault, or the Idempotency-Key came with another form.",
            queue_full="Too many of your jobs wait.",
            storage_full="The server's disk is full.",
            keyless=False,
            **problems,
        ),
    }


@router.post("", status_code=202, openapi_extra={"requestBody": JOB_FORM}, responses=_acceptance())
async def create_job(
    request: Request,
    response: Response,
    owner: Owner,
    service: CurrentService,
    wait: PreferredWait,
    idempotency_key: IdempotencyKey = "",
) -> Job:
    """Upload a photo or video for each camera. What can be checked without running the job is refused here."""
    row = await receive_job(request, service, owner, idempotency_key or None)
    return await _accepted(row, response, service.backend, owner, wait)


@router.post(
    "/{id}/rerun",
    status_code=202,
    openapi_extra={"requestBody": RERUN_BODY},
    responses=_acceptance(job_not_found=NOT_FOUND),
)
async def rerun_job(
    first: FoundRow,
    request: Request,
    response: Response,
    owner: Owner,
    service: CurrentService,
    wait: PreferredWait,
    idempotency_key: IdempotencyKey = "",
) -> Job:
    """A new job on this job's files, with no upload. What is not sent is kept. Either job can be deleted alone."""
    row = await receive_rerun(request, service, first, idempotency_key or None)
    return await _accepted(row, response, service.backend, owner, wait)


async def _accepted(row: JobRow, response: Response, backend: Backend, owner: str, wait: Wait) -> Job:
    job = describe(row, backend, lambda: {row.queue: 1})
    try:
        job = await wait.until_ended(row.id, lambda: describe(find(backend, owner, row.id), backend))
    except OUTAGES:
        log.warning("The database went away after job %s was accepted.", row.id)  # The caller must still learn its id.
    response.headers.update({"Location": f"{PREFIX}/{row.id}"} | wait.headers | ({} if job.ended else RETRY_SOON))
    response.status_code = 200 if job.ended and wait.wait_s else 202
    return job


@router.get("", response_description="A page of jobs.", responses=documented(invalid_parameter="A parameter is wrong."))
def list_jobs(
    owner: Owner,
    service: CurrentService,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most jobs on the page.", examples=[20])] = 50,
    cursor: Annotated[
        str,
        Query(
            pattern=r"^([0-9]{1,12}\.[0-9]{1,20}_[0-9a-f]{32})?$",
            description="The page before's `next_cursor`.",
            examples=["1799055000.25_5f0c1e7a9b3d4c58a2e6f41b7d09c3ee"],
        ),
    ] = "",
    status: Annotated[JobStatus | None, Query(description="Only jobs in this state.", examples=["succeeded"])] = None,
) -> JobPage:
    """Your jobs, newest first."""
    backend, (created_at, _, job_id) = service.backend, cursor.partition("_")
    rows = backend.queries.newest(owner, limit + 1, (float(created_at), job_id) if cursor else None, status)
    served = functools.cache(backend.worker_registry.workers)
    next_cursor = f"{rows[limit - 1].created_at!r}_{rows[limit - 1].id}" if len(rows) > limit else None
    return JobPage(jobs=[describe(row, backend, served) for row in rows[:limit]], next_cursor=next_cursor)


@router.get(
    "/{id}",
    responses={200: {"description": "The job.", "headers": RETRY_AFTER}, **documented(job_not_found=NOT_FOUND)},
)
async def read_job(
    job_id: JobId, response: Response, owner: Owner, service: CurrentService, wait: PreferredWait
) -> Job:
    """A job's status and progress."""
    job = await wait.until_ended(job_id, lambda: describe(find(service.backend, owner, job_id), service.backend))
    response.headers.update(wait.headers | ({} if job.ended else RETRY_SOON))
    return job


@router.get(
    "/{id}/initial_pose",
    response_class=Response,
    responses={200: {"description": "The poses.", "content": POSE_LIST}, **documented(job_not_found=NOT_FOUND)},
)
def read_poses(row: FoundRow, service: CurrentService) -> Response:
    """The poses that the job was sent with, as a list. To add a correction, rerun the job with one more."""
    with unless_deleted():
        return Response(json.dumps(stored_poses(service.backend, row)), media_type="application/json")


@router.post(
    "/{id}/cancel",
    response_description="The cancelled job.",
    responses=documented(job_not_found=NOT_FOUND, job_finished="The job has already succeeded or failed."),
)
def cancel_job(row: FoundRow, owner: Owner, service: CurrentService) -> Job:
    """Stop a job and keep its record. Its worker is free after the frame that it is on."""
    service.backend.jobs.cancel(row.id)
    row = find(service.backend, owner, row.id)
    if row.status != Status.CANCELLED:
        raise ServiceError("job_finished", f"The job has already {row.status}. Delete it to remove it.")
    return describe(row, service.backend)


@router.delete(
    "/{id}", status_code=204, response_description="The job is gone.", responses=documented(job_not_found=NOT_FOUND)
)
async def delete_job(row: FoundRow, service: CurrentService) -> None:
    """Remove a job with its uploads, result and exports, and stop it if it runs."""
    with about_job(row.id):
        await run_in_threadpool(service.backend.remove, row.id)
        log.info("Deleted.")
