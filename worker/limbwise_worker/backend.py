"""The database, the storage and the broker, and the steps that span them."""

import logging
from pathlib import Path

from kombu.exceptions import OperationalError

from limbwise.inputs.request import Request, prepare
from limbwise_worker.broker import QUEUE_OF_RENDERER, QUEUES, Broker
from limbwise_worker.database import connect, migrate
from limbwise_worker.fields import FIELDS
from limbwise_worker.jobs import Jobs
from limbwise_worker.roster import Roster
from limbwise_worker.settings import Settings
from limbwise_worker.storage import Storage

_VIEW_NAME = "view_name"
log = logging.getLogger(__name__)


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = connect(settings)
        self.jobs = Jobs(self.database, settings.lease_s)
        self.roster = Roster(self.database, settings.lease_s)
        self.storage = Storage(settings)
        self.broker = Broker(settings)

    @classmethod
    def migrated(cls, settings: Settings) -> "Backend":
        backend = cls(settings)
        migrate(backend.database, settings)
        return backend

    def reserve(self) -> str:
        """The id of a new, empty folder. Store the fields in it, then `submit` or `remove` it."""
        job_id = self.jobs.reserve()
        self.storage.create(job_id)
        return job_id

    def submit(self, job_id: str, view_name: str) -> None:
        """Queue a job whose fields are stored, or raise `LimbwiseError` where they are at fault."""
        self.storage.write(job_id, _VIEW_NAME, view_name.encode())
        with self.storage.on_disk(job_id) as folder:
            request = self.read_request(folder)
        # The renderer is settled here, so that a worker with another default cannot change it.
        self.storage.write(job_id, "options", request.options.model_dump_json(exclude_unset=True).encode())
        queue = QUEUE_OF_RENDERER[request.options.renderer or self.settings.renderer]
        self.jobs.enqueue(job_id, queue, len(request.frames))
        try:
            self.broker.announce(job_id, queue)
        except (OperationalError, OSError) as error:
            log.warning("Job %s waits until the broker is back: %s", job_id, error)

    def read_request(self, folder: Path) -> Request:
        paths = {name: folder / name for name in FIELDS if (folder / name).exists()}
        return prepare(name=(folder / _VIEW_NAME).read_bytes().decode(), limits=self.settings, **paths)

    def remove(self, job_id: str) -> None:
        """In an order that lets the sweep finish what a crash cuts short."""
        self.jobs.unlist(job_id)
        self.storage.remove(job_id)
        self.jobs.forget(job_id)

    def sweep(self) -> None:
        """Mend what crashes leave behind. Any number of processes may do so at once."""
        self.jobs.take_back_lapsed()
        for queue in QUEUES:
            # A long queue is no loss, and announcing it over and over would flood the broker.
            if (waiting := self.jobs.count_waiting(queue)) and waiting > self.broker.depth(queue):
                for job_id in self.jobs.due_for_announcing(queue):
                    self.broker.announce(job_id, queue)
        for job_id in self.jobs.due_for_removal():
            self.remove(job_id)
