"""Read-only queries on jobs."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Engine, Row, Select, func, select, tuple_
from sqlalchemy.orm import Session, aliased

from limbwise_worker.tables import UNLISTED, JobRow, Status
from limbwise_worker.turns import next_in_turn

_LISTED = JobRow.status.not_in(UNLISTED)
_IDS_A_QUERY = 5000  # Databases limit the number of parameters.


def waiting_count(owner: str) -> Select[int]:
    job = aliased(JobRow)  # so that it also serves inside an UPDATE of that table
    return select(func.count()).where(job.status == Status.QUEUED, job.owner == owner)


class JobQueries:
    def __init__(self, engine: Engine) -> None:
        # No query needs a transaction, whose start and end would each be a round trip to the server.
        remote = engine.dialect.name != "sqlite"
        self._engine = engine.execution_options(isolation_level="AUTOCOMMIT") if remote else engine

    def get(self, job_id: str) -> JobRow | None:
        return self._one(JobRow.id == job_id)

    def get_many(self, job_ids: Sequence[str]) -> dict[str, JobRow]:
        with Session(self._engine) as session:
            batches = (select(JobRow).where(among, _LISTED) for among in _among(job_ids))
            return {row.id: row for query in batches for row in session.scalars(query)}

    def states(self, job_ids: Sequence[str]) -> dict[str, tuple[Any, ...]]:
        """The columns that change while a job is unfinished. They cost far less to read than whole rows."""
        progress = (JobRow.stage, JobRow.frames_done, JobRow.frames_total)
        query = select(JobRow.id, JobRow.status, JobRow.attempts, *progress)
        with self._engine.connect() as connection:
            return {
                row[0]: tuple(row) for among in _among(job_ids) for row in connection.execute(query.where(among)).all()
            }

    def queued_ids(self) -> set[str]:
        """As one string, which a driver reads far faster than thousands of rows."""
        query = select(func.aggregate_strings(JobRow.id, " ")).where(JobRow.status == Status.QUEUED)
        with self._engine.connect() as connection:
            return set((connection.scalar(query) or "").split())

    def next_in_turn(self, queue: str) -> str | None:
        with self._engine.connect() as connection:
            return connection.scalar(next_in_turn(queue))

    def with_idempotency_key(self, key: str) -> JobRow | None:
        return self._one(JobRow.idempotency_key == key)

    def newest(
        self, owner: str, limit: int, before: tuple[float, str] | None = None, status: str | None = None
    ) -> list[JobRow]:
        """`before` is a job's time of creation and id, and holds even when that job is gone."""
        query = select(JobRow).where(JobRow.owner == owner, _LISTED, *([JobRow.status == status] if status else []))
        if before:
            query = query.where(tuple_(JobRow.created_at, JobRow.id) < before)
        with Session(self._engine) as session:
            return list(session.scalars(query.order_by(JobRow.created_at.desc(), JobRow.id.desc()).limit(limit)))

    def count_waiting(self, owner: str) -> int:
        with self._engine.connect() as connection:
            return connection.execute(waiting_count(owner)).scalar_one()

    def waiting_by_queue(self) -> dict[str, int]:
        query = select(JobRow.queue, func.count()).where(JobRow.status == Status.QUEUED).group_by(JobRow.queue)
        with self._engine.connect() as connection:
            return dict(connection.execute(query).all())

    def counts(self) -> list[Row[Any, Any, Any, Any, Any]]:
        """Queue, status and error code, with how many rows have them and when the oldest was made."""
        kinds = (JobRow.queue, JobRow.status, JobRow.error_code)
        query = select(*kinds, func.count(), func.min(JobRow.created_at)).where(_LISTED).group_by(*kinds)
        with self._engine.connect() as connection:
            return list(connection.execute(query))

    def _one(self, condition: ColumnElement[bool]) -> JobRow | None:
        with Session(self._engine) as session:
            return session.scalar(select(JobRow).where(condition, _LISTED))


def _among(job_ids: Sequence[str]) -> Iterator[ColumnElement[bool]]:
    return (JobRow.id.in_(job_ids[first : first + _IDS_A_QUERY]) for first in range(0, len(job_ids), _IDS_A_QUERY))
