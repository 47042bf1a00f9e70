"""Starting and stopping real processes. Crashes are in tests/cluster."""

import os
import re
import signal
import subprocess
import sys
import urllib.request

import httpx
import psutil
import pytest

from limbwise_service.cli.demo import EXAMPLE_MEDIA
from limbwise_service.client import Client, ServiceError
from limbwise_worker.proxies import proxy_variables
from service.support import ENDLESS, SHORT, clean_environment, eventually, problem, submit, until

pytestmark = pytest.mark.slow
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
from limbwise_worker.example_jobs import warm_up
warm_up(pathlib.Path({str(EXAMPLE_MEDIA)!r}))
print(psutil.Process().num_threads(), "OpenGL" in sys.modules, "numba" in sys.modules)
"""
    environment = clean_environment(**backend.settings.variables() | {"LIMBWISE_RENDERER": "egl"})
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).split() == [b"1", b"False", b"True"]


@pytest.fixture
def broken(tmp_path):
    """Variables under which a library cannot be imported, until its stand-in is deleted."""

    def broken(library):
        (tmp_path / "broken").mkdir()
        (tmp_path / "broken" / f"{library}.py").write_text("raise ImportError('a damaged install')")
        return {"PYTHONPATH": str(tmp_path / "broken"), "LIMBWISE_WARM_UP": "true", "LIMBWISE_LEASE_S": "2"}

    return broken


def test_a_worker_that_cannot_run_the_example_is_not_ready_and_takes_no_job_until_it_can(start, broken, tmp_path):
    server = start(*SERVE, **broken("numba"))
    with Client(server.url) as client, httpx.Client(base_url=server.url, trust_env=False) as http:
        job_id = submit(client)
        server.says("(?s)cannot run the example.*a damaged install.*cannot run the example")
        assert "able to run the example" in problem(http.get("/readyz"), 503, "not_ready")
        assert client.job(job_id).blocked.code == "no_worker"
        (tmp_path / "broken" / "numba.py").unlink()
        client.wait(job_id)
        assert eventually(lambda: http.get("/readyz").is_success)


def test_a_worker_for_egl_jobs_must_run_the_example_on_egl(egl, start, tmp_path):
    """The device opens, and a job fails further on."""
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "sitecustomize.py").write_text(
        "import sys; sys.modules['limbwise.exports.body_layer'] = None"
    )
    variables = {"PYTHONPATH": str(tmp_path / "broken"), "LIMBWISE_WARM_UP": "true"}
    worker = start("worker", "--queue", "gpu", **variables)
    assert worker.process.wait() == 1 and "The example on the egl renderer failed" in worker.output
    server = start(*SERVE, LIMBWISE_RENDERER="egl", **variables)
    with Client(server.url) as client:
        client.wait(submit(client, SHORT | {"renderer": "cpu"}))
    assert "cannot run the example" in server.output
    problem(httpx.get(f"{server.url}/readyz", trust_env=False), 503, "not_ready")
    assert verdicts(start("doctor", **variables)) == (1, {"cpu": "ok", "detector": "ok", "egl": "FAULT"})


def verdicts(doctor):
    status = doctor.process.wait()
    return status, {
        part: word for word, part in re.findall(r"^(\w+) +(cpu|detector|egl) ", doctor.output, re.MULTILINE)
    }


def test_the_doctor_runs_a_job_on_each_renderer_and_with_the_detector(egl, start, broken):
    assert verdicts(start("doctor")) == (0, {"cpu": "ok", "detector": "ok", "egl": "ok"})
    doctor = start("doctor", **broken("ai_edge_litert"))
    status, found = verdicts(doctor)
    assert (status, found["detector"]) == (1, "FAULT")
    assert "a damaged install" in doctor.output


@pytest.mark.parametrize("system", [{}, {"https": "http://proxy.example:3128", "ftp": "http://proxy.example:21"}])
def test_a_forked_worker_finds_its_proxies_in_the_environment(monkeypatch, system):
    """On macOS, `getproxies` and `proxy_bypass` ask the system exactly where `getproxies_environment` is empty."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(urllib.request, "getproxies", lambda: system)
    for name, value in proxy_variables().items():
        monkeypatch.setenv(name, value)
    found = urllib.request.getproxies_environment()
    assert found and found.get("https") == system.get("https")
    assert urllib.request.proxy_bypass_environment("localhost") and not urllib.request.proxy_bypass_environment(
        "a.example"
    )
    assert proxy_variables() == {}  # The user's own variables are left alone.
