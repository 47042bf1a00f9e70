"""The API with no worker behind it."""

import re
import shutil
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from limbwise_service.cli.demo import EXAMPLE_MEDIA
from limbwise_service.client import Client, Job
from limbwise_worker.process_pool import ProcessPool
from service.support import post, problem, submit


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
    backend.worker_registry.report("worker", ["cpu"])
    assert http.get(post(http)).json()["blocked"] is None
    job = http.get(post(http, renderer="egl")).json()
    assert (job["queue"], job["blocked"]["code"]) == ("gpu", "no_worker")
    assert "--queue gpu" in job["blocked"]["detail"]
    assert (backend.broker.depth("cpu"), backend.broker.depth("gpu")) == (1, 1)


def test_the_default_renderer_is_a_setting(http, backend):
    backend.settings.renderer = "egl"
    backend.process_pool = ProcessPool(backend.settings)
    assert http.get(post(http)).json()["queue"] == "gpu"


def test_readiness_needs_a_worker(http, backend):
    assert http.get("/healthz").json()["status"] == "alive"
    assert "No worker" in problem(http.get("/readyz"), 503, "not_ready")
    backend.worker_registry.report("worker", ["cpu"], warm=False)
    assert "warming up" in problem(http.get("/readyz"), 503, "not_ready")
    backend.worker_registry.report("worker", ["cpu"])
    assert http.get("/readyz").json() == {"status": "ready", "queues": ["cpu"]}
    assert list(backend.settings.private_folder("jobs").iterdir()) == []


@pytest.mark.parametrize(("folder", "part"), [("jobs", "storage"), ("queue", "broker"), ("records", "database")])
def test_readiness_names_the_part_that_is_broken(http, backend, folder, part):
    backend.worker_registry.report("worker", ["cpu"])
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


def test_metrics_count_jobs_workers_and_calls_and_name_no_job(http, backend):
    backend.worker_registry.report("worker", ["cpu"])
    path, _ = post(http), post(http)
    backend.jobs.fail(backend.jobs.claim(Path(path).name, "worker"), "no_person", "Nobody is there.")
    http.get(path)
    text = http.get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name.removeprefix("limbwise_"), *sample.labels.values()): sample.value for sample in samples}
    assert values["jobs", "cpu", "queued"] == values["jobs", "cpu", "failed"] == values["failed_jobs", "no_person"] == 1
    assert values["oldest_waiting_seconds", "cpu"] > values["oldest_waiting_seconds", "gpu"] == 0
    assert (values["workers", "cpu"], values["workers", "gpu"]) == (1, 0)
    assert (values["http_seconds_count", "create_job", "202"], values["http_seconds_count", "read_job", "200"]) == (
        2,
        1,
    )
    assert Path(path).name not in text


def test_a_job_tells_what_it_is_and_when_it_expires(http, backend):
    path = post(http, end_s=0, method="two_stage")
    job = http.post(f"{path}/cancel").json()
    assert [job[key] for key in ("views", "method", "photo", "expires_at")] == [["cam1"], "two_stage", True, None]
    backend.settings.retention_s = 60
    job = Job.model_validate(http.get(path).json())
    assert round((job.expires_at - job.finished_at).total_seconds()) == 60


def test_the_api_process_loads_no_compiler_renderer_or_network(start):
    api = start("api", "--port", "0", PYTHONPROFILEIMPORTTIME="1")
    with Client(api.url) as client:
        client.cancel(submit(client, {"renderer": "egl", "detector": True}))
    imported = set(re.findall(r"\| +(\w+)", api.output))
    assert "av" in imported
    assert not imported & {"numba", "llvmlite", "OpenGL", "pyrender", "ai_edge_litert"}
