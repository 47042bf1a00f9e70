"""The program that `Supervisor` starts: `consumer WORKER_ID SCRATCH EXAMPLE PROCESSES QUEUE...`.

It warms up once and then forks the processes that run jobs. So each is warm from its first moment, also one that
replaces a killed one, and they share that memory. What does not survive a fork, such as the database's connections and
a GL context, each opens for itself.

Each is a Celery worker of its own. Celery's prefork pool shares a lock among its processes where the broker is a
folder, and never runs a job again if an idle one is killed while it holds that.
"""

import contextlib
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from celery import Task, signals

from limbwise_worker.attempt import attempt_next
from limbwise_worker.backend import Backend
from limbwise_worker.broker import TASK
from limbwise_worker.example_jobs import run_renderer, warm_up
from limbwise_worker.logs import configure_logging
from limbwise_worker.periodic import PeriodicTask
from limbwise_worker.process_pool import NICENESS
from limbwise_worker.queues import GPU_PHOTO, PHOTO, queues_by_process
from limbwise_worker.settings import Settings
from limbwise_worker.supervisor import EXAMPLE_FAILED

_GRACE_BEFORE_KILL_S = 60
_PAUSE_BEFORE_RESTART_S = 0.2
log = logging.getLogger("limbwise_worker.consumer")


@signals.setup_logging.connect
def _leave_logging_alone(**_celerys_choices: object) -> None:
    """Celery does so where this signal has a receiver."""


def _die_with_supervisor() -> None:
    def watch() -> None:
        os.read(0, 1)  # The supervisor holds the pipe's other end and never writes, so this returns when it is gone.
        os.killpg(os.getpgrp(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def _example_runs(run: Callable[[], None]) -> bool:
    try:
        run()
    except Exception:
        log.exception("This worker cannot run the example, so it is not ready. `limbwise doctor` checks each part.")
        return False
    return True


def _consume(queues: list[str], process_id: str, example: Path, ready_file: Path) -> None:
    _die_with_supervisor()
    backend = Backend(Settings())
    PeriodicTask("Giving up the last process's job", backend.jobs.expire_lease)(process_id)
    needs_egl = GPU_PHOTO in queues and (PHOTO not in queues or backend.settings.renderer == "egl")
    # Without egl it still takes jobs: those on cpu run, and the others fail with the cause.
    ready = not (needs_egl and backend.settings.warm_up) or _example_runs(lambda: run_renderer(example, "egl"))

    @backend.broker.app.task(name=TASK, bind=True)
    def run_job(task: Task, *_job_id: str) -> None:  # A message that release 0.1.0 queued names a job.
        # A job stops itself at the limit. The alarm ends the process of one that hangs in native code.
        signal.setitimer(signal.ITIMER_REAL, backend.settings.max_run_s + _GRACE_BEFORE_KILL_S)
        try:
            attempt_next(backend, task.request.delivery_info["routing_key"], process_id)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    backend.broker.app.WorkController(
        pool_cls="solo",
        concurrency=1,
        queues=queues,
        ready_callback=lambda _: ready_file.touch() if ready else ready_file.unlink(missing_ok=True),
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


def main(worker_id: str, scratch: str, example: str, processes: str, *queues: str) -> None:
    _die_with_supervisor()
    os.nice(NICENESS)
    with contextlib.suppress(OSError):  # Where Linux shares the cores out among sessions first, only this counts.
        Path("/proc/self/autogroup").write_text(str(NICENESS))
    configure_logging()
    if Settings().warm_up and not _example_runs(lambda: warm_up(Path(example))):
        sys.exit(EXAMPLE_FAILED)  # It would fail jobs that another worker could run.
    gc.freeze()  # A collection would touch every object, and so copy the shared pages.
    running: dict[int, BaseProcess] = {}
    while True:
        for place, served in enumerate(queues_by_process(queues, int(processes))):
            if place in running and running[place].is_alive():
                continue
            if place in running:
                log.warning("A process ended with status %s. Starting another.", running[place].exitcode)
            arguments = (served, f"{worker_id}-{place}", Path(example), Path(scratch, f"ready-{place}"))
            running[place] = multiprocessing.get_context("fork").Process(target=_consume, args=arguments)
            running[place].start()
        wait([process.sentinel for process in running.values()], timeout=1)
        time.sleep(_PAUSE_BEFORE_RESTART_S)


if __name__ == "__main__":
    main(*sys.argv[1:])
