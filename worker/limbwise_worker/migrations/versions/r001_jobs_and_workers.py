"""Create the tables of jobs and workers."""

import sqlalchemy as sa
from alembic import op

revision = "001"
down_revision = None


def upgrade() -> None:
    word = sa.String(64)
    op.create_table(
        "jobs",
        sa.Column("id", word, primary_key=True),
        sa.Column("parent_id", word),
        sa.Column("owner", word),
        sa.Column("idempotency_key", word),
        sa.Column("fingerprint", word),
        sa.Column("order", sa.JSON, nullable=False),
        sa.Column("frames", sa.Integer, nullable=False),
        sa.Column("status", word, nullable=False),
        sa.Column("queue", word, nullable=False),
        sa.Column("stage", word, nullable=False),
        sa.Column("frames_done", sa.Integer, nullable=False),
        sa.Column("frames_total", sa.Integer, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("claim", word),
        sa.Column("worker_id", word),
        sa.Column("error_code", word),
        sa.Column("error_detail", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.Column("due_at", sa.Double, nullable=False),
    )
    op.create_index("jobs_due", "jobs", ["status", "due_at"])
    op.create_index("jobs_of_owner", "jobs", ["owner", "created_at", "id"])
    op.create_index("jobs_of_parent", "jobs", ["parent_id"])
    op.create_index("jobs_by_idempotency_key", "jobs", ["idempotency_key"], unique=True)
    op.create_table(
        "workers",
        sa.Column("id", word, primary_key=True),
        sa.Column("queue", word, primary_key=True),
        sa.Column("warm", sa.Boolean, nullable=False),
        sa.Column("alive_until", sa.Double, nullable=False),
    )
