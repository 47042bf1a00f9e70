"""Exports over HTTP. The worker's steps are called by hand, so that each state can be seen."""

import io
from email.message import Message
from email.utils import collapse_rfc2231_value
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from clips import frames, write_video
from limbwise import Result, exports
from limbwise_service.api.files import content_disposition
from limbwise_worker.attempt import attempt, attempt_next
from limbwise_worker.jobs import MAX_ATTEMPTS, Jobs
from limbwise_worker.specs import ExportSpec
from service.support import SHORT, VIDEO, post, problem, with_company


@pytest.fixture
def path(http, backend):
    path = post(http, **SHORT)
    attempt(backend, Path(path).name, "worker")
    return path


def export_id(backend, path, name, view=0, frame=0):
    return ExportSpec(name, view, False, backend.queries.get(Path(path).name).output, frame).id


def test_data_exports_come_at_once_are_kept_and_go_with_the_job(http, backend, path, tmp_path):
    for name, export in exports.EXPORTS.items():
        if not export.needs_footage:
            reply = http.get(f"{path}/exports/{name}")
            assert (reply.status_code, reply.headers["content-type"].split(";")[0]) == (200, export.media_type)
            assert reply.headers["content-disposition"] == f'attachment; filename="cam1_{Path(path).name[:8]}_{name}"'
    exports.write("joints.csv", Result.from_json(http.get(f"{path}/result").content), tmp_path / "joints.csv")
    backend.process_pool = None  # Making it again would fail.
    assert http.get(f"{path}/exports/joints.csv").content == (tmp_path / "joints.csv").read_bytes()
    http.delete(path)
    assert list(backend.settings.private_folder("jobs").iterdir()) == []


def test_a_video_waits_for_a_worker_and_is_then_served_in_ranges(http, backend, path):
    url = f"{path}/exports/overlay.mp4"
    pending, _ = http.get(url), http.get(url, params={"view": "cam1"})
    assert (pending.status_code, pending.headers["retry-after"]) == (202, "1")
    assert "--queue export" in pending.json()["blocked"]["detail"]
    assert backend.broker.depth("export") == 1
    problem(http.get(f"/v1/jobs/{export_id(backend, path, 'overlay.mp4')}"), 404, "job_not_found")
    attempt(backend, export_id(backend, path, "overlay.mp4"), "worker")
    whole = http.get(url).content
    assert len(list(av.open(io.BytesIO(whole)).decode(video=0))) == 2
    for wanted, part in {"0-9": whole[:10], "10-": whole[10:], "-7": whole[-7:], "5-99999999": whole[5:]}.items():
        reply = http.get(url, headers={"range": f"bytes={wanted}"})
        assert (reply.status_code, reply.content) == (206, part)
    assert reply.headers["content-range"] == f"bytes 5-{len(whole) - 1}/{len(whole)}"
    assert {http.get(url, headers={"range": odd}).content for odd in ("bytes=9-0", "bytes=0-1,4-5", "x")} == {whole}
    problem(http.get(url, headers={"range": f"bytes={len(whole)}-"}), 416, "range_not_satisfiable")


def test_a_person_has_a_result_and_exports_of_their_own(http, backend, path, tmp_path):
    job = backend.queries.get(Path(path).name)
    group = with_company(Result.from_json(http.get(f"{path}/result").content))
    (tmp_path / "group").write_bytes(group.to_json())
    backend.storage.put(job.id, job.output, tmp_path / "group")
    assert [other["person"] for other in http.get(f"{path}/result").json()["others"]] == [1]
    for each in group.everyone:
        reply = http.get(f"{path}/result", params={"person": each.person})
        assert reply.content == group.of_person(each.person).to_json()
        assert reply.headers["content-disposition"].endswith(f'_person{each.person}_result.json"')
        exports.write("angles.csv", Result.from_json(reply.content), tmp_path / "angles.csv")
        table = http.get(f"{path}/exports/angles.csv", params={"person": each.person})
        assert table.content == (tmp_path / "angles.csv").read_bytes()
    for output in ("result", "exports/joints.csv", "exports/overlay.jpg"):
        assert "has: 0, 1" in problem(http.get(f"{path}/{output}?person=2"), 404, "person_not_fitted")
        problem(http.get(f"{path}/{output}?person=me"), 422, "invalid_parameter")
    assert backend.broker.depth("photo") == 0
    pictures = set()
    for person in (0, 1):
        url = f"{path}/exports/overlay.jpg?person={person}"
        assert http.get(url).status_code == 202
        attempt_next(backend, "photo", "worker")
        pictures.add(http.get(url).raise_for_status().content)
    assert len(pictures) == 2


def test_each_row_has_its_played_frame(http, path):
    assert http.get(f"{path}/frames").json() == http.get(f"{path}/frames?view=cam1").json() == [0, 2]
    problem(http.get(f"{path}/frames?view=1"), 422, "invalid_export")


def test_an_export_that_kills_its_workers_fails_and_may_be_asked_for_again(http, backend, path, clock):
    url, jobs = f"{path}/exports/overlay.jpg", Jobs(backend.database, 30, clock)
    for _ in range(MAX_ATTEMPTS):
        assert http.get(url).status_code == 202
        assert jobs.claim(export_id(backend, path, "overlay.jpg"), "worker")
        clock.now_s += 30
        jobs.requeue_lapsed()
    assert "overlay.jpg could not be made" in problem(http.get(url), 500, "worker_lost")
    assert http.get(path).json()["status"] == "succeeded"
    backend.jobs.purge_failed_exports()
    assert http.get(url).json()["status"] == "queued"


def test_deleting_a_job_stops_its_exports(http, backend, path):
    http.get(f"{path}/exports/overlay.mp4")
    claim = backend.jobs.claim(export_id(backend, path, "overlay.mp4"), "worker")
    http.delete(path)
    assert not backend.jobs.renew(claim)


def test_what_cannot_be_exported_is_refused_with_the_cause(http, path):
    assert "'markers.trc'" in problem(http.get(f"{path}/exports/marker.trc"), 404, "not_found")
    assert "cam1" in problem(http.get(f"{path}/exports/overlay.mp4?view=1"), 422, "invalid_export")
    assert "body" in problem(http.get(f"{path}/exports/joints.csv?body=true"), 422, "invalid_export")
    for refused in ("overlay.jpg?frame=2", "overlay.jpg?frame=-1", "overlay.mp4?frame=1", "joints.csv?frame=1"):
        assert "frame" in problem(http.get(f"{path}/exports/{refused}"), 422, "invalid_export")
    problem(http.get(f"{post(http)}/exports/joints.csv"), 409, "result_not_ready")


def test_a_second_view_is_exported_from_its_own_video(http, backend, path, tmp_path):
    blank = write_video(tmp_path / "blank.mp4", 0 * frames()[:4]).read_bytes()
    job = http.post("/v1/jobs", files=[("media", ("front.mp4", VIDEO)), ("media", ("side.mp4", blank))]).json()
    assert job["views"] == ["front", "side"]
    result = Result.from_json(http.get(f"{path}/result").content)
    result.views.append(result.views[0])
    result.save(tmp_path / "result.json")
    claim = backend.jobs.claim(job["id"], "worker")
    backend.storage.put(job["id"], claim.output, tmp_path / "result.json")
    backend.jobs.succeed(claim)
    url = f"/v1/jobs/{job['id']}/exports/footage.jpg"
    http.get(url, params={"view": "side"})
    attempt(backend, export_id(backend, job["id"], "footage.jpg", 1), "worker")
    assert Image.open(io.BytesIO(http.get(url, params={"view": 1}).content)).convert("L").getextrema()[1] < 20


@pytest.mark.parametrize("file", ["result", "exports/markers.trc"])
def test_a_download_resumes_only_where_if_range_names_the_same_file(http, path, file):
    whole, other = http.get(f"{path}/{file}"), http.get(f"{path}/exports/joints.csv")
    for condition in ({}, {"if-range": whole.headers["etag"]}):
        reply = http.get(f"{path}/{file}", headers={"range": "bytes=10-"} | condition)
        assert (reply.status_code, reply.content) == (206, whole.content[10:])
    for stale in (other.headers["etag"], f"W/{whole.headers['etag']}", "Mon, 04 Jan 2027 09:30:00 GMT"):
        reply = http.get(f"{path}/{file}", headers={"range": "bytes=10-", "if-range": stale})
        assert (reply.status_code, reply.content) == (200, whole.content)
    problem(http.get(f"{path}/{file}", headers={"range": "bytes=99999999-"}), 416, "range_not_satisfiable")


def test_a_picture_shows_the_frame_that_is_asked_for(http, backend, path):
    def picture(name, frame):
        http.get(f"{path}/exports/{name}", params={"frame": frame})
        attempt(backend, export_id(backend, path, name, frame=frame), "worker")
        reply = http.get(f"{path}/exports/{name}", params={"frame": frame})
        assert reply.headers["content-disposition"].endswith(f'{Path(path).name[:8]}{"_frame1" * frame}_{name}"')
        return np.array(Image.open(io.BytesIO(reply.content)), float)

    footage = picture("footage.jpg", 1)
    assert np.abs(frames()[:5] - footage).mean(axis=(1, 2, 3)).argmin() == SHORT["stride"]
    overlay = picture("overlay.jpg", 1)
    assert np.abs(overlay - footage).mean() < np.abs(overlay - picture("footage.jpg", 0)).mean()


@pytest.mark.parametrize(
    ("view", "saved_as"), [("Zoë 歩行", "Zoë 歩行_a.trc"), ('..a"b;c%22:', "a_b_c_22__a.trc"), ("walk", "walk_a.trc")]
)
def test_a_downloads_name_survives_the_header(view, saved_as):
    message = Message()
    message["content-disposition"] = content_disposition("attachment", view, "a.trc").encode("ascii").decode()
    *_, (_, best) = message.get_params(header="content-disposition")
    assert collapse_rfc2231_value(best) == saved_as
