"""Opening the database, bringing its tables up to date, and writing to it."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event, exc, func, make_url, select
from sqlalchemy.orm import Session

from limbwise_worker.disk_reserve import release_reserve
from limbwise_worker.faults import is_disk_full
from limbwise_worker.settings import Settings

Value = TypeVar("Value")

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


def write(engine: Engine, transaction: Callable[[Session], Value]) -> Value:
    """Run and commit it. On a full disk it is repeated with room from SQLite's own log, then from the reserve."""
    log_reused = False
    while True:
        try:
            with Session(engine, expire_on_commit=False) as session, session.begin():
                return transaction(session)
        except exc.OperationalError as error:
            if not is_disk_full(error) or (log_reused and not release_reserve(engine)):
                raise
        _checkpoint(engine, "RESTART")  # The next write starts at the log's beginning, in blocks that it has already.
        log_reused = True


def lock(session: Session, name: str) -> None:
    """Make the transactions that take this lock run one after another. In SQLite, all writers do."""
    if session.get_bind().dialect.name == "postgresql":
        session.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(name, 0))))


def erase_old_rows(engine: Engine) -> None:
    """SQLite's log keeps a row's earlier states until it is emptied."""
    while not _checkpoint(engine, "TRUNCATE") and release_reserve(engine):
        pass


def _checkpoint(engine: Engine, mode: str) -> bool:
    """Copy SQLite's log into the database. False where the disk has no room for that."""
    if engine.dialect.name == "sqlite":
        try:
            with engine.connect() as connection:
                connection.exec_driver_sql(f"PRAGMA wal_checkpoint({mode})")
        except exc.OperationalError as error:
            if not is_disk_full(error):
                raise
            return False
    return True


def _tune_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
