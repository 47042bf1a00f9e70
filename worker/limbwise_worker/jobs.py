"""The life of a job's row, which is the truth about the job.

Every change is one conditional UPDATE, so of two processes that race exactly one wins, on any database.
"""

import contextlib
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any
from uuid import uuid4

from sqlalchemy import ColumnElement, Engine, delete, insert, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from limbwise_worker.database import lock, write
from limbwise_worker.faults import StorageAwayError
from limbwise_worker.queries import waiting_count
from limbwise_worker.specs import ExportSpec
from limbwise_worker.tables import UNFINISHED, UNLISTED, JobRow, Status
from limbwise_worker.turns import record_turn

MAX_ATTEMPTS = 3
_LONGEST_STORING_S = 3600
_WORKER_LOST = (
    f"A worker died on this job {MAX_ATTEMPTS} times, perhaps for want of memory. "
    "See the worker's log, or send a smaller file."
)
_WITHOUT_PERSONAL_DATA: dict[str, Any] = dict.fromkeys(["owner", "idempotency_key", "fingerprint", "error_detail"]) | {
    "spec": {}
}


class Jobs:
    def __init__(self, engine: Engine, lease_s: float, clock: Callable[[], float] = time.time) -> None:
        self._engine, self._lease_s, self._clock = engine, lease_s, clock

    # What the API does.

    def reserve(self) -> str:
        """The id for an upload. The row comes before the files, so that no crash leaves files that nothing knows of."""
        job_id, now = uuid4().hex, self._clock()
        self._insert(id=job_id, status=Status.STORING, created_at=now, due_at=now + _LONGEST_STORING_S)
        return job_id

    def enqueue(self, job_id: str, owner: str, most_waiting: int, **facts: Any) -> JobRow | None:
        """None where the owner has no room for it, or another job has the same idempotency key."""
        storing = (JobRow.id == job_id, JobRow.status == Status.STORING)
        room = waiting_count(owner).scalar_subquery() < most_waiting

        def enqueue(session: Session) -> list[JobRow]:
            lock(session, f"waiting jobs of {owner}")  # or two uploads would each count the jobs without the other
            return _update(session, *storing, room, owner=owner, created_at=self._clock(), **facts, **self._waiting())

        with contextlib.suppress(IntegrityError):
            if queued := write(self._engine, enqueue):
                return queued[0]
        if not self._change(*storing, due_at=self._clock() + self._lease_s):
            raise StorageAwayError  # Storing took so long that the sweep took it for abandoned.
        return None

    def enqueue_export(self, job: JobRow, spec: ExportSpec, queue: str) -> bool:
        """False where someone else has just asked for it."""
        facts = {"id": spec.id, "parent_id": job.id, "spec": asdict(spec), "queue": queue, "frames": job.frames}
        with contextlib.suppress(IntegrityError):
            self._insert(created_at=self._clock(), **facts, **self._waiting())
            return True
        return False

    def cancel(self, job_id: str) -> None:
        self._change(JobRow.id == job_id, JobRow.status.in_(UNFINISHED), **self._ended(Status.CANCELLED))

    def mark_deleted(self, job_id: str) -> None:
        """Hide a job and its exports and void their claims. The sweep comes once their workers must have noticed."""
        self._change(
            _with_exports(job_id), status=Status.DELETED, due_at=self._clock() + self._lease_s, **_WITHOUT_PERSONAL_DATA
        )

    def purge(self, job_id: str) -> None:
        self._delete(_with_exports(job_id))

    def change_owner(self, old: str, new: str) -> int:
        """How many jobs moved. They lose their idempotency keys, whose digests hold the old owner."""
        return len(self._change(JobRow.owner == old, owner=new, idempotency_key=None, fingerprint=None))

    # What a worker does. A claim is the row as its attempt won it; a cancel, a delete or a lapse voids it.

    def claim(self, job_id: str, process_id: str) -> JobRow | None:
        """None where the job no longer waits, as when another worker was first."""

        def claim(session: Session) -> JobRow | None:
            now = self._clock()
            for row in _update(
                session,
                JobRow.id == job_id,
                JobRow.status == Status.QUEUED,
                status=Status.RUNNING,
                stage="starting",
                claim=uuid4().hex,
                worker_id=process_id,
                attempts=JobRow.attempts + 1,
                started_at=now,
                due_at=now + self._lease_s,
            ):
                record_turn(session, row)
                return row
            return None

        return write(self._engine, claim)

    def renew(self, claim: JobRow, **progress: str | int) -> bool:
        """Extend the lease. Like the next two, it changes nothing and gives False where the claim is void."""
        return bool(self._change(*_held(claim), due_at=self._clock() + self._lease_s, **progress))

    def succeed(self, claim: JobRow) -> bool:
        """Safe to repeat, as one must where the database's answer was lost."""
        done = {"stage": "done", "frames_done": JobRow.frames, "frames_total": JobRow.frames}
        return bool(self._change(*_held(claim, Status.SUCCEEDED), **done, **self._ended(Status.SUCCEEDED)))

    def fail(self, claim: JobRow, code: str, detail: str) -> bool:
        storable = detail.encode(errors="replace").decode().replace("\0", "")
        return bool(self._change(*_held(claim), error_code=code, error_detail=storable, **self._ended(Status.FAILED)))

    def release(self, worker_id: str) -> None:
        """Hand back the jobs of a worker that was told to stop. That is no fault of theirs, so it costs no attempt."""
        held = (JobRow.worker_id.startswith(worker_id), JobRow.status == Status.RUNNING)
        self._change(*held, attempts=JobRow.attempts - 1, **self._waiting())

    def expire_lease(self, process_id: str) -> None:
        """End the lease of a process that is known to be dead."""
        self._change(JobRow.worker_id == process_id, JobRow.status == Status.RUNNING, due_at=self._clock())

    # What the sweep does.

    def requeue_lapsed(self) -> list[JobRow]:
        lapsed = self._due(Status.RUNNING)
        error = {"error_code": "worker_lost", "error_detail": _WORKER_LOST}
        failed = self._change(*lapsed, JobRow.attempts >= MAX_ATTEMPTS, **error, **self._ended(Status.FAILED))
        return failed + self._change(*lapsed, JobRow.attempts < MAX_ATTEMPTS, **self._waiting())

    def due_for_removal(self) -> list[str]:
        rows = self._change(*self._due(*UNLISTED), status=Status.DELETED, due_at=self._clock() + self._lease_s)
        return sorted({row.folder for row in rows})

    def expired(self, retention_s: float, limit: int) -> list[str]:
        ended = self._due(Status.SUCCEEDED, Status.FAILED, Status.CANCELLED, ago_s=retention_s)
        with self._engine.connect() as connection:
            return list(connection.scalars(select(JobRow.id).where(*ended, JobRow.parent_id.is_(None)).limit(limit)))

    def purge_failed_exports(self) -> None:
        """Whoever waited for one has been told by now, and whoever asks next gets a new try."""
        self._delete(*self._due(Status.FAILED, ago_s=self._lease_s), JobRow.parent_id.is_not(None))

    def _due(self, *statuses: Status, ago_s: float = 0) -> tuple[ColumnElement[bool], ...]:
        return JobRow.status.in_(statuses), JobRow.due_at <= self._clock() - ago_s

    def _waiting(self) -> dict[str, Any]:
        unstarted = {"stage": "waiting", "frames_done": 0, "frames_total": 0, "started_at": None}
        return {"status": Status.QUEUED, "due_at": self._clock(), **unstarted}

    def _ended(self, status: Status) -> dict[str, Any]:
        now = self._clock()
        return {"status": status, "finished_at": now, "due_at": now}

    def _insert(self, **values: Any) -> None:
        write(self._engine, lambda session: session.execute(insert(JobRow).values(values)))

    def _delete(self, *conditions: ColumnElement[bool]) -> None:
        write(self._engine, lambda session: session.execute(delete(JobRow).where(*conditions)))

    def _change(self, *conditions: ColumnElement[bool], **values: Any) -> list[JobRow]:
        return write(self._engine, lambda session: _update(session, *conditions, **values))


def _update(session: Session, *conditions: ColumnElement[bool], **values: Any) -> list[JobRow]:
    """The rows that changed, oldest first."""
    statement = update(JobRow).where(*conditions).values(values).returning(JobRow)
    return sorted(session.scalars(statement), key=lambda row: row.created_at)


def _with_exports(job_id: str) -> ColumnElement[bool]:
    return (JobRow.id == job_id) | (JobRow.parent_id == job_id)


def _held(claim: JobRow, *also: Status) -> tuple[ColumnElement[bool], ...]:
    return JobRow.id == claim.id, JobRow.claim == claim.claim, JobRow.status.in_([Status.RUNNING, *also])
