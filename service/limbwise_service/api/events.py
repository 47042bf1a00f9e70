"""A job's progress as server-sent events."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from limbwise_service.api.errors import documented
from limbwise_service.api.jobs import PREFIX
from limbwise_service.api.lookup import NOT_FOUND, FoundRow, describe, find, pause_s
from limbwise_service.api.state import CurrentService, Owner, Service
from limbwise_service.problems import Problem, ServiceError
from limbwise_worker.database import OUTAGES

router = APIRouter(prefix=PREFIX, tags=["jobs"])

_MEDIA_TYPE = "text/event-stream"
_KEEP_ALIVE_S = 15
_EXAMPLE = 'data: {"status": "running", "progress": {"stage": "detecting", "frames_done": 45, ...}, ...}\n\n'


@router.get(
    "/{id}/events",
    response_class=StreamingResponse,
    responses={
        200: {"description": "The events.", "content": {_MEDIA_TYPE: {"example": _EXAMPLE}}},
        **documented(job_not_found=NOT_FOUND),
    },
)
async def follow_job(row: FoundRow, owner: Owner, service: CurrentService) -> StreamingResponse:
    """Each event's data is the job: as it is now, and after each change. The stream closes once the job has ended.

    If the job is deleted, the last event is named `problem`.
    """
    unbuffered = {"X-Accel-Buffering": "no"}  # or nginx would hold the events back
    return StreamingResponse(_events(service, owner, row.id), media_type=_MEDIA_TYPE, headers=unbuffered)


async def _events(service: Service, owner: str, job_id: str) -> AsyncIterator[str]:
    backend, told = service.backend, None
    sent_s = time.monotonic()
    while not service.stopping:
        job = told
        try:
            with contextlib.suppress(*OUTAGES):  # The job goes on through an outage, and so does its stream.
                job = await run_in_threadpool(lambda: describe(find(backend, owner, job_id), backend))
        except ServiceError as error:
            yield f"event: problem\ndata: {Problem.of(error.code, error.detail).model_dump_json()}\n\n"
            return
        if job != told or time.monotonic() - sent_s > _KEEP_ALIVE_S:
            yield f"data: {job.model_dump_json()}\n\n" if job and job != told else ": alive\n\n"
            told, sent_s = job, time.monotonic()
        if job and job.ended:
            return
        await asyncio.sleep(pause_s(job))
