"""The database, the storage and the broker, and the steps that span them."""

import contextlib
import logging
from collections.abc import Callable
from pathlib import Path

from kombu.exceptions import OperationalError
from sqlalchemy import inspect
from sqlalchemy.exc import DBAPIError

from limbwise_worker.broker import Broker
from limbwise_worker.database import connect, erase_old_rows, migrate
from limbwise_worker.disk_reserve import RESERVE_BYTES, fill_reserve
from limbwise_worker.faults import is_disk_full
from limbwise_worker.jobs import Jobs
from limbwise_worker.process_pool import ProcessPool
from limbwise_worker.queries import JobQueries
from limbwise_worker.queues import CPU
from limbwise_worker.scratch import Scratch
from limbwise_worker.settings import Settings
from limbwise_worker.storage import open_storage
from limbwise_worker.tables import JobRow
from limbwise_worker.worker_registry import WorkerRegistry

log = logging.getLogger(__name__)


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = connect(settings)
        self.queries = JobQueries(self.database)
        self.jobs = Jobs(self.database, settings.lease_s)
        self.worker_registry = WorkerRegistry(self.database, settings.lease_s)
        self.storage = open_storage(settings)
        self.scratch = Scratch(settings)
        self.broker = Broker(settings)
        self.process_pool = ProcessPool(settings)

    @classmethod
    def migrated(cls, settings: Settings) -> "Backend":
        backend = cls(settings)
        migrate(backend.database, settings)
        backend.refill_reserve()
        return backend

    def refill_reserve(self) -> None:
        """Where the disk has room for it, beyond what uploads leave free."""
        with contextlib.suppress(OSError):
            self.scratch.check_room(RESERVE_BYTES)
            fill_reserve(self.database)

    def publish(self, queue: str) -> None:
        try:
            self.broker.publish(queue)
        except (OperationalError, OSError) as error:
            log.warning("It waits until the broker is back: %s", error)

    def keep(self, job_id: str, name: str, source: Path) -> None:
        """Add a file to a job, unless that was deleted meanwhile."""
        self.storage.put(job_id, name, source)
        if not self.queries.get(job_id):
            self.storage.remove(job_id)

    def remove(self, job_id: str) -> None:
        """In an order that lets the sweep finish what a crash cuts short."""
        try:
            self.jobs.mark_deleted(job_id)
        except DBAPIError as error:
            if not is_disk_full(error):
                raise
            self.storage.remove(job_id)  # That makes room to record it.
            self.jobs.mark_deleted(job_id)
        self.storage.remove(job_id)
        erase_old_rows(self.database)

    def has_tables(self) -> bool:
        return inspect(self.database).has_table(JobRow.__tablename__)

    def broken_parts(self) -> dict[str, Exception]:
        """Which of the three do not work now, and why."""
        checks: dict[str, Callable[[], object]] = {
            "database": self.has_tables,
            "broker": lambda: self.broker.depth(CPU),
            "storage": self._store,
        }
        broken = {}
        for part, check in checks.items():
            try:
                check()
            except Exception as error:  # Every driver has errors of its own.
                broken[part] = error
        return broken

    def _store(self) -> None:
        self.scratch.check_room()
        with self.scratch.folder() as folder:
            self.storage.check(folder)
