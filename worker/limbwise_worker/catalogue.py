"""Questions about jobs. Nothing here changes a row."""

from typing import Any

from sqlalchemy import ColumnElement, Engine, Row, Select, func, select, tuple_
from sqlalchemy.orm import Session, aliased

from limbwise_worker.tables import UNLISTED, JobRow, Status

_LISTED = JobRow.status.not_in(UNLISTED)


def waiting_count(owner: str) -> Select[int]:
    job = aliased(JobRow)  # so that it also serves inside an UPDATE of that table
    return select(func.count()).where(job.status == Status.QUEUED, job.owner == owner)


class Catalogue:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def get(self, job_id: str) -> JobRow | None:
        return self._one(JobRow.id == job_id)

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

    def census(self) -> list[Row[Any, Any, Any, Any, Any]]:
        """Queue, status and error code, with how many rows have them and when the oldest was made."""
        kinds = (JobRow.queue, JobRow.status, JobRow.error_code)
        query = select(*kinds, func.count(), func.min(JobRow.created_at)).where(_LISTED).group_by(*kinds)
        with self._engine.connect() as connection:
            return list(connection.execute(query))

    def _one(self, condition: ColumnElement[bool]) -> JobRow | None:
        with Session(self._engine) as session:
            return session.scalar(select(JobRow).where(condition, _LISTED))
