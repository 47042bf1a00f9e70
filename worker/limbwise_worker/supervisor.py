"""Keeping a Celery worker alive, listed and swept for, and stopping it at once."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self
from uuid import uuid4

from limbwise_worker.backend import Backend

READY_FILE = "ready"
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
_ROUND_S = 1.0
_STARTING_ROUND_S = 0.05
log = logging.getLogger(__name__)


class Supervisor:
    """Runs a worker for as long as its `with` block lasts.

    Stopping kills the worker and hands its jobs back. Celery's own shutdown would wait for them, perhaps for hours.
    """

    def __init__(self, backend: Backend, queues: Sequence[str], processes: int | None = None) -> None:
        self._backend, self._queues, self._processes = backend, queues, processes
        self._id = uuid4().hex
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name="supervisor", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._backend.jobs.release(self._id)
        self._backend.roster.report(self._id, ())

    def _supervise(self) -> None:
        round_s = min(_ROUND_S, self._backend.settings.lease_s / 4)
        while True:
            with self._consumer() as (process, ready):
                while process.poll() is None and not self._stopping.is_set():
                    if consuming := ready.exists():
                        self._tend()
                    self._stopping.wait(round_s if consuming else _STARTING_ROUND_S)
            if self._stopping.wait(_ROUND_S):
                return
            log.error("The worker ended with status %s. Starting another.", process.returncode)

    def _tend(self) -> None:
        try:
            self._backend.roster.report(self._id, self._queues)
            self._backend.sweep()
        except Exception as error:  # Whichever of the three stores is away, the next round may find it back.
            log.warning("The sweep failed: %s", error)

    @contextlib.contextmanager
    def _consumer(self) -> Iterator[tuple[subprocess.Popen[bytes], Path]]:
        """The Celery process, and the file that it makes once it takes jobs."""
        with tempfile.TemporaryDirectory(prefix="limbwise-worker-", ignore_cleanup_errors=True) as scratch:
            arguments = [self._id, scratch, str(self._processes or "auto"), *self._queues]
            with subprocess.Popen(
                [sys.executable, "-P", "-m", "limbwise_worker.consumer", *arguments],
                env=_ONE_THREAD | os.environ | self._backend.settings.variables() | {"TMPDIR": scratch},
                stdin=subprocess.PIPE,
                start_new_session=True,  # Its pool dies with it as one group, and a terminal's Ctrl-C reaches only us.
            ) as process:
                try:
                    yield process, Path(scratch, READY_FILE)
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
