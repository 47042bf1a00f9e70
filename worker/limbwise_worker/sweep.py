"""Recovery after crashes. The API and every worker do it, and any number may at once."""

import contextlib
import logging
import math
import time
from collections.abc import Iterator

from limbwise_worker.backend import Backend
from limbwise_worker.database import erase_old_rows
from limbwise_worker.logs import about_job
from limbwise_worker.periodic import PeriodicTask, in_background, interval_s
from limbwise_worker.tables import Status

_MOST_EXPIRIES_A_ROUND = 100
log = logging.getLogger(__name__)


class Sweep:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._database_seen_s, self._database_steady_since_s = -math.inf, math.inf

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Each task has a thread, so that a server which hangs holds up only the one that needs it."""
        tasks = {
            "Requeuing lapsed jobs": self.requeue,
            "Replacing lost messages": self.publish,
            "Removing deleted jobs": self.remove,
            "Clearing the scratch folder": self._backend.scratch.clear_abandoned,
            "Refilling the disk reserve": self._backend.refill_reserve,
        }
        with contextlib.ExitStack() as threads:
            for name, step in tasks.items():
                threads.enter_context(
                    in_background(PeriodicTask(name, step).every(interval_s(self._backend.settings.lease_s)))
                )
            yield

    def requeue(self) -> None:
        """A worker that could not renew its lease because the database was away first gets the time to do so."""
        jobs, grace_s = self._backend.jobs, self._backend.settings.lease_s / 2
        jobs.purge_failed_exports()
        now_s = time.monotonic()
        if now_s - self._database_seen_s > grace_s:
            self._database_steady_since_s = now_s
        self._database_seen_s = now_s
        if now_s - self._database_steady_since_s < grace_s:
            return
        for row in jobs.requeue_lapsed():
            with about_job(row.folder):
                log.warning("The worker of attempt %s fell silent. It is now %s.", row.attempts, row.status)
                if row.status == Status.QUEUED:
                    self._backend.publish(row.queue)

    def publish(self) -> None:
        """Replace the messages that the broker has lost, so that it has one for each waiting job."""
        broker = self._backend.broker
        for queue, waiting in self._backend.queries.waiting_by_queue().items():
            for _ in range(waiting - broker.depth(queue)):
                broker.publish(queue)

    def remove(self) -> None:
        backend = self._backend
        if backend.settings.retention_s:
            for job_id in backend.jobs.expired(backend.settings.retention_s, _MOST_EXPIRIES_A_ROUND):
                with about_job(job_id):
                    backend.remove(job_id)
                    log.info("Deleted, as LIMBWISE_RETENTION_S has passed.")
        if due := backend.jobs.due_for_removal():
            for job_id in due:
                backend.storage.remove(job_id)
                backend.jobs.purge(job_id)
            erase_old_rows(backend.database)
