"""From a request's body to a queued job."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from pathlib import Path

from fastapi import Request
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect

from limbwise_service.api.changes import write_changes
from limbwise_service.api.files import unless_deleted
from limbwise_service.api.form import FormWriter, check_size
from limbwise_service.api.state import Service
from limbwise_service.api.waiting import disconnection
from limbwise_service.problems import ServiceError
from limbwise_worker import submission
from limbwise_worker.fields import CHANGEABLE, FIELDS
from limbwise_worker.rerun import complete_inputs
from limbwise_worker.specs import JobSpec
from limbwise_worker.tables import JobRow

_MULTIPART = b"multipart/form-data"


async def receive_job(request: Request, service: Service, owner: str, idempotency_key: str | None) -> JobRow:
    """Check, store and queue the job in a request. A refusal leaves nothing behind."""
    boundary = _boundary(request)
    return await _submit(
        request, service, owner, idempotency_key, lambda folder: _receive(request, service, folder, boundary)
    )


async def receive_rerun(request: Request, service: Service, job: JobRow, idempotency_key: str | None) -> JobRow:
    """Likewise for a job's stored inputs, with the changes to them that are in a request."""
    backend, (kind, _) = service.backend, parse_options_header(request.headers.get("content-type"))

    async def gather(folder: Path) -> JobSpec:
        if kind == _MULTIPART:
            await _receive(request, service, folder, _boundary(request), CHANGEABLE)
        else:
            body = bytearray()
            async for chunk in _chunks(request, backend.settings.max_stall_s):
                body += chunk
                check_size("The body", len(body), backend.settings, "max_json_bytes")
            await service.run_file_work(write_changes, bytes(body), kind, folder)
        with unless_deleted():
            return await service.run_file_work(complete_inputs, backend, job, folder)

    return await _submit(request, service, str(job.owner), idempotency_key, gather)


async def _submit(
    request: Request,
    service: Service,
    owner: str,
    idempotency_key: str | None,
    gather: Callable[[Path], Awaitable[JobSpec]],
) -> JobRow:
    """`gather` puts the inputs in a scratch folder, once it is known that there is room for another job."""
    backend = service.backend
    declared_bytes = int(request.headers.get("content-length", 0))
    check_size("The upload", declared_bytes, backend.settings, "max_upload_bytes")
    backend.scratch.check_room(declared_bytes)
    await run_in_threadpool(submission.check_queue_limit, backend, owner, idempotency_key)
    with service.transfers.slot():
        async with contextmanager_in_threadpool(backend.scratch.folder()) as folder:
            spec = await gather(folder)
            with _connection_check(request) as check_wanted:
                return await service.run_file_work(
                    submission.submit, backend, folder, spec, owner, idempotency_key, check_wanted
                )


@contextlib.contextmanager
def _connection_check(request: Request) -> Iterator[Callable[[], None]]:
    """A function for any thread, which raises once the caller has gone: nobody would learn of the job."""
    gone = asyncio.create_task(disconnection(request))

    def check() -> None:
        if gone.done():
            raise ClientDisconnect

    try:
        yield check
    finally:
        gone.cancel()


async def _receive(
    request: Request, service: Service, folder: Path, boundary: bytes, fields: Collection[str] = FIELDS
) -> JobSpec:
    backend = service.backend

    def write(chunk: bytes) -> None:
        backend.scratch.check_room()
        form.write(chunk)

    try:
        with contextlib.closing(FormWriter(folder, backend.settings, boundary, fields)) as form:
            async for chunk in _chunks(request, backend.settings.max_stall_s):
                await service.priority.give_way()
                await run_in_threadpool(write, chunk)
            return form.spec()
    except FormParserError:
        raise ServiceError("malformed_form", "The body is not the multipart form that it claims to be.") from None


async def _chunks(request: Request, max_stall_s: float) -> AsyncIterator[bytes]:
    """A phone that loses its network closes nothing, and its half of a video would stay for ever."""
    stream = request.stream()
    try:
        while True:
            async with asyncio.timeout(max_stall_s):  # `wait_for` would make a task for each chunk.
                chunk = await anext(stream, b"")
            if not chunk:
                return
            yield chunk
    except TimeoutError:
        detail = f"No byte of the upload came for {max_stall_s:g} s (LIMBWISE_MAX_STALL_S). Send it again."
        raise ServiceError("upload_stalled", detail) from None


def _boundary(request: Request) -> bytes:
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind != _MULTIPART:
        raise ServiceError("unsupported_media_type", "Send multipart/form-data, as curl -F media=@FILE does.")
    if not parameters.get(b"boundary"):
        raise ServiceError("malformed_form", "Content-Type names no boundary. Let the HTTP library set that header.")
    return parameters[b"boundary"]
