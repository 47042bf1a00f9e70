"""One attempt at one job, or at one of its exports."""

import logging
import math
import time
from collections.abc import Callable
from typing import TypeVar

from limbwise import LimbwiseError
from limbwise_worker.backend import Backend
from limbwise_worker.database import OUTAGES
from limbwise_worker.faults import STORAGE_FULL, ServiceFaultError, StorageAwayError, is_disk_full
from limbwise_worker.heartbeat import ClaimLostError, Heartbeat
from limbwise_worker.logs import about_job
from limbwise_worker.specs import ExportSpec, JobSpec
from limbwise_worker.tables import JobRow, Status

Value = TypeVar("Value")
_RETRY_S = 0.25
_STORAGE_TIMEOUT_LEASES = 20
log = logging.getLogger(__name__)


def attempt_next(backend: Backend, queue: str, process_id: str) -> None:
    """Run the job whose turn it is, if any waits."""
    while job_id := _retrying(OUTAGES, lambda: backend.queries.next_in_turn(queue)):
        if attempt(backend, job_id, process_id):
            return


def attempt(backend: Backend, job_id: str, process_id: str) -> bool:
    """Run the job and record how it ended. False where it no longer waited."""
    claim = _retrying(OUTAGES, lambda: backend.jobs.claim(job_id, process_id))
    if claim is None:
        return False
    work = f"The export {claim.spec['name']}" if claim.parent_id else "The job"
    with about_job(claim.folder):
        log.info("%s starts attempt %s.", work, claim.attempts)
        started_s = time.monotonic()
        try:
            _run(backend, claim)
            log.info("%s succeeded in %.1f s.", work, time.monotonic() - started_s)
        except Exception as error:
            code, detail = _problem(error, claim)
            # Deleting a job pulls its files from under it. Then the claim is void, and there is no fault to log.
            if _retrying(OUTAGES, lambda: _holds(backend, claim)):
                log.warning("%s failed: %s.", work, code, exc_info=code == "internal_error")
                _retrying(OUTAGES, lambda: backend.jobs.fail(claim, code, detail))
            else:
                log.info("%s was stopped.", work)
    return True


def _holds(backend: Backend, claim: JobRow) -> bool:
    row = backend.queries.get(claim.id)
    return row is not None and (row.claim, row.status) == (claim.claim, Status.RUNNING)


def _run(backend: Backend, claim: JobRow) -> None:
    spec = ExportSpec(**claim.spec) if claim.parent_id else JobSpec(**claim.spec)
    storage, settings = backend.storage, backend.settings

    def retrying_storage(step: Callable[[], Value]) -> Value:
        return _retrying(StorageAwayError, step, settings.lease_s * _STORAGE_TIMEOUT_LEASES, heartbeat.check)

    with Heartbeat(backend.jobs, claim, settings.max_run_s) as heartbeat, backend.scratch.folder() as scratch:
        folder = retrying_storage(lambda: storage.on_disk(claim.folder, spec.inputs, scratch))
        spec.run(folder, scratch / claim.output, settings, heartbeat.report)
        retrying_storage(lambda: storage.put(claim.folder, claim.output, scratch / claim.output))
    if not _retrying(OUTAGES, lambda: backend.jobs.succeed(claim)):
        storage.remove(claim.folder, claim.output)
        raise ClaimLostError


def _retrying(
    outages: type[Exception] | tuple[type[Exception], ...],
    step: Callable[[], Value],
    timeout_s: float = math.inf,
    between: Callable[[], None] = lambda: None,
) -> Value:
    """Hours of work are not thrown away because a server is restarting."""
    deadline_s = time.monotonic() + timeout_s
    while True:
        try:
            return step()
        except outages:
            if time.monotonic() > deadline_s:
                raise
        between()
        time.sleep(_RETRY_S)


def _problem(error: Exception, claim: JobRow) -> tuple[str, str]:
    if isinstance(error, LimbwiseError | ServiceFaultError):
        return error.code, error.detail
    if is_disk_full(error):
        return "storage_full", STORAGE_FULL
    if isinstance(error, MemoryError):
        return "limit_exceeded", "The worker ran out of memory. Raise stride, or choose a part with start_s and end_s."
    return "internal_error", f"The worker hit a fault. Its log has the cause under {claim.folder}."
