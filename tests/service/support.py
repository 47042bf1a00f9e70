"""Real processes and jobs for the service's tests."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import time
from dataclasses import replace

import httpx
import pytest

from limbwise.geometry.camera import Camera
from limbwise.result import SeenPerson
from limbwise_service.cli.demo import EXAMPLE_FIELDS, EXAMPLE_MEDIA
from limbwise_service.server import listen, serving

LIMBWISE = [sys.executable, "-P", "-m", "limbwise_service"]
PATIENCE_S = 300  # Only a hang reaches this. A first job compiles the scorer.

SHORT = {"detector": False, "height_m": 1.78, "end_s": 0.1, "stride": 2, "samples": 16, "iterations": 3}
ENDLESS = {"detector": False, "iterations": 100}
VIDEO = EXAMPLE_MEDIA.read_bytes()
MULTIPART = {"content-type": "multipart/form-data; boundary=cut"}


@contextlib.contextmanager
def served_by(backend):
    """A client of the API, which runs in this process on a real socket."""
    with (
        serving(backend, listen("127.0.0.1", 0)) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE_S) as http,
    ):
        yield http


def post(http, headers=None, **options):
    """The path of a new job."""
    files = {"media": ("cam1.mp4", VIDEO), "initial_pose": EXAMPLE_FIELDS["initial_pose"].read_bytes()}
    reply = http.post("/v1/jobs", files=files, data={"options": json.dumps(options)}, headers=headers)
    return reply.raise_for_status().headers["location"]


def form(*parts):
    return httpx.Request("POST", "/", files=parts, headers=MULTIPART).read()


def begin_upload(http, length_bytes):
    connection = socket.create_connection((http.base_url.host, http.base_url.port))
    headers = {"host": "localhost", "content-length": length_bytes, **MULTIPART, **http.headers}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    connection.sendall(f"POST /v1/jobs HTTP/1.1\r\n{lines}\r\n".encode())
    return connection


def begin_get(http, path, **headers):
    """A connection whose answer is not waited for."""
    connection = socket.create_connection((http.base_url.host, http.base_url.port), PATIENCE_S)
    lines = "".join(f"{name}: {value}\r\n" for name, value in {"host": "localhost", **http.headers, **headers}.items())
    with contextlib.suppress(ConnectionError):  # A full server answers and closes without reading.
        connection.sendall(f"GET {path} HTTP/1.1\r\n{lines}\r\n".encode())
    return connection


def submit(client, options=SHORT):
    return client.submit(EXAMPLE_MEDIA, options=options, **EXAMPLE_FIELDS).id


def with_company(result, shift_m=(0.8, 0, 0)):
    """With a fitted twin beside the subject, whose angles are 20 degrees more, and a passer-by who was only seen."""
    xyz_m, (view,), (first_s, last_s) = result.xyz_m + shift_m, result.views, result.time_s[[0, -1]].tolist()
    beside = replace(view, xy_px=Camera.from_fields(view.camera).project(xyz_m))
    places_px = [view.xy_px[0, 0].tolist(), beside.xy_px[0, 0].tolist(), [30, 120]]
    people = [SeenPerson(number, first_s, last_s, tuple(at), number < 2) for number, at in enumerate(places_px)]
    angles_deg = {name: track + 20 for name, track in result.angles_deg.items()}
    twin = replace(result, xyz_m=xyz_m, views=[beside], angles_deg=angles_deg, person=1, people=people)
    return replace(result, people=people, others=(twin,))


def eventually(probe):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (value := probe()):
        assert time.monotonic() < deadline_s, "still waiting"
        time.sleep(0.05)
    return value


def until(client, job_id, status):
    def reached():
        job = client.job(job_id)
        assert job.status == status or not job.ended, job
        return job if job.status == status else None

    return eventually(reached)


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def problem(reply, status, code):
    """The detail of a reply, which must be this problem."""
    assert reply.headers["content-type"] == "application/problem+json"
    document = reply.json()
    assert (reply.status_code, document["status"], document["code"]) == (status, status, code), document
    return document["detail"]


def clean_environment(**variables):
    """A developer's own broker, database and bucket are not for tests. Few of them gain by a warm-up."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("LIMBWISE_", "AWS_", "FSSPEC_"))}
    return kept | {"LIMBWISE_WARM_UP": "false"} | variables


class Command:
    """A `limbwise` command that keeps running."""

    def __init__(self, folder, *arguments, open_files=None, **variables):
        limited = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh"] if open_files else []
        self._log = folder / f"{time.time_ns()}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*limited, *LIMBWISE, *arguments],
                cwd=folder,
                env=clean_environment(**variables),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def url(self):
        return self.says(r"Serving at (\S+)")[1]

    def says(self, pattern):
        def said():
            assert self.process.poll() is None, self.output
            return re.search(pattern, self.output)

        return eventually(said)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_S)
