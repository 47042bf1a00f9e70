"""The compose file, and what only a cluster has."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from cluster.servers import BUCKET, ROOT, compose, is_healthy, program
from cluster.test_faults import BRIEF, running, succeeds
from limbwise_worker.jobs import Jobs
from limbwise_worker.tables import Table
from service.support import LIMBWISE, SHORT, VIDEO, clean_environment, eventually, post, problem

pytestmark = pytest.mark.slow


@pytest.fixture
def site(cluster):
    return cluster


def test_only_the_api_has_a_port_and_the_keys_and_workers_can_be_scaled():
    services = compose()
    ports = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert ports == [("api", "127.0.0.1")]
    assert [name for name in services if "keys" in {item["source"] for item in services[name]["volumes"]}] == ["api"]
    assert not any("container_name" in service for service in services.values())
    gpu = compose(LIMBWISE_RENDERER="egl")["gpu-worker"]
    assert gpu["environment"]["__EGL_VENDOR_LIBRARY_FILENAMES"] in (ROOT / "Dockerfile").read_text()
    assert compose(LIMBWISE_RENDERER="egl")["api"]["environment"]["LIMBWISE_RENDERER"] == "egl"


def test_no_setting_in_the_env_file_is_overridden(tmp_path):
    names = {name for service in compose().values() for name in service.get("environment", {}) if "LIMBWISE_" in name}
    assert {"LIMBWISE_BROKER_URL", "LIMBWISE_DATABASE_URL"} < names
    (tmp_path / ".env").write_text("".join(f"{name}=mine\n" for name in names))
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    command = [program("docker-compose"), "--profile", "gpu", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=tmp_path, env=clean_environment()))["services"]
    assert {services[node]["environment"][name] for node in ("api", "worker", "gpu-worker") for name in names} == {
        "mine"
    }
    assert ":other@" in compose(POSTGRES_PASSWORD="other")["api"]["environment"]["LIMBWISE_DATABASE_URL"]


def test_uploads_that_race_do_not_pass_the_limit_on_postgresql(site):
    def enqueue(job_id):
        together.wait()
        return jobs.enqueue(job_id, owner, 1, queue="gpu")

    database = create_engine(site.variables_of("api")["LIMBWISE_DATABASE_URL"], pool_size=8)
    jobs, together = Jobs(database, 30), threading.Barrier(8)
    for owner in "abcdefghij":  # noqa: B007
        ids = [jobs.reserve() for _ in range(8)]
        with ThreadPoolExecutor(8) as pool:
            accepted = sum(row is not None for row in pool.map(enqueue, ids))
        for job_id in ids:
            jobs.purge(job_id)
        assert accepted == 1
    database.dispose()


def test_the_health_checks_pass_and_the_key_is_needed_and_never_logged(site, http):
    assert is_healthy("api", lambda word: sys.executable if word == "python" else site.translate(word))
    assert eventually(lambda: is_healthy("worker", site.translate))
    assert not is_healthy("worker", lambda word: word.replace("/tmp/alive", f"{site.folder}/absent"))
    problem(httpx.get(f"{site.url}/v1/jobs", trust_env=False), 401, "unauthorized")
    assert site.key not in site.log


def test_migrations_build_the_same_tables_on_postgresql(site):
    database = create_engine(site.variables_of("api")["LIMBWISE_DATABASE_URL"])
    with database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []
    database.dispose()


def test_listing_and_idempotency_keys_work_on_postgresql(http):
    paths = [post(http, {"idempotency-key": key}, renderer="egl") for key in "abab"]
    first = http.get("/v1/jobs", params={"limit": 1}).json()
    second = http.get("/v1/jobs", params={"cursor": first["next_cursor"]}).json()
    assert [f"/v1/jobs/{job['id']}" for job in second["jobs"] + first["jobs"]] == paths[:2] == paths[2:]
    assert first["jobs"][0]["blocked"]["code"] == "no_worker"


def test_uploads_are_accepted_while_redis_is_down(site, http):
    site.redis.kill()
    assert "broker" in problem(http.get("/readyz"), 503, "not_ready")
    path = post(http, **SHORT)
    site.redis.start()
    succeeds(http, site, path, frames=2)


def test_a_job_waits_for_s3_to_come_back(site, http):
    path = running(http, post(http, **BRIEF))
    os.kill(site.s3.process.pid, signal.SIGKILL)
    site.s3.process.wait()
    assert "storage" in problem(http.post("/v1/jobs", files={"media": VIDEO}), 503, "not_ready")
    site.nodes[-1].says(f"job={Path(path).name} The storage does not work")
    site.s3.start()
    assert succeeds(http, site, path) == 1


def test_delete_removes_the_parts_that_a_killed_upload_left_in_s3(site, http):
    path, call = post(http, renderer="egl"), site.s3.files.call_s3
    call("create_multipart_upload", Bucket=BUCKET, Key=f"jobs/{Path(path).name}/media-1")
    assert call("list_multipart_uploads", Bucket=BUCKET).get("Uploads")
    http.delete(path)
    assert not call("list_multipart_uploads", Bucket=BUCKET).get("Uploads")


def test_the_doctor_finds_the_cluster_and_names_what_is_broken(site, http):
    variables = site.variables_of("api")
    variables["LIMBWISE_DATABASE_URL"] = variables["LIMBWISE_DATABASE_URL"].replace(":limbwise@", ":wrong-password@")
    variables |= {"LIMBWISE_EGL_DEVICE": "99", "LIMBWISE_MIN_FREE_BYTES": "0"}
    ended = subprocess.run([*LIMBWISE, "doctor"], env=clean_environment(**variables), capture_output=True, text=True)
    verdicts = {part: verdict for verdict, part in re.findall(r"^(\w+) +(\w+)", ended.stdout, re.MULTILINE)}
    assert [verdicts[part] for part in ("broker", "storage", "database", "egl")] == ["ok", "ok", "FAULT", "note"], ended
    assert "LIMBWISE_DATABASE_URL" in ended.stdout and "device '99'" in ended.stdout
    assert "wrong-password" not in ended.stdout + ended.stderr
    assert ended.returncode == 1
