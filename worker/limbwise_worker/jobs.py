"""The life of a job's row, which is the truth about the job.

Every change is one conditional UPDATE, so of two processes that race exactly one wins, on any database.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from sqlalchemy import ColumnElement, Engine, delete, func, insert, select, update
from sqlalchemy.orm import Session

from limbwise_worker.tables import UNFINISHED, JobRow, Status

MAX_ATTEMPTS = 3
_LONGEST_UPLOAD_S = 86_400
_WORKER_LOST = (
    f"A worker died on this job {MAX_ATTEMPTS} times, perhaps for want of memory. "
    "See the worker's log, or send a smaller file."
)


@dataclass(frozen=True)
class Claim:
    """One attempt's right to a job. Cancelling, deleting or taking back the job voids it."""

    job_id: str
    token: str


class Jobs:
    def __init__(self, engine: Engine, lease_s: float, clock: Callable[[], float] = time.time) -> None:
        self._engine, self._lease_s, self._clock = engine, lease_s, clock

    def get(self, job_id: str) -> JobRow | None:
        with Session(self._engine) as session:
            return session.scalar(select(JobRow).where(JobRow.id == job_id, JobRow.status != Status.UNLISTED))

    def count_waiting(self, queue: str | None = None) -> int:
        query = select(func.count()).where(JobRow.status == Status.QUEUED)
        with self._engine.connect() as connection:
            return connection.execute(query.where(JobRow.queue == queue) if queue else query).scalar_one()

    # What the API does.

    def reserve(self) -> str:
        """The id for an upload. The row comes before the files, so that no crash leaves files that nothing knows of."""
        job_id, now = uuid4().hex, self._clock()
        row = insert(JobRow).values(id=job_id, status=Status.UNLISTED, created_at=now, due_at=now + _LONGEST_UPLOAD_S)
        with self._engine.begin() as connection:
            connection.execute(row)
        return job_id

    def enqueue(self, job_id: str, queue: str, frames_total: int) -> None:
        self._change(
            JobRow.id == job_id,
            JobRow.status == Status.UNLISTED,
            queue=queue,
            frames_total=frames_total,
            created_at=self._clock(),
            **self._waiting(),
        )

    def cancel(self, job_id: str) -> None:
        self._change(JobRow.id == job_id, JobRow.status.in_(UNFINISHED), **self._ended(Status.CANCELLED))

    def unlist(self, job_id: str) -> None:
        self._change(JobRow.id == job_id, status=Status.UNLISTED, due_at=self._clock())

    def forget(self, job_id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(JobRow).where(JobRow.id == job_id))

    # What a worker does.

    def claim(self, job_id: str, worker_id: str) -> Claim | None:
        """None where the job does not wait, as when the broker delivers it a second time."""
        token, now = uuid4().hex, self._clock()
        won = self._change(
            JobRow.id == job_id,
            JobRow.status == Status.QUEUED,
            status=Status.RUNNING,
            stage="starting",
            claim=token,
            worker_id=worker_id,
            attempts=JobRow.attempts + 1,
            started_at=now,
            due_at=now + self._lease_s,
        )
        return Claim(job_id, token) if won else None

    def renew(self, claim: Claim, **progress: str | int) -> bool:
        """Extend the lease. Like the next two, it changes nothing and gives False where the claim is void."""
        return self._change_held(claim, due_at=self._clock() + self._lease_s, **progress)

    def succeed(self, claim: Claim, frames: int) -> bool:
        ended = self._ended(Status.SUCCEEDED)
        return self._change_held(claim, stage="done", frames_done=frames, frames_total=frames, **ended)

    def fail(self, claim: Claim, code: str, detail: str) -> bool:
        return self._change_held(claim, error_code=code, error_detail=detail, **self._ended(Status.FAILED))

    def release(self, worker_id: str) -> None:
        """Hand back the jobs of a worker that was told to stop. That is no fault of theirs, so it costs no attempt."""
        held = (JobRow.worker_id == worker_id, JobRow.status == Status.RUNNING)
        self._change(*held, attempts=JobRow.attempts - 1, **self._waiting())

    # What the sweep does.

    def take_back_lapsed(self) -> None:
        lapsed = self._due(Status.RUNNING)
        error = {"error_code": "worker_lost", "error_detail": _WORKER_LOST}
        self._change(*lapsed, JobRow.attempts >= MAX_ATTEMPTS, **error, **self._ended(Status.FAILED))
        self._change(*lapsed, **self._waiting())

    def due_for_announcing(self, queue: str) -> list[str]:
        """Waiting jobs, oldest first. Each is given out at most once a lease."""
        return self._change(*self._due(Status.QUEUED), JobRow.queue == queue, due_at=self._clock() + self._lease_s)

    def due_for_removal(self) -> list[str]:
        return self._change(*self._due(Status.UNLISTED), due_at=self._clock() + self._lease_s)

    def _due(self, status: Status) -> tuple[ColumnElement[bool], ...]:
        return JobRow.status == status, JobRow.due_at <= self._clock()

    def _waiting(self) -> dict[str, Any]:
        unstarted = {"stage": "waiting", "frames_done": 0, "started_at": None}
        return {"status": Status.QUEUED, "due_at": self._clock(), **unstarted}

    def _ended(self, status: Status) -> dict[str, Any]:
        return {"status": status, "finished_at": self._clock()}

    def _change_held(self, claim: Claim, /, **values: Any) -> bool:
        held = (JobRow.id == claim.job_id, JobRow.claim == claim.token, JobRow.status == Status.RUNNING)
        return bool(self._change(*held, **values))

    def _change(self, *conditions: ColumnElement[bool], **values: Any) -> list[str]:
        """The ids of the rows that changed, oldest first."""
        statement = update(JobRow).where(*conditions).values(values).returning(JobRow.created_at, JobRow.id)
        with self._engine.begin() as connection:
            return [job_id for _, job_id in sorted(connection.execute(statement))]
