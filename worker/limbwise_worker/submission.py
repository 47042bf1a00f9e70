"""Submitting work: an upload becomes a job, and a request for an export becomes a file or a job of its own."""

import contextlib
import hashlib
import logging
from collections.abc import Callable
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from limbwise.exports import EXPORTS
from limbwise.limits import Limits
from limbwise.priors.model import bundled
from limbwise_worker.backend import Backend
from limbwise_worker.faults import ServiceFaultError
from limbwise_worker.logs import about_job
from limbwise_worker.process_pool import ProcessDiedError
from limbwise_worker.queues import EXPORT, PHOTO, queue_of
from limbwise_worker.specs import ExportSpec, FramesSpec, JobSpec, PersonSpec, digest
from limbwise_worker.tables import JobRow

Value = TypeVar("Value")
log = logging.getLogger(__name__)


def warm_up() -> None:
    """For the pool's process, which loads this module to call it and is then ready for the first upload."""
    bundled()
    import_module("limbwise.media.video")


def check_queue_limit(backend: Backend, owner: str, idempotency_key: str | None = None) -> None:
    """Refuse an owner who has too many jobs waiting, unless this repeats one of them."""
    full = backend.queries.count_waiting(owner) >= backend.settings.max_waiting_jobs
    if full and not _earlier(backend, owner, idempotency_key):
        raise _queue_full(backend)


def submit(
    backend: Backend,
    folder: Path,
    spec: JobSpec,
    owner: str,
    idempotency_key: str | None = None,
    check_wanted: Callable[[], None] = lambda: None,
) -> JobRow:
    """Check, store and queue the inputs in a scratch folder. Raises `LimbwiseError` where they are at fault.

    `check_wanted` is called before each slow step and before the job is queued. If it raises, nothing is kept.
    """
    check_wanted()
    fingerprint = _fingerprint(folder, spec) if idempotency_key else None
    row = _earlier(backend, owner, idempotency_key)
    if row is None:
        crash = ServiceFaultError("unreadable_media", "Reading the upload crashed the decoder. Encode it anew.")
        facts = _in_subprocess(backend, "Checking the upload", crash, _check, folder, spec, _limits(backend))
        facts |= {"owner": owner, "idempotency_key": idempotency_key and digest(owner, idempotency_key)}
        row = _queue(backend, folder, facts | {"fingerprint": fingerprint}, check_wanted)
        row = row or _earlier(backend, owner, idempotency_key)
    if row is None:  # Others came in since the limit was checked.
        raise _queue_full(backend)
    if row.fingerprint != fingerprint:
        detail = "This Idempotency-Key came with other content before. Use a new key for each job."
        raise ServiceFaultError("idempotency_key_reused", detail)
    return row


def data_export(backend: Backend, job_id: str, spec: ExportSpec | PersonSpec | FramesSpec) -> BinaryIO:
    """A file that is quick to make from the result, made now unless it was made before."""
    name = f"export-{spec.id}"
    with contextlib.suppress(FileNotFoundError):
        return backend.storage.open(job_id, name)
    with backend.scratch.folder() as scratch:
        folder = backend.storage.on_disk(job_id, spec.inputs, scratch)
        crash = ServiceFaultError("internal_error", "Writing the export crashed, perhaps for want of memory.")
        _in_subprocess(backend, "Writing the export", crash, spec.run, folder, scratch / name, _limits(backend))
        backend.keep(job_id, name, scratch / name)
    return backend.storage.open(job_id, name)


def footage_export(backend: Backend, job: JobRow, spec: ExportSpec) -> JobRow:
    """The row of an export that a worker makes, queued now unless it was asked for before."""
    while (row := backend.queries.get(spec.id)) is None:
        queue = PHOTO if EXPORTS[spec.name].is_picture else EXPORT
        queued = backend.jobs.enqueue_export(job, spec, queue)
        if not backend.queries.get(job.id):
            backend.jobs.mark_deleted(job.id)
            raise FileNotFoundError
        if queued:
            with about_job(job.id):
                backend.publish(queue)
    return row


def _queue_full(backend: Backend) -> ServiceFaultError:
    limit = f"{backend.settings.max_waiting_jobs:,} waiting jobs (LIMBWISE_MAX_WAITING_JOBS)"
    return ServiceFaultError("queue_full", f"You are at the limit of {limit}. Try again later.")


def _earlier(backend: Backend, owner: str, idempotency_key: str | None) -> JobRow | None:
    return backend.queries.with_idempotency_key(digest(owner, idempotency_key)) if idempotency_key else None


def _fingerprint(folder: Path, spec: JobSpec) -> str:
    contents = []
    for name in sorted(spec.inputs):
        with (folder / name).open("rb") as file:
            contents.append((name, hashlib.file_digest(file, "sha256").hexdigest()))
    return digest(spec.views, contents)


def _limits(backend: Backend) -> Limits:
    return Limits.model_construct(**{name: getattr(backend.settings, name) for name in Limits.model_fields})


def _in_subprocess(
    backend: Backend, task: str, crash: Exception, function: Callable[..., Value], *arguments: Any
) -> Value:
    try:
        try:
            return backend.process_pool.call(function, *arguments)
        except ProcessDiedError as error:
            if error.timed_out:
                raise
            # The first process may have been killed for no fault of the input.
            return backend.process_pool.call(function, *arguments)
    except ProcessDiedError as error:
        log.warning("%s failed. %s", task, error)
        detail = f"{task} took longer than the limit of {backend.settings.max_check_s:g} s (LIMBWISE_MAX_CHECK_S)."
        raise ServiceFaultError("limit_exceeded", detail) if error.timed_out else crash from None


def _check(folder: Path, spec: JobSpec, limits: Limits) -> dict[str, Any]:
    """The facts for a job's row."""
    request = spec.request(folder, limits)
    options, photo = request.options, len(request.frames) == 1
    # The renderer is settled here, so that a worker with another default cannot change it.
    (folder / "options").write_text(options.model_dump_json(exclude_unset=True))
    inputs = list(dict.fromkeys([*spec.inputs, "options"]))
    spec = JobSpec(inputs, [recording.name for recording in request.recordings], options.method, photo)
    return {"spec": asdict(spec), "queue": queue_of(options.renderer, photo), "frames": len(request.frames)}


def _queue(backend: Backend, folder: Path, facts: dict[str, Any], check_wanted: Callable[[], None]) -> JobRow | None:
    check_wanted()
    job_id, row = backend.jobs.reserve(), None
    with about_job(job_id):
        try:
            backend.storage.create(job_id)
            for name in facts["spec"]["inputs"]:
                backend.storage.put(job_id, name, folder / name)
                check_wanted()
            row = backend.jobs.enqueue(job_id, most_waiting=backend.settings.max_waiting_jobs, **facts)
        finally:
            if row is None:
                backend.remove(job_id)
        if row:
            log.info("Queued on %s.", row.queue)
            backend.publish(row.queue)
    return row
