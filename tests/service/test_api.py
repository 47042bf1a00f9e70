"""The API with no worker behind it."""

import json
import re
import shutil
from pathlib import Path

import pytest

from limbwise_service.cli.demo import EXAMPLE_MEDIA
from limbwise_service.client import Client
from limbwise_worker.apart import Apart
from service.support import post, problem, submit

SPEC = Path(__file__).parents[2] / "openapi" / "openapi.json"


def test_a_waiting_job_has_no_result_yet(http):
    path = post(http)
    assert http.get(path).headers["retry-after"] == "1"
    assert "queued" in problem(http.get(f"{path}/result"), 409, "result_not_ready")


def test_cancelling_ends_a_job_and_may_be_repeated(http):
    path = post(http)
    first = http.post(f"{path}/cancel").json()
    assert (first["status"], first["blocked"]) == ("cancelled", None)
    assert http.post(f"{path}/cancel").json() == first
    assert "retry-after" not in http.get(path).headers
    problem(http.get(f"{path}/result"), 409, "job_cancelled")


def test_a_failed_job_carries_its_problem(http, backend):
    path = post(http)
    backend.jobs.fail(backend.jobs.claim(Path(path).name, "worker"), "no_person", "Nobody is there.")
    error = http.get(path).json()["error"]
    assert (error["code"], error["status"], error["detail"]) == ("no_person", 422, "Nobody is there.")
    assert "Nobody is there." in problem(http.get(f"{path}/result"), 409, "job_failed")
    problem(http.post(f"{path}/cancel"), 409, "job_finished")


def test_a_deleted_job_is_gone_from_every_call(http, backend):
    path = post(http)
    assert http.delete(path).status_code == 204
    for reply in (http.get(path), http.get(f"{path}/result"), http.post(f"{path}/cancel"), http.delete(path)):
        problem(reply, 404, "job_not_found")
    assert list(backend.settings.private_folder("jobs").iterdir()) == []


def test_a_job_that_no_worker_can_serve_says_so(http, backend):
    backend.roster.report("worker", ["cpu"])
    assert http.get(post(http)).json()["blocked"] is None
    job = http.get(post(http, renderer="egl")).json()
    assert (job["queue"], job["blocked"]["code"]) == ("gpu", "no_worker")
    assert "--queue gpu" in job["blocked"]["detail"]
    assert (backend.broker.depth("cpu"), backend.broker.depth("gpu")) == (1, 1)


def test_the_default_renderer_is_a_setting(http, backend):
    backend.settings.renderer = "egl"
    backend.apart = Apart(backend.settings)
    assert http.get(post(http)).json()["queue"] == "gpu"


def test_readiness_needs_a_worker(http, backend):
    assert http.get("/healthz").json()["status"] == "alive"
    assert "No worker" in problem(http.get("/readyz"), 503, "not_ready")
    backend.roster.report("worker", ["cpu"], warm=False)
    assert "warming up" in problem(http.get("/readyz"), 503, "not_ready")
    backend.roster.report("worker", ["cpu"])
    assert http.get("/readyz").json() == {"status": "ready", "queues": ["cpu"]}
    assert list(backend.settings.private_folder("jobs").iterdir()) == []


@pytest.mark.parametrize(("folder", "part"), [("jobs", "storage"), ("queue", "broker"), ("records", "database")])
def test_readiness_names_the_part_that_is_broken(http, backend, folder, part):
    backend.roster.report("worker", ["cpu"])
    backend.database.dispose()
    path = backend.settings.private_folder(folder)
    shutil.rmtree(path)
    path.touch()
    assert re.findall(r"The (\w+) does not", problem(http.get("/readyz"), 503, "not_ready")) == [part]
    assert http.get("/healthz").status_code == 200


def test_faults_and_wrong_calls_are_problems_too(http, backend):
    problem(http.get("/v2/jobs"), 404, "not_found")
    problem(http.get("/v1/jobs/%00"), 404, "job_not_found")
    reply = http.put("/v1/jobs/1")
    problem(reply, 405, "method_not_allowed")
    assert reply.headers["allow"] == "GET, DELETE"
    folder = backend.settings.private_folder("jobs")
    folder.rmdir()
    folder.touch()
    assert str(folder) not in problem(
        http.post("/v1/jobs", files={"media": EXAMPLE_MEDIA.read_bytes()}), 500, "internal_error"
    )


def test_the_committed_spec_is_fresh_and_whole(http):
    served = http.get("/openapi.json")
    assert served.json() == json.loads(SPEC.read_text()), "run make openapi"
    assert set(re.findall(r"#/components/schemas/(\w+)", served.text)) == set(served.json()["components"]["schemas"])


def test_the_api_process_loads_no_compiler_renderer_or_network(start):
    api = start("api", "--port", "0", PYTHONPROFILEIMPORTTIME="1")
    with Client(api.url) as client:
        client.cancel(submit(client, {"renderer": "egl", "detector": True}))
    imported = set(re.findall(r"\| +(\w+)", api.output))
    assert "av" in imported
    assert not imported & {"numba", "llvmlite", "OpenGL", "pyrender", "ai_edge_litert"}
