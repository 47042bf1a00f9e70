"""Stopping, crashing and restarting real processes."""

import os
import signal

import httpx
import pytest

from limbwise_service.client import Client, ServiceError
from service.support import ENDLESS, SHORT, children, eventually, parents, problem, submit, until

SERVE = ("serve", "--port", "0", "--workers", "1")
NO_EGL = {"__EGL_VENDOR_LIBRARY_FILENAMES": "none.json"}


def worker_processes(command):
    """Celery's main process, and the one process of its pool."""
    (consumer,) = children(command.process.pid)
    (pool,) = children(consumer)
    return consumer, pool


def all_end(pids):
    return eventually(lambda: not set(pids) & set(parents()))


def stops_cleanly(command, stop_signal):
    workers = worker_processes(command)
    os.killpg(command.process.pid, stop_signal)  # as a terminal does
    return command.process.wait() == 0 and all_end(workers) and "Traceback" not in command.output


def test_a_stop_is_clean_and_a_restart_keeps_every_job(start):
    first = start(*SERVE)
    with Client(first.url) as client:
        finished, in_flight, waiting = submit(client), submit(client, ENDLESS), submit(client)
        result = client.wait(finished)
        until(client, in_flight, "running")
    assert stops_cleanly(first, signal.SIGINT), first.output

    second = start(*SERVE)
    with Client(second.url) as client:
        assert client.result(finished).to_json() == result.to_json()
        assert until(client, in_flight, "running").attempts == 1
        client.cancel(in_flight)
        assert len(client.wait(waiting).time_s) == 2
    assert stops_cleanly(second, signal.SIGTERM), second.output


def test_a_job_outlives_each_killed_process_until_its_third_attempt(start):
    def attempt_begins(client, number):
        return eventually(lambda: client.job(job_id).attempts == number)

    server = start(*SERVE, LIMBWISE_LEASE_S="3")
    with Client(server.url) as client:
        job_id = submit(client, ENDLESS)
        attempt_begins(client, 1)
        os.kill(worker_processes(server)[0], signal.SIGKILL)  # Celery itself, which the supervisor starts again
        attempt_begins(client, 2)
    workers = worker_processes(server)
    server.process.kill()
    assert all_end(workers)

    server = start(*SERVE, LIMBWISE_LEASE_S="3")
    with Client(server.url) as client:
        attempt_begins(client, 3)
        os.kill(worker_processes(server)[1], signal.SIGKILL)  # the job's own process, as for want of memory
        assert until(client, job_id, "failed").error.code == "worker_lost"
        assert len(client.wait(submit(client)).time_s) == 2


def test_jobs_go_through_redis_and_outlast_its_loss(redis, start, tmp_path):
    api = start("api", "--port", "0", LIMBWISE_BROKER_URL=redis.url)
    worker = start("worker", "--workers", "1", LIMBWISE_BROKER_URL=redis.url)
    with Client(api.url) as client:
        assert client.wait(submit(client)).metrics["reference"]["e2d_pct"] < 5
        assert client.job(submit(client, SHORT | {"renderer": "egl"})).blocked.code == "no_worker"
        redis.stop()
        assert "broker" in problem(httpx.get(f"{api.url}/readyz", trust_env=False), 503, "not_ready")
        unannounced = submit(client)
        redis.start()
        assert len(client.wait(unannounced).time_s) == 2
        assert worker.stop() == 0
        assert client.job(submit(client)).blocked.code == "no_worker"
    assert not (tmp_path / "limbwise-data" / "queue").exists()


def test_without_egl_a_gpu_worker_does_not_start_and_an_egl_job_fails(egl, start):
    worker = start("worker", "--queue", "gpu", **NO_EGL)
    assert worker.process.wait() == 1
    assert "EGL" in worker.output
    with Client(start(*SERVE, **NO_EGL).url) as client, pytest.raises(ServiceError) as failure:
        client.wait(submit(client, SHORT | {"renderer": "egl"}))
    assert failure.value.code == "renderer_unavailable"
