"""The tie between a running job and its row."""

import logging
import threading
import time
from contextvars import copy_context
from typing import Self

from limbwise_worker.database import OUTAGES
from limbwise_worker.jobs import Jobs
from limbwise_worker.tables import JobRow

_PERIOD_S = 0.25
log = logging.getLogger(__name__)


class ClaimLostError(Exception):
    """The job was cancelled, deleted, taken back or out of time. Its row already says so."""


class Heartbeat:
    """Renews the lease from a thread, since compiling kernels or fetching weights can outlast it between two frames."""

    def __init__(self, jobs: Jobs, claim: JobRow, max_run_s: float) -> None:
        self._jobs, self._claim, self._max_run_s = jobs, claim, max_run_s
        self._progress: dict[str, str | int] = {}
        self._over = threading.Event()
        self._thread = threading.Thread(target=copy_context().run, args=[self._beat], name="heartbeat", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._over.set()
        self._thread.join()

    def report(self, stage: str, done: int, total: int) -> None:
        """The engine's progress callback, which never waits for the database."""
        self.check()
        self._progress = {"stage": stage, "frames_done": int(done), "frames_total": int(total)}

    def check(self) -> None:
        if self._over.is_set():
            raise ClaimLostError

    def _beat(self) -> None:
        deadline_s, reachable = time.monotonic() + self._max_run_s, True
        while not self._over.wait(_PERIOD_S):
            try:
                if time.monotonic() > deadline_s:
                    detail = (
                        f"The job ran longer than the limit of {self._max_run_s:g} s (LIMBWISE_MAX_RUN_S). "
                        "Raise stride, or choose a part with start_s and end_s."
                    )
                    self._jobs.fail(self._claim, "limit_exceeded", detail)
                if not self._jobs.renew(self._claim, **self._progress):
                    self._over.set()
                reachable = True
            except OUTAGES as error:
                if reachable:
                    log.warning("The work goes on, though the database does not answer: %s", error)
                reachable = False
