"""Which queues have a live worker."""

import time
from collections.abc import Callable, Collection

from sqlalchemy import Engine, delete, func, insert, select
from sqlalchemy.orm import Session

from limbwise_worker.database import write
from limbwise_worker.tables import WorkerRow


class WorkerRegistry:
    def __init__(self, engine: Engine, lease_s: float, clock: Callable[[], float] = time.time) -> None:
        self._engine, self._lease_s, self._clock = engine, lease_s, clock

    def report(self, worker_id: str, queues: Collection[str], warm: bool = True) -> None:
        """The worker serves these queues, and no others, for one more lease."""
        now = self._clock()

        def replace(session: Session) -> None:
            session.execute(delete(WorkerRow).where((WorkerRow.id == worker_id) | (WorkerRow.alive_until < now)))
            for queue in queues:
                row = {"id": worker_id, "queue": queue, "warm": warm, "alive_until": now + self._lease_s}
                session.execute(insert(WorkerRow).values(row))

        write(self._engine, replace)

    def workers(self, warm_only: bool = False) -> dict[str, int]:
        """How many serve each queue that has any."""
        query = select(WorkerRow.queue, func.count()).where(WorkerRow.alive_until >= self._clock())
        query = query.where(WorkerRow.warm) if warm_only else query
        with self._engine.connect() as connection:
            return dict(connection.execute(query.group_by(WorkerRow.queue)).all())
