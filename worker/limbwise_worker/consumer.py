"""The program that `Supervisor` starts: `consumer WORKER_ID SCRATCH EXAMPLE PROCESSES QUEUE...`.

It warms up once and forks a Celery worker for each lane, which forks its pool. So every process that runs jobs is warm
from its first moment, also one that replaces a killed one, and they share that memory. What does not survive a fork,
such as the database's connections and a GL context, each opens for itself.
"""

import functools
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from pathlib import Path

from celery import current_app, shared_task, signals

from limbwise_worker.attempt import attempt
from limbwise_worker.backend import Backend
from limbwise_worker.broker import TASK, Broker
from limbwise_worker.logs import configure_logging
from limbwise_worker.queues import Lane, lanes
from limbwise_worker.settings import Settings
from limbwise_worker.warming import warm_up

log = logging.getLogger("limbwise_worker.consumer")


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


def _die_with_supervisor() -> None:
    os.read(0, 1)  # The supervisor holds the pipe's other end and never writes, so this returns when it is gone.
    os.killpg(os.getpid(), signal.SIGKILL)


def _consume(lane: Lane, worker_id: str, ready_file: Path) -> None:
    app = Broker(Settings()).app
    app.conf.limbwise_worker_id = worker_id
    app.set_current()
    app.WorkController(
        concurrency=lane.processes,
        queues=lane.queues,
        ready_callback=lambda _: ready_file.touch(),
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


def main(worker_id: str, scratch: str, example: str, processes: str, *queues: str) -> None:
    threading.Thread(target=_die_with_supervisor, daemon=True).start()
    configure_logging()
    if Settings().warm_up:
        try:
            warm_up(Path(example))
        except Exception:
            log.exception("Warming up failed, so the first job will be slower.")
    gc.freeze()  # A collection would touch every object, and so copy the shared pages.
    fork = multiprocessing.get_context("fork")
    workers = [
        fork.Process(target=_consume, args=(lane, worker_id, Path(scratch, f"ready-{number}")))
        for number, lane in enumerate(lanes(queues, int(processes)))
    ]
    for worker in workers:
        worker.start()
    os.wait()  # When one ends, the supervisor starts them all anew.
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
