"""Fair scheduling between API keys: which waiting job of a queue starts next."""

from sqlalchemy import Select, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, aliased

from limbwise_worker.tables import JobRow, Status, TurnRow


def next_in_turn(queue: str) -> Select[str]:
    """The oldest job of the owner who has the fewest running and, among those, had one started longest ago."""
    waiting, running = (_work(queue, status).subquery() for status in (Status.QUEUED, Status.RUNNING))
    busy = select(running.c.owner, func.count().label("jobs")).group_by(running.c.owner).subquery()
    return (
        select(waiting.c.id)
        .outerjoin(busy, busy.c.owner == waiting.c.owner)
        .outerjoin(TurnRow, (TurnRow.owner == waiting.c.owner) & (TurnRow.queue == queue))
        .order_by(func.coalesce(busy.c.jobs, 0), func.coalesce(TurnRow.started_at, 0), waiting.c.created_at)
        .limit(1)
    )


def record_turn(session: Session, claim: JobRow) -> None:
    owner = session.scalar(select(JobRow.owner).where(JobRow.id == claim.folder))
    if owner is not None:  # It is None for the export of a job that is being deleted.
        dialect = postgresql if session.get_bind().dialect.name == "postgresql" else sqlite
        started = {"started_at": claim.started_at}
        insert = dialect.insert(TurnRow).values(owner=owner, queue=claim.queue, **started)
        session.execute(insert.on_conflict_do_update(index_elements=["owner", "queue"], set_=started))


def _work(queue: str, status: Status) -> Select[str, str, float]:
    """An export counts for the owner of its job."""
    parent = aliased(JobRow)
    return (
        select(JobRow.id, func.coalesce(JobRow.owner, parent.owner).label("owner"), JobRow.created_at)
        .outerjoin(parent, parent.id == JobRow.parent_id)
        .where(JobRow.queue == queue, JobRow.status == status)
    )
