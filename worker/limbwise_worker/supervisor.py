"""Keeping a worker's processes alive and on the roster, and stopping them at once."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from limbwise_worker.backend import Backend
from limbwise_worker.queues import lanes
from limbwise_worker.routine import Chore, round_s

_STARTING_ROUND_S = 0.2
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Supervisor:
    """Stopping kills the worker and hands its jobs back. Celery's own shutdown would wait for them, maybe for hours."""

    backend: Backend
    queues: Sequence[str]
    processes: int
    example: Path  # a clip to warm up on, with its `initial_pose.json` beside it
    alive_file: Path | None = None
    id: str = field(default_factory=lambda: uuid4().hex)

    def run(self, stopping: threading.Event) -> None:
        supervise = Chore("Starting the worker", self._supervise)
        while not stopping.is_set():
            supervise(stopping)
            stopping.wait(round_s(self.backend.settings.lease_s))
        Chore("Handing back the running jobs", self._leave)()

    def _supervise(self, stopping: threading.Event) -> None:
        report = Chore("Reporting to the roster", self._report)
        with self._consumer() as (process, scratch):
            while process.poll() is None and not stopping.is_set():
                warm = len(list(scratch.glob("ready-*"))) == len(lanes(self.queues, self.processes))
                report(warm)
                stopping.wait(round_s(self.backend.settings.lease_s) if warm else _STARTING_ROUND_S)
        if not stopping.is_set():
            log.error("The worker ended with status %s. Starting another.", process.returncode)

    def _report(self, warm: bool) -> None:
        self.backend.roster.report(self.id, self.queues, warm)
        if warm and self.alive_file:
            self.alive_file.touch()

    def _leave(self) -> None:
        self.backend.jobs.release(self.id)
        self.backend.roster.report(self.id, ())

    @contextlib.contextmanager
    def _consumer(self) -> Iterator[tuple[subprocess.Popen[bytes], Path]]:
        """The process, and the folder where each of its children makes a file once it takes jobs."""
        with self.backend.scratch.folder() as scratch:
            arguments = [self.id, str(scratch), str(self.example), str(self.processes), *self.queues]
            with subprocess.Popen(
                [sys.executable, "-P", "-m", "limbwise_worker.consumer", *arguments],
                env=os.environ | self.backend.settings.variables() | {"TMPDIR": str(scratch)},
                stdin=subprocess.PIPE,
                start_new_session=True,  # It dies with its children, and Ctrl-C reaches only us.
            ) as process:
                try:
                    yield process, scratch
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
