"""Keeping a worker's processes alive and registered, and stopping them at once."""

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
from limbwise_worker.periodic import PeriodicTask, interval_s
from limbwise_worker.proxies import proxy_variables
from limbwise_worker.queues import queues_by_process

EXAMPLE_FAILED = 3
"""The exit status of a consumer that cannot run the example."""

_STARTING_INTERVAL_S = 0.2
log = logging.getLogger(__name__)


@dataclass
class Supervisor:
    """Stopping kills the worker and hands its jobs back. Celery's own shutdown would wait for them, maybe for hours."""

    backend: Backend
    queues: Sequence[str]
    processes: int
    example: Path  # a clip to warm up on, with its `initial_pose.json` beside it
    alive_file: Path | None = None
    id: str = field(default_factory=lambda: uuid4().hex)
    _warm: bool = field(default=False, init=False)
    _broken: bool = field(default=False, init=False)  # It failed the example, and counts as absent until it passes.

    def run(self, stopping: threading.Event) -> None:
        supervise = PeriodicTask("Starting the worker", self._supervise)
        while not stopping.is_set():
            supervise(stopping)
            stopping.wait(interval_s(self.backend.settings.lease_s))
        PeriodicTask("Handing back the running jobs", self._leave)()

    def _supervise(self, stopping: threading.Event) -> None:
        # A failure to report, as for want of a file descriptor, must not leave the block: that kills running jobs.
        report = PeriodicTask("Reporting to the registry", self._report)
        with self._consumer() as (process, scratch):
            self._warm = False
            while process.poll() is None and not stopping.is_set():
                report(scratch)
                stopping.wait(interval_s(self.backend.settings.lease_s) if self._warm else _STARTING_INTERVAL_S)
        if process.returncode == EXAMPLE_FAILED:
            self._broken = True
            PeriodicTask("Leaving the registry", self._leave)()
            stopping.wait(self.backend.settings.lease_s)
        elif not stopping.is_set():
            log.error("The worker ended with status %s. Starting another.", process.returncode)

    def _report(self, scratch: Path) -> None:
        self._warm = len(list(scratch.glob("ready-*"))) == len(queues_by_process(self.queues, self.processes))
        self._broken &= not self._warm
        if not self._broken:
            self.backend.worker_registry.report(self.id, self.queues, self._warm)
        if self._warm and self.alive_file:
            self.alive_file.touch()

    def _leave(self) -> None:
        self.backend.jobs.release(self.id)
        self.backend.worker_registry.report(self.id, ())

    @contextlib.contextmanager
    def _consumer(self) -> Iterator[tuple[subprocess.Popen[bytes], Path]]:
        """The process, and the folder where each of its children makes a file once it takes jobs."""
        with self.backend.scratch.folder() as scratch:
            arguments = [self.id, str(scratch), str(self.example), str(self.processes), *self.queues]
            with subprocess.Popen(
                [sys.executable, "-P", "-m", "limbwise_worker.consumer", *arguments],
                env=os.environ | self.backend.settings.variables() | proxy_variables() | {"TMPDIR": str(scratch)},
                stdin=subprocess.PIPE,
                start_new_session=True,  # It dies with its children, and Ctrl-C reaches only us.
            ) as process:
                try:
                    yield process, scratch
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
