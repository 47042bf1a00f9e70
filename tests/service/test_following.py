"""Finding jobs again and waiting for them: the list, idempotency keys, `Prefer: wait` and events."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from service.support import VIDEO, post, problem

ONCE = {"idempotency-key": "visit-2"}


def listed(http, **query):
    page = http.get("/v1/jobs", params=query).raise_for_status().json()
    return [f"/v1/jobs/{job['id']}" for job in page["jobs"]], page["next_cursor"]


def test_the_list_is_newest_first_and_its_cursor_outlasts_changes(http):
    paths = [post(http) for _ in range(5)][::-1]
    first, cursor = listed(http, limit=2)
    http.delete(first[-1])
    post(http)
    second, cursor = listed(http, limit=2, cursor=cursor)
    third, cursor = listed(http, limit=1, cursor=cursor)
    assert (first + second + third, cursor) == (paths, None)
    http.post(f"{paths[3]}/cancel")
    assert listed(http, status="cancelled") == ([paths[3]], None)


@pytest.mark.parametrize("query", [{"limit": 0}, {"limit": "many"}, {"cursor": "nan_1"}, {"status": "deleted"}])
def test_a_wrong_parameter_is_named(http, query):
    assert next(iter(query)) in problem(http.get("/v1/jobs", params=query), 422, "invalid_parameter")


def test_uploads_that_race_with_one_key_make_one_job(http, backend):
    with ThreadPoolExecutor(2) as pool:
        (path,) = set(pool.map(lambda _: post(http, ONCE), range(6)))
    assert listed(http) == ([path], None)
    assert [folder.name for folder in backend.settings.private_folder("jobs").iterdir()] == [Path(path).name]


def test_a_repeat_gets_its_job_even_when_the_queue_is_full_and_other_content_does_not(http, backend):
    backend.settings.max_waiting_jobs = 1
    first, again = (http.post("/v1/jobs", files={"media": ("cam1.mp4", VIDEO)}, headers=ONCE) for _ in range(2))
    assert (again.status_code, again.json()) == (202, first.json())
    for media in (("cam1.mp4", VIDEO + b"\0"), ("other.mp4", VIDEO)):
        problem(http.post("/v1/jobs", files={"media": media}, headers=ONCE), 422, "idempotency_key_reused")


def test_a_refusal_or_a_delete_frees_its_key(http):
    problem(http.post("/v1/jobs", files={"media": b"no video"}, headers=ONCE), 422, "unreadable_media")
    first = post(http, ONCE)
    http.delete(first)
    assert post(http, ONCE) != first


def test_prefer_wait_gives_up_with_202_and_answers_an_end_with_200(http, backend):
    def send(prefer):
        return http.post("/v1/jobs", files={"media": VIDEO}, headers=ONCE | {"prefer": prefer})

    reply = send("respond-async, wait=1")
    assert (reply.status_code, reply.headers["preference-applied"]) == (202, "wait=1")
    assert "preference-applied" not in send("wait=soon").headers
    threading.Timer(0.3, backend.jobs.cancel, [reply.json()["id"]]).start()
    assert http.get(reply.headers["location"], headers={"prefer": "wait=99"}).json()["status"] == "cancelled"
    reply = send("wait=99999")
    assert (reply.status_code, reply.headers["preference-applied"]) == (200, "wait=300")


def test_events_tell_each_change_and_stop_at_the_end(http, backend):
    path = post(http)
    with http.stream("GET", f"{path}/events") as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        jobs = (json.loads(line.removeprefix("data: ")) for line in reply.iter_lines() if line.startswith("data: "))
        assert next(jobs)["status"] == "queued"
        claim = backend.jobs.claim(Path(path).name, "worker")
        assert next(jobs)["status"] == "running"
        backend.jobs.renew(claim, stage="fitting", frames_done=3, frames_total=7)
        assert next(jobs)["progress"] == {"stage": "fitting", "frames_done": 3, "frames_total": 7}
        backend.jobs.succeed(claim)
        assert list(jobs) == [http.get(path).json()]


def test_the_events_of_a_deleted_job_end_with_a_problem(http):
    path = post(http)
    with http.stream("GET", f"{path}/events") as reply:
        lines = reply.iter_lines()
        next(lines)
        http.delete(path)
        name, data = filter(None, lines)
    assert (name, json.loads(data.removeprefix("data: "))["code"]) == ("event: problem", "job_not_found")
