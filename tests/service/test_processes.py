"""Starting and stopping real processes. Crashes are in tests/cluster."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from limbwise_service.cli.demo import EXAMPLE_MEDIA
from limbwise_service.client import Client, ServiceError
from service.support import ENDLESS, SHORT, clean_environment, eventually, submit, until

SERVE = ("serve", "--port", "0", "--workers", "1")
NO_EGL = {"__EGL_VENDOR_LIBRARY_FILENAMES": "none.json"}


def ends_whole(command, stop_signal):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    family = psutil.Process(command.process.pid).children(recursive=True)
    os.killpg(command.process.pid, stop_signal)  # as a terminal does
    command.process.wait()
    return eventually(lambda: all(map(has_ended, family))) and "Traceback" not in command.output


def test_a_stop_is_clean_a_restart_keeps_every_job_and_a_kill_leaves_no_orphan(start):
    first = start(*SERVE)
    with Client(first.url) as client:
        finished, in_flight, waiting = submit(client), submit(client, ENDLESS), submit(client)
        result = client.wait(finished)
        until(client, in_flight, "running")
    assert ends_whole(first, signal.SIGINT) and first.process.returncode == 0, first.output

    second = start(*SERVE)
    with Client(second.url) as client:
        assert client.result(finished).to_json() == result.to_json()
        assert until(client, in_flight, "running").attempts == 1
        client.cancel(in_flight)
        assert len(client.wait(waiting).time_s) == 2
    assert ends_whole(second, signal.SIGKILL), second.output


def test_without_egl_a_gpu_worker_does_not_start_and_an_egl_job_fails(egl, start):
    worker = start("worker", "--queue", "gpu", **NO_EGL)
    assert worker.process.wait() == 1
    assert "EGL" in worker.output
    with Client(start(*SERVE, **NO_EGL).url) as client, pytest.raises(ServiceError) as failure:
        client.wait(submit(client, SHORT | {"renderer": "egl"}))
    assert failure.value.code == "renderer_unavailable"


def test_warming_up_leaves_no_thread_or_gl_for_a_fork_to_break(backend):
    script = f"""
import pathlib, psutil, sys
from limbwise_worker.warming import warm_up
warm_up(pathlib.Path({str(EXAMPLE_MEDIA)!r}))
print(psutil.Process().num_threads(), "OpenGL" in sys.modules, "numba" in sys.modules)
"""
    environment = clean_environment(**backend.settings.variables() | {"LIMBWISE_RENDERER": "egl"})
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).split() == [b"1", b"False", b"True"]
