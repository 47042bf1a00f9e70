"""Which queues have a live worker."""

import time
from collections.abc import Callable, Iterable

from sqlalchemy import Engine, delete, insert, select

from limbwise_worker.tables import WorkerRow


class Roster:
    def __init__(self, engine: Engine, lease_s: float, clock: Callable[[], float] = time.time) -> None:
        self._engine, self._lease_s, self._clock = engine, lease_s, clock

    def report(self, worker_id: str, queues: Iterable[str]) -> None:
        """The worker serves these queues, and no others, for one more lease."""
        now = self._clock()
        with self._engine.begin() as connection:
            connection.execute(delete(WorkerRow).where((WorkerRow.id == worker_id) | (WorkerRow.alive_until < now)))
            for queue in queues:
                connection.execute(insert(WorkerRow).values(id=worker_id, queue=queue, alive_until=now + self._lease_s))

    def served_queues(self) -> set[str]:
        with self._engine.connect() as connection:
            return set(connection.scalars(select(WorkerRow.queue).where(WorkerRow.alive_until >= self._clock())))
