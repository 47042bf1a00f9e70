"""Whole jobs through HTTP, Celery and the engine."""

import json
import re

import httpx
import jsonschema
import numpy as np
import pytest

import limbwise
from clips import pose_at
from limbwise_service.cli.demo import EXAMPLE_FIELDS, EXAMPLE_MEDIA
from limbwise_service.client import ServiceError
from service.support import SHORT, eventually, submit, until

pytestmark = pytest.mark.slow
LONG = {"detector": False, "samples": 40, "iterations": 12}  # It is soon past its first frame, and has 120.


def get(served, path):
    return httpx.get(f"{served.url}{path}", trust_env=False).raise_for_status().json()


def test_the_demo_captures_the_walk_and_keeps_serving(served):
    assert get(served, "/readyz")["queues"] == ["cpu", "export", "gpu", "gpu-photo", "photo"]
    assert "160 of 160 frames" in served.output
    assert re.search(r"Walking.*Cadence: \d+ \+/-\d+ steps/min", served.output, re.DOTALL)
    assert float(re.search(r"aligned (\d+) mm", served.output)[1]) < 40


def test_without_weights_the_demo_falls_back_to_the_samplers_and_says_so(start, tmp_path):
    (tmp_path / "file").touch()
    command = start("serve", "--demo", "--port", "0", "--workers", "1", LIMBWISE_MODEL_DIR="file/no-folder")
    assert [job["method"] for job in get(command, "/v1/jobs")["jobs"]] == ["amdmc"]
    said = re.search(r"could not be fetched.*falls back to the samplers.*E2D ([\d.]+)%", command.output, re.DOTALL)
    assert float(said[1]) < 4


def test_the_service_and_the_library_give_the_same_result(client):
    job_id = submit(client)
    remote = client.wait(job_id)
    local = limbwise.estimate(EXAMPLE_MEDIA, **EXAMPLE_FIELDS, **SHORT)
    np.testing.assert_allclose(remote.xyz_m, local.xyz_m, atol=1e-4)
    job = client.job(job_id)
    assert job.created_at <= job.started_at <= job.finished_at
    assert job.progress.frames_done == job.progress.frames_total == len(remote.time_s) == 2


def test_a_job_and_its_result_match_the_spec(served, client):
    job_id = submit(client)
    client.wait(job_id)
    components = get(served, "/openapi.json")["components"]
    for path, name in ((f"/v1/jobs/{job_id}", "Job"), (f"/v1/jobs/{job_id}/result", "ResultDocument")):
        document = get(served, path)
        jsonschema.validate(document, {"$ref": f"#/components/schemas/{name}", "components": components})
        assert set(document) == set(components["schemas"][name]["properties"])


def test_the_client_reruns_a_job_with_a_list_of_poses(client):
    first = submit(client, SHORT | {"start_s": 0.1, "end_s": 0.1})
    client.wait(first)
    poses = [*client.poses(first), pose_at(*client.frames(first))]
    second = client.rerun(first, options={"height_m": 1.5}, initial_pose=poses).id
    client.delete(first)
    assert [pose.get("frame", 0) for pose in client.poses(second)] == [0, 3]
    assert client.wait(second).height_m == client.result(second, person=0).height_m == 1.5
    with pytest.raises(ServiceError, match="Person 1 was not fitted"):
        client.export(second, "joints.csv", "never.csv", person=1)
    assert client.poses(client.cancel(client.rerun(second, initial_pose=[]).id).id) == []


def test_an_egl_job_runs_on_egl(egl, client):
    job_id = submit(client, SHORT | {"renderer": "egl", "end_s": 0})
    result = client.wait(job_id)
    assert client.job(job_id).queue == "gpu-photo"
    assert result.run["renderer"] == "egl"
    assert result.metrics["reference"]["e2d_pct"] < 5


def test_a_failing_and_a_cancelled_job_do_not_harm_the_next(client, served_folder):
    running, doomed, sound = submit(client, LONG), submit(client), submit(client)
    (served_folder / "limbwise-data" / "jobs" / doomed / "media-0").write_text("rotted on disk")
    eventually(lambda: until(client, running, "running").progress.frames_done)
    assert client.cancel(running).status == "cancelled"
    with pytest.raises(ServiceError) as failure:
        client.wait(doomed)
    assert failure.value.code == "unreadable_media"
    assert np.isfinite(client.wait(sound).xyz_m).all()
    progress = client.job(running).progress
    assert progress.frames_done < progress.frames_total


def test_deleting_a_running_job_frees_its_worker_and_leaves_no_byte(served, client, served_folder):
    job_id = submit(client, LONG)
    eventually(lambda: until(client, job_id, "running").progress.frames_done)
    client.delete(job_id)
    client.wait(submit(client))  # The one worker has moved on.
    assert not list(served_folder.rglob(f"*{job_id}*"))
    assert "Traceback" not in served.output


def test_the_data_folder_is_private(client, served_folder):
    data = served_folder / "limbwise-data"
    assert {folder.stat().st_mode & 0o777 for folder in [data, *data.iterdir()]} == {0o700}


def test_a_job_needs_no_reference(client):
    pose = json.loads(EXAMPLE_FIELDS["initial_pose"].read_text())
    result = client.wait(client.submit(EXAMPLE_MEDIA, options=SHORT, initial_pose=pose, reference=None).id)
    assert result.metrics["fit"]
    assert not result.metrics.get("reference")
