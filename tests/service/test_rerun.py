"""A job again, with no upload."""

import json
import os
from pathlib import Path

import pytest

from clips import POSE, pose_at
from limbwise_worker.attempt import attempt
from service.support import MULTIPART, SHORT, VIDEO, post, problem, served_by

CHANGES = {"options": {"seed": 5, "stride": None}, "initial_pose": [pose_at(0), pose_at(2)]}
AS_TEXT = {name: json.dumps(value) for name, value in CHANGES.items()}


def rerun(http, path, **request):
    return http.post(f"{path}/rerun", **request).raise_for_status().headers["location"]


def stored(backend, path):
    folder = backend.settings.private_folder("jobs") / Path(path).name
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    "body", [{"json": CHANGES}, {"data": AS_TEXT}, {"files": AS_TEXT}], ids=["json", "plain form", "multipart"]
)
def test_a_rerun_changes_what_is_sent_and_leaves_the_first_job_alone(http, backend, body):
    first = post(http, **SHORT)
    before = stored(backend, first)
    second = rerun(http, first, **body)
    assert stored(backend, first) == before
    options = json.loads(stored(backend, second)["options"])
    assert options == {name: SHORT[name] for name in SHORT.keys() - {"stride"}} | {"seed": 5, "renderer": "cpu"}
    assert http.get(f"{second}/initial_pose").json() == CHANGES["initial_pose"]
    assert http.get(second).json()["progress"]["frames_total"] == 4


@pytest.mark.parametrize("hard_links", [True, False])
def test_a_rerun_outlives_the_first_job_and_is_then_deleted_whole(http, backend, monkeypatch, hard_links):
    def refuse(*_paths):
        raise OSError("Invalid cross-device link")

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    first = post(http, **SHORT | {"end_s": 0})
    before, second = stored(backend, first), rerun(http, first)
    http.delete(first)
    assert stored(backend, second) == before
    attempt(backend, Path(second).name, "worker")
    assert http.get(f"{second}/result").json()["views"][0]["name"] == "cam1"
    problem(http.post(f"{first}/rerun"), 404, "job_not_found")
    http.delete(second)
    assert [*backend.settings.data_dir.glob("jobs/*"), *backend.settings.data_dir.glob("scratch/*")] == []


def test_poses_are_kept_or_removed(http):
    first = post(http)
    assert http.get(f"{rerun(http, first, content=b'--cut--', headers=MULTIPART)}/initial_pose").json() == [
        json.loads(POSE.read_text())
    ]
    for nothing in (None, []):
        assert http.get(f"{rerun(http, first, json={'initial_pose': nothing})}/initial_pose").json() == []


def test_stored_poses_name_joints_as_the_result_does(http):
    path = rerun(
        http, post(http, detector=True), json={"initial_pose": {"xy_px": {"LWrist": [190, 120]}, "exact": True}}
    )
    assert http.get(f"{path}/initial_pose").json() == [{"xy_px": {"left_wrist": [190, 120]}, "exact": True}]


def test_a_method_that_renders_nothing_does_not_inherit_egl(http):
    assert (
        http.get(rerun(http, post(http, renderer="egl"), json={"options": {"method": "two_stage"}})).json()["queue"]
        == "cpu"
    )


def test_a_turn_is_refused_while_pixels_of_the_unturned_picture_are_kept(http):
    first, turn = post(http, subject=[160, 100]), {"rotate_deg": 90}
    assert "initial_pose" in problem(http.post(f"{first}/rerun", json={"options": turn}), 422, "invalid_options")
    reply = http.post(f"{first}/rerun", json={"options": turn, "initial_pose": None})
    assert "options.subject" in problem(reply, 422, "invalid_options")
    rerun(http, first, json={"options": turn | {"subject": None}, "initial_pose": None})


def test_a_bad_rerun_is_refused_with_the_cause_and_leaves_nothing(http, backend):
    first = post(http)
    for request, status, code, cause in (
        ({"files": {"media": VIDEO}}, 422, "unknown_field", "send a new job"),
        ({"json": {"people": "all"}}, 422, "unknown_field", "inside `options`"),
        ({"json": {"options": {"strid": 2}}}, 422, "invalid_options", "'stride'"),
        ({"json": {"options": [1]}}, 422, "invalid_options", "JSON object"),
        ({"json": {"initial_pose": pose_at(0) | {"frame": 500}}}, 422, "invalid_initial_pose", "last frame"),
        ({"data": {"options": ["{}", "{}"]}}, 422, "repeated_field", "twice"),
        ({"data": {"options": " " * (1 << 21)}}, 413, "limit_exceeded", "LIMBWISE_MAX_JSON_BYTES"),
        ({"content": b"{}", "headers": {"content-type": "text/plain"}}, 415, "unsupported_media_type", "json"),
    ):
        assert cause in problem(http.post(f"{first}/rerun", **request), status, code)
    left = [*backend.settings.data_dir.glob("jobs/*"), *backend.settings.data_dir.glob("scratch/*")]
    assert [path.name for path in left] == [Path(first).name]


def test_a_rerun_is_under_an_uploads_keys_and_limits(backend):
    backend.settings.api_keys = keys = ["a-key-of-16-characters", "another-key-as-long"]
    backend.settings.max_waiting_jobs = 2
    with served_by(backend) as http:
        http.headers["authorization"] = f"Bearer {keys[0]}"
        first, once = post(http), {"idempotency-key": "visit-2"}
        for call in (f"POST {first}/rerun", f"GET {first}/initial_pose", f"GET {first}/frames"):
            problem(http.request(*call.split(), headers={"authorization": f"Bearer {keys[1]}"}), 404, "job_not_found")
            problem(http.request(*call.split(), headers={"authorization": ""}), 401, "unauthorized")
        assert rerun(http, first, json=CHANGES, headers=once) == rerun(http, first, json=CHANGES, headers=once)
        problem(http.post(f"{first}/rerun", headers=once), 422, "idempotency_key_reused")
        problem(http.post(f"{first}/rerun"), 429, "queue_full")
        backend.settings.min_free_bytes = 1 << 60
        problem(http.post(f"{first}/rerun"), 507, "storage_full")
