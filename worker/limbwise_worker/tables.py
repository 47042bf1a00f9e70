"""The database's tables. Times are seconds since the epoch. A change here needs a file in `migrations/versions`."""

from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, Double, Index, String, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Status(StrEnum):
    STORING = "storing"  # its files are on their way to the storage
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    DELETED = "deleted"  # kept, with nothing personal in it, until the sweep has made sure that no file is left


UNFINISHED = (Status.QUEUED, Status.RUNNING)
UNLISTED = (Status.STORING, Status.DELETED)


class Table(DeclarativeBase):
    type_annotation_map = {float: Double, str: String(64)}  # noqa: RUF012


class JobRow(Table):
    """A user's job, or the making of one of its exports, which is claimed, leased and swept in the same way."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index("jobs_due", "status", "due_at"),
        Index("jobs_of_owner", "owner", "created_at", "id"),
        Index("jobs_of_parent", "parent_id"),
        Index("jobs_by_idempotency_key", "idempotency_key", unique=True),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    parent_id: Mapped[str | None]  # the job that this is an export of
    owner: Mapped[str | None]  # a digest of the API key; an export has none, and so no client can name it
    idempotency_key: Mapped[str | None]  # a digest of the owner and the header
    fingerprint: Mapped[str | None]  # a digest of the upload that came with that header
    spec: Mapped[dict[str, Any]] = mapped_column("order", JSON, default=dict)  # a `JobSpec` or an `ExportSpec`
    frames: Mapped[int] = mapped_column(default=0)  # that the options select
    status: Mapped[str]
    queue: Mapped[str] = mapped_column(default="")
    stage: Mapped[str] = mapped_column(default="waiting")
    frames_done: Mapped[int] = mapped_column(default=0)
    frames_total: Mapped[int] = mapped_column(default=0)  # of the stage; 0 before the first
    attempts: Mapped[int] = mapped_column(default=0)
    claim: Mapped[str | None]  # names the one attempt that may write to this row
    worker_id: Mapped[str | None]  # followed by the number of its process
    error_code: Mapped[str | None]
    error_detail: Mapped[str | None] = mapped_column(Text)
    created_at: Mapped[float]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]
    # When the sweep steps in: it removes an unlisted job and takes back a running one.
    # Of a job that has ended, it is the time of the end.
    due_at: Mapped[float]

    @property
    def folder(self) -> str:
        return self.parent_id or self.id

    @property
    def output(self) -> str:
        """Each attempt has a file of its own, so that one which was given up for dead cannot overwrite the result."""
        return f"output-{self.claim}"


class TurnRow(Table):
    """When an owner last had work started on a queue. Jobs cannot tell, since their owner may delete them."""

    __tablename__ = "turns"

    owner: Mapped[str] = mapped_column(primary_key=True)
    queue: Mapped[str] = mapped_column(primary_key=True)
    started_at: Mapped[float]


class WorkerRow(Table):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    queue: Mapped[str] = mapped_column(primary_key=True)
    warm: Mapped[bool]
    alive_until: Mapped[float]
