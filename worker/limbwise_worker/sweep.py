"""Mending what crashes leave behind. The API and every worker do it, and any number may at once."""

import logging
import threading
import time

from limbwise_worker.backend import Backend
from limbwise_worker.logs import about_job
from limbwise_worker.routine import Chore, round_s
from limbwise_worker.tables import Status

_MOST_EXPIRIES_A_ROUND = 100
_GRACE_LEASES = 0.5
log = logging.getLogger(__name__)


class Sweep:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._database_up_since_s = time.monotonic()
        self._chores = [
            Chore("Taking back lapsed jobs", self._take_back),
            Chore("Announcing waiting jobs", self._announce),
            Chore("Removing deleted jobs", self._remove),
            Chore("Clearing the scratch folder", backend.scratch.clear_abandoned),
        ]

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self.once()
            stopping.wait(round_s(self._backend.settings.lease_s))

    def once(self) -> None:
        for chore in self._chores:
            chore()

    def _take_back(self) -> None:
        """A worker that could not renew its lease because the database was away first gets the time to do so."""
        jobs, lease_s, began_s = self._backend.jobs, self._backend.settings.lease_s, time.monotonic()
        try:
            jobs.forget_failed_exports()
        except Exception:
            self._database_up_since_s = float("inf")
            raise
        if self._database_up_since_s > began_s or time.monotonic() - began_s > lease_s * _GRACE_LEASES:
            self._database_up_since_s = time.monotonic()  # It is back, or it held that call up.
        if time.monotonic() - self._database_up_since_s < lease_s * _GRACE_LEASES:
            return
        for row in jobs.take_back_lapsed():
            with about_job(row.folder):
                log.warning("The worker of attempt %s fell silent. It is now %s.", row.attempts, row.status)
                if row.status == Status.QUEUED:
                    self._backend.announce(row.id, row.queue)

    def _announce(self) -> None:
        backend = self._backend
        for queue, waiting in backend.catalogue.waiting_by_queue().items():
            # A long queue is no loss, and announcing it over and over would flood the broker.
            if waiting > backend.broker.depth(queue):
                for job_id in backend.jobs.due_for_announcing(queue):
                    backend.broker.announce(job_id, queue)

    def _remove(self) -> None:
        backend = self._backend
        if backend.settings.retention_s:
            for job_id in backend.jobs.expired(backend.settings.retention_s, _MOST_EXPIRIES_A_ROUND):
                with about_job(job_id):
                    backend.remove(job_id)
                    log.info("Deleted, as LIMBWISE_RETENTION_S has passed.")
        for job_id in backend.jobs.due_for_removal():
            backend.storage.remove(job_id)
            backend.jobs.forget(job_id)
