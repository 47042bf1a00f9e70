"""Opening the database and bringing its tables up to date."""

import sqlite3
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event

from limbwise_worker.settings import Settings

_SQLITE_PRAGMAS = (
    "busy_timeout = 30000",
    "journal_mode = WAL",  # readers do not wait for a writer
    "synchronous = NORMAL",  # no disk flush for every heartbeat
)


def connect(settings: Settings) -> Engine:
    url = settings.database_url or URL.create("sqlite", database=str(settings.private_folder("records") / "jobs.db"))
    engine = create_engine(url, pool_pre_ping=True)
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _tune_sqlite)
    return engine


def migrate(engine: Engine, settings: Settings) -> None:
    from alembic import command  # Only the process that starts up pays for this import.
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    # The API and a worker often start together.
    with FileLock(settings.private_folder("records") / "migration.lock"), engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def _tune_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
