"""Opening the database and bringing its tables up to date."""

import sqlite3
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event, exc, func, make_url, select

from limbwise_worker.settings import Settings

OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
"""What a call raises while the database is away or overrun."""

_SQLITE_PRAGMAS = (
    "busy_timeout = 30000",
    "journal_mode = WAL",  # readers do not wait for a writer
    "synchronous = FULL",  # a job that was accepted outlasts a power cut
    "secure_delete = ON",  # a deleted job's names are overwritten
)
# Without these, a call to a server that has vanished from the network hangs for a quarter of an hour.
_POSTGRESQL_TIMEOUTS = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
_MIGRATION_LOCK = int.from_bytes(b"limbwise")


def connect(settings: Settings) -> Engine:
    url = settings.database_url or URL.create("sqlite", database=str(settings.private_folder("records") / "jobs.db"))
    embedded = make_url(url).get_backend_name() == "sqlite"
    # Parameters hold the names of users' files, and errors are logged.
    engine = create_engine(
        url, pool_pre_ping=not embedded, hide_parameters=True, connect_args={} if embedded else _POSTGRESQL_TIMEOUTS
    )
    if embedded:
        event.listen(engine, "connect", _tune_sqlite)
    return engine


def migrate(engine: Engine, settings: Settings) -> None:
    from alembic import command  # Only the process that starts up pays for this import.
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    # The API and the workers often start together, on one machine or on several.
    with FileLock(settings.private_folder("records") / "migration.lock"), engine.begin() as connection:
        if engine.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def erase_old_rows(engine: Engine) -> None:
    """SQLite's log keeps a row's earlier states until it is emptied."""
    if engine.dialect.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _tune_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
