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
from limbwise_service.api.lookup import NOT_FOUND, JobId, describe, find, owned
from limbwise_service.api.state import CurrentService, Owner, RequestScope, Service
from limbwise_service.api.watcher import Subscription
from limbwise_service.problems import Problem, ServiceError
from limbwise_service.schemas import Job

router = APIRouter(prefix=PREFIX, tags=["jobs"])

_MEDIA_TYPE = "text/event-stream"
_KEEP_ALIVE_S = 15
_EXAMPLE = 'data: {"status": "running", "progress": {"stage": "detecting", "frames_done": 45, ...}, ...}\n\n'


@router.get(
    "/{id}/events",
    response_class=StreamingResponse,
    responses={
        200: {"description": "The events.", "content": {_MEDIA_TYPE: {"example": _EXAMPLE}}},
        **documented(job_not_found=NOT_FOUND, not_ready="The server can hold no more streams."),
    },
)
async def follow_job(job_id: JobId, owner: Owner, service: CurrentService, scope: RequestScope) -> StreamingResponse:
    """Each event's data is the job: as it is now, and after each change. The stream closes once the job has ended.

    If the job is deleted, the last event is named `problem`.
    """
    backend = service.backend
    scope.enter_context(service.waiters.slot())
    job = await run_in_threadpool(lambda: describe(find(backend, owner, job_id), backend))
    subscription = scope.enter_context(service.watcher.subscribe(job_id))
    unbuffered = {"X-Accel-Buffering": "no"}  # or nginx would hold the events back
    events = _events(service, owner, job, subscription, subscription.changed)
    return StreamingResponse(events, media_type=_MEDIA_TYPE, headers=unbuffered)


async def _events(
    service: Service, owner: str, job: Job, subscription: Subscription, changed: asyncio.Event
) -> AsyncIterator[str]:
    """`changed` dates from when `job` was read, so that no change is missed while the answer begins."""
    watcher, sent, sent_s = service.watcher, None, time.monotonic()
    while True:
        if job != sent or time.monotonic() - sent_s >= _KEEP_ALIVE_S:
            yield f"data: {job.model_dump_json()}\n\n" if job != sent else ": alive\n\n"
            sent, sent_s = job, time.monotonic()
        if job.ended:
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(sent_s + _KEEP_ALIVE_S - time.monotonic()):
                await changed.wait()
        if watcher.stopping:
            return
        changed = subscription.changed
        if subscription.row or subscription.ended.is_set():
            try:
                job = describe(owned(subscription.row, owner), service.backend, lambda: watcher.workers)
            except ServiceError as error:
                yield f"event: problem\ndata: {Problem.of(error.code, error.detail).model_dump_json()}\n\n"
                return
