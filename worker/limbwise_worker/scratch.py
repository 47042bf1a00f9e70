"""Folders for work in progress, which hold footage and so must not outlive a killed process."""

import contextlib
import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from limbwise_worker.settings import Settings


class Scratch:
    """A folder's user holds a lock on it, which the system lifts however the process ends."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._root = settings.private_folder("scratch")

    def check_room(self, more_bytes: int = 0) -> None:
        """Uploads leave some room, so that the jobs which were accepted can end and the database can record it."""
        if shutil.disk_usage(self._root).free - more_bytes < self._settings.min_free_bytes:
            raise OSError(errno.ENOSPC, "Less is free than LIMBWISE_MIN_FREE_BYTES")

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        with contextlib.ExitStack() as held:
            with _locked(self._root, fcntl.LOCK_SH):  # so that it is never seen between being made and being locked
                folder = Path(tempfile.mkdtemp(dir=self._root))
                held.enter_context(_locked(folder, fcntl.LOCK_EX))
            held.callback(shutil.rmtree, folder, ignore_errors=True)
            yield folder

    def clear_abandoned(self) -> None:
        with _locked(self._root, fcntl.LOCK_EX):
            folders = list(self._root.iterdir())
        for folder in folders:
            with (
                contextlib.suppress(BlockingIOError, FileNotFoundError),
                _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB),
            ):
                shutil.rmtree(folder)


@contextlib.contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
