"""One attempt at one job."""

import logging

from limbwise import LimbwiseError, pipeline
from limbwise_worker.backend import Backend
from limbwise_worker.heartbeat import ClaimLostError, Heartbeat
from limbwise_worker.jobs import Claim
from limbwise_worker.storage import result_name

log = logging.getLogger(__name__)


def attempt(backend: Backend, job_id: str, worker_id: str) -> None:
    """Run the job if it still waits, and record how it ended."""
    claim = backend.jobs.claim(job_id, worker_id)
    if claim is None:
        return
    try:
        _run(backend, claim)
        log.info("Job %s succeeded.", job_id)
    except LimbwiseError as error:
        if backend.jobs.fail(claim, error.code, error.detail):
            log.info("Job %s failed: %s.", job_id, error.code)
    except ClaimLostError:
        log.info("Job %s was stopped.", job_id)
    except Exception:
        # Deleting a job pulls its files from under it. Then the claim is void, and there is no fault to log.
        if backend.jobs.fail(claim, "internal_error", f"The worker hit a fault. Its log has the cause under {job_id}."):
            log.exception("Job %s hit a fault.", job_id)


def _run(backend: Backend, claim: Claim) -> None:
    job_id, name = claim.job_id, result_name(claim.token)
    with Heartbeat(backend.jobs, claim, backend.settings.max_run_s) as heartbeat:
        with backend.storage.on_disk(job_id) as folder:
            result = pipeline.run(backend.read_request(folder), heartbeat.report)
        backend.storage.write(job_id, name, result.to_json())
    if not backend.jobs.succeed(claim, len(result.time_s)):
        if backend.jobs.get(job_id):
            backend.storage.remove(job_id, name)
        else:  # deleted while the result was being written
            backend.storage.remove(job_id)
        raise ClaimLostError
