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

from celery import signals

from limbwise_worker.attempt import attempt
from limbwise_worker.backend import Backend
from limbwise_worker.broker import TASK, Broker
from limbwise_worker.logs import configure_logging
from limbwise_worker.settings import Settings
from limbwise_worker.supervisor import READY_FILE


@functools.cache
def _backend() -> Backend:
    return Backend(Settings())


def _die_with_supervisor(scratch: Path) -> None:
    os.read(0, 1)  # The supervisor holds the pipe's other end and never writes, so this returns when it is gone.
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)


def main(worker_id: str, scratch: str, processes: str, *queues: str) -> None:
    threading.Thread(target=_die_with_supervisor, args=(Path(scratch),), daemon=True).start()
    configure_logging()
    signals.setup_logging.connect(lambda **_: None, weak=False)  # With a receiver, Celery leaves logging alone.
    app = Broker(Settings()).app

    @app.task(name=TASK)
    def run_job(job_id: str) -> None:
        attempt(_backend(), job_id, worker_id)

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
