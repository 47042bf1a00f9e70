"""The database's tables. Times are seconds since the epoch. A change here needs a file in `migrations/versions`."""

from enum import StrEnum

from sqlalchemy import Double, Index, String, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Status(StrEnum):
    UNLISTED = "unlisted"  # its files are arriving or being removed, and no client sees it
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class Table(DeclarativeBase):
    type_annotation_map = {float: Double, str: String(64)}  # noqa: RUF012


class JobRow(Table):
    __tablename__ = "jobs"
    __table_args__ = (Index("jobs_due", "status", "due_at"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[str]
    queue: Mapped[str] = mapped_column(default="")
    stage: Mapped[str] = mapped_column(default="waiting")
    frames_done: Mapped[int] = mapped_column(default=0)
    frames_total: Mapped[int] = mapped_column(default=0)
    attempts: Mapped[int] = mapped_column(default=0)
    claim: Mapped[str | None]  # names the one attempt that may write to this row
    worker_id: Mapped[str | None]
    error_code: Mapped[str | None]
    error_detail: Mapped[str | None] = mapped_column(Text)
    created_at: Mapped[float]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]
    # When the sweep steps in: it removes an unlisted job, announces a queued one again and takes back a running one.
    due_at: Mapped[float]


class WorkerRow(Table):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    queue: Mapped[str] = mapped_column(primary_key=True)
    alive_until: Mapped[float]
