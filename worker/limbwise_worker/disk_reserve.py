"""Space that SQLite can draw on when its disk is full, where even a cancel or a delete needs room to be recorded."""

import contextlib
import os
from pathlib import Path

from sqlalchemy import Engine

RESERVE_BYTES = 4 << 20
_STEP_BYTES = 128 << 10  # A little at a time, since whatever filled the disk may take what is freed.


def fill_reserve(engine: Engine) -> None:
    if path := _path(engine):
        with path.open("ab") as file:
            if (missing_bytes := RESERVE_BYTES - file.tell()) > 0:
                file.write(os.urandom(missing_bytes))  # Zeros take no room on a disk that compresses.


def release_reserve(engine: Engine) -> bool:
    """Free a part of it. False where none is left."""
    if path := _path(engine):
        with contextlib.suppress(FileNotFoundError):
            if size_bytes := path.stat().st_size:
                os.truncate(path, max(size_bytes - _STEP_BYTES, 0))
                return True
    return False


def _path(engine: Engine) -> Path | None:
    return Path(f"{engine.url.database}.reserve") if engine.dialect.name == "sqlite" else None
