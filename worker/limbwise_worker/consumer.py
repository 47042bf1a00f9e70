"""The Celery worker, as the program that `Supervisor` starts: `consumer WORKER_ID SCRATCH PROCESSES QUEUE...`.

It forks its pool, so it opens no database, GL context or compiler itself; each child does, once.
"""

import functools
import os
import shutil
import signal
import sys
import threading
from pathlib import Path

from celery import current_app, shared_task, signals

from limbwise_worker.attempt import attempt
from limbwise_worker.backend import Backend
from limbwise_worker.broker import TASK, Broker
from limbwise_worker.logs import configure_logging
from limbwise_worker.settings import Settings
from limbwise_worker.supervisor import READY_FILE


@functools.cache
def _backend() -> Backend:
    return Backend(Settings())


@shared_task(name=TASK)
def run_job(job_id: str) -> None:
    attempt(_backend(), job_id, current_app.conf.limbwise_worker_id)


@signals.setup_logging.connect
def _set_up_logging(**_celerys_choices: object) -> None:
    """With a receiver here, Celery leaves logging alone in the pool's processes."""
    configure_logging()


def _die_with_supervisor(scratch: Path) -> None:
    os.read(0, 1)  # The supervisor holds the pipe's other end and never writes, so this returns when it is gone.
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)


def main(worker_id: str, scratch: str, processes: str, *queues: str) -> None:
    threading.Thread(target=_die_with_supervisor, args=(Path(scratch),), daemon=True).start()
    configure_logging()
    app = Broker(Settings()).app
    app.conf.limbwise_worker_id = worker_id
    app.set_current()
    app.WorkController(
        concurrency=processes,
        queues=list(queues),
        ready_callback=lambda _: Path(scratch, READY_FILE).touch(),
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
