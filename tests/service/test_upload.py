import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from limbwise.inputs.options import Options
from limbwise.media import open_media
from limbwise_service.api.form import FormWriter
from limbwise_service.cli.demo import EXAMPLE_FIELDS, EXAMPLE_MEDIA
from limbwise_worker.specs import JobSpec
from limbwise_worker.tables import JobRow
from service.support import MULTIPART, PATIENCE_S, VIDEO, begin_upload, eventually, form, problem

MEDIA = ("media", ("cam1.mp4", VIDEO))
quick = settings(
    max_examples=40, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def text(name, value):
    return name, (None, value)


def stored(backend):
    return [path for name in ("jobs", "scratch") for path in backend.settings.private_folder(name).rglob("*")]


def nothing_is_left(backend):
    with backend.database.connect() as connection:
        return not stored(backend) and not connection.execute(select(JobRow.id)).all()


def request_of(backend, reply):
    row = backend.queries.get(reply.raise_for_status().json()["id"])
    return JobSpec(**row.spec).request(backend.settings.private_folder("jobs") / row.id, backend.settings)


def test_an_upload_is_accepted_with_its_address(http):
    reply = http.post("/v1/jobs", files=[MEDIA, text("options", '{"stride": 4}')])
    assert reply.status_code == 202
    assert reply.json()["progress"] == {"stage": "waiting", "frames_done": 0, "frames_total": 30}
    assert http.get(reply.headers["location"]).json() == reply.json()


@pytest.mark.parametrize("file_name", [None, "pose.json"])
def test_json_comes_as_text_or_as_a_file(http, backend, file_name):
    pose = ("initial_pose", (file_name, EXAMPLE_FIELDS["initial_pose"].read_bytes()))
    assert len(request_of(backend, http.post("/v1/jobs", files=[pose, MEDIA])).recordings[0].initial_pose.xy_px) == 15


def test_fields_that_a_browser_leaves_blank_are_absent(http, backend):
    blank_file = b'--cut\r\nContent-Disposition: form-data; name="background"; filename=""\r\n\r\n\r\n'
    reply = http.post("/v1/jobs", content=blank_file + form(MEDIA, text("reference", "")), headers=MULTIPART)
    request = request_of(backend, reply)
    assert (request.recordings[0].background, request.reference) == (None, None)


REFUSALS = [
    ([text("options", "{}")], "missing_field", "no media"),
    ([text("media", "clip.mp4")], "not_a_file", "media=@FILE"),
    ([("media", ("empty.mp4", b""))], "unreadable_media", "not a photo or video"),
    ([("media", ("notes.mp4", b"Dear diary" * 99))], "unreadable_media", "not a photo or video"),
    ([MEDIA, ("calibration", ("cameras.toml", b"[cam1]"))], "invalid_calibration", "calibration"),
    ([MEDIA, text("initialpose", "{}")], "unknown_field", "'initial_pose'"),
    ([MEDIA, text("stride", "4")], "unknown_field", "inside `options`"),
    ([MEDIA, text("options", "{}"), text("options", "{}")], "repeated_field", "options twice"),
    ([MEDIA, text("options", '{"strid": 4}')], "invalid_options", "'stride'"),
    ([MEDIA, text("options", str(EXAMPLE_MEDIA.with_name("options.json")))], "invalid_options", "not valid JSON"),
    (
        [MEDIA, text("options", '{"detector": false, "method": "amdmc"}')],
        "invalid_initial_pose",
        "needs an initial_pose",
    ),
    ([MEDIA, text("initial_pose", '{"xy_px": {"left_wirst": [1, 2]}}')], "invalid_initial_pose", "'left_wrist'"),
    ([MEDIA, text("reference", "[]")], "invalid_reference", "JSON object"),
    ([MEDIA, ("background", ("room.jpg", b"no picture"))], "invalid_background", "background"),
]


@pytest.mark.parametrize(("parts", "code", "cause"), REFUSALS, ids=[code for _, code, _ in REFUSALS])
def test_a_refusal_names_the_cause_and_leaves_nothing(http, backend, parts, code, cause):
    assert cause in problem(http.post("/v1/jobs", files=parts), 422, code)
    assert nothing_is_left(backend)


def test_a_body_that_is_no_whole_form_is_refused(http, backend):
    problem(http.post("/v1/jobs", json={}), 415, "unsupported_media_type")
    no_boundary = {"content-type": "multipart/form-data"}
    assert "boundary" in problem(http.post("/v1/jobs", content=form(MEDIA), headers=no_boundary), 400, "malformed_form")
    for body in (b"", VIDEO, form(MEDIA)[:-20], b"--cut\r\nno header\r\n\r\n", b"--cut\r\n\r\nno name\r\n--cut--\r\n"):
        problem(http.post("/v1/jobs", content=body, headers=MULTIPART), 400, "malformed_form")
    assert nothing_is_left(backend)


@pytest.mark.parametrize("length_told", [True, False])
@pytest.mark.parametrize("limit", ["max_upload_bytes", "max_json_bytes", "max_frames"])
def test_a_limit_is_named_and_leaves_nothing(http, backend, limit, length_told):
    setattr(backend.settings, limit, 50)
    body = form(MEDIA, text("options", "{}" + " " * 100))
    reply = http.post("/v1/jobs", content=body if length_told else iter([body]), headers=MULTIPART)
    assert f"LIMBWISE_{limit.upper()}" in problem(reply, 413, "limit_exceeded")
    assert nothing_is_left(backend)


def test_cameras_keep_their_order_and_names_and_get_their_calibration(http, backend):
    camera = (
        "size = [{}, {}]\nmatrix = [[400, 0, 160], [0, 400, 120], [0, 0, 1]]\ndistortions = []\nrotation = [0, 0, 0]"
    )
    tables = [
        f"[{name}]\n{camera.format(*open_media(EXAMPLE_MEDIA).size)}\ntranslation = [{x}, 0, 3]"
        for name, x in (("b", 2), ("a", 1))
    ]
    backgrounds = [("background", ("room.jpg", EXAMPLE_FIELDS["background"].read_bytes()))] * 2
    parts = [("media", ("a.mp4", VIDEO)), text("calibration", "\n".join(tables)), ("media", ("b.mp4", VIDEO))]
    recordings = request_of(backend, http.post("/v1/jobs", files=parts + backgrounds)).recordings
    assert [(recording.name, recording.cameras[0].translation_m[0]) for recording in recordings] == [("a", 1), ("b", 2)]
    assert all(recording.background for recording in recordings)
    assert len(set(http.post("/v1/jobs", files=[MEDIA, MEDIA]).json()["views"])) == 2


def test_a_playlist_does_not_open_the_file_that_it_names(http):
    for script in (
        "ffconcat version 1.0\nfile '{}'\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST",
    ):
        playlist = ("clip.m3u8", script.format(EXAMPLE_MEDIA).encode())
        problem(http.post("/v1/jobs", files={"media": playlist}), 422, "unreadable_media")


def test_an_upload_streams_to_storage_and_vanishes_when_it_breaks_off(http, backend):
    with begin_upload(http, len(form(MEDIA))) as connection:
        connection.sendall(form(MEDIA)[:40_000])
        eventually(lambda: any(path.name == "media-0" and path.stat().st_size for path in stored(backend)))
    assert eventually(lambda: nothing_is_left(backend))


def test_a_full_queue_asks_for_patience(http, backend):
    backend.settings.max_waiting_jobs = 1
    first = http.post("/v1/jobs", files=[MEDIA]).headers["location"]
    reply = http.post("/v1/jobs", files=[MEDIA])
    assert "LIMBWISE_MAX_WAITING_JOBS" in problem(reply, 429, "queue_full")
    assert "retry-after" in reply.headers
    http.post(f"{first}/cancel")
    assert http.post("/v1/jobs", files=[MEDIA]).status_code == 202


def test_uploads_that_are_stored_at_once_do_not_pass_the_limit_together(http, backend, monkeypatch):
    backend.settings.max_waiting_jobs = 1
    both_checked, create = threading.Barrier(2, timeout=PATIENCE_S), backend.storage.create
    monkeypatch.setattr(backend.storage, "create", lambda job_id: (both_checked.wait(), create(job_id)))
    with ThreadPoolExecutor(2) as clients:
        statuses = clients.map(lambda _: http.post("/v1/jobs", files=[MEDIA]).status_code, range(2))
    assert sorted(statuses) == [202, 429]
    assert len(list(backend.settings.private_folder("jobs").iterdir())) == 1


@pytest.mark.parametrize("file_name", ["../../Zoë Smith.mp4", "C:\\clips\\Zoë Smith.mp4", "Zoë Smith.mp4"])
def test_a_file_name_only_names_the_view(http, backend, tmp_path, caplog, file_name):
    reply = http.post("/v1/jobs", files=[("media", (file_name, VIDEO))])
    assert request_of(backend, reply).recordings[0].name == "Zoë Smith"
    assert "Smith" not in f"{list(tmp_path.rglob('*'))} {reply.headers} {caplog.text}"


@quick
@given(st.binary(min_size=1) | st.just(b"\r\n--cu\r\n--"), st.integers(1, 90))
def test_a_part_is_stored_whole_however_the_body_is_chopped(backend, content, chunk_bytes):
    body = form(text("options", "{}"), ("media", ("clip.mp4", content)))
    with backend.scratch.folder() as folder:
        writer = FormWriter(folder, backend.settings, b"cut")
        for start in range(0, len(body), chunk_bytes):
            writer.write(body[start : start + chunk_bytes])
        assert [(folder / name).read_bytes() for name in writer.spec().inputs] == [b"{}", content]


words = st.text(st.characters(), max_size=5) | st.just("\ud800")
values = st.recursive(st.none() | st.booleans() | st.floats() | st.integers() | words, st.lists, max_leaves=3)


@quick
@given(st.dictionaries(st.sampled_from(list(Options.model_fields)) | words, values, max_size=2))
def test_any_options_are_accepted_or_refused_but_never_crash(http, options):
    reply = http.post("/v1/jobs", files=[MEDIA, text("options", json.dumps(options))])
    assert reply.status_code in (202, 422), reply.text


@quick
@given(st.integers(0, 220), st.integers(0, 20), st.binary(max_size=8))
def test_any_damage_to_a_form_is_the_clients_fault(http, backend, start, removed, added):
    body = form(text("options", "{}"), ("media", ("clip.mp4", b"no video")))
    reply = http.post("/v1/jobs", content=body[:start] + added + body[start + removed :], headers=MULTIPART)
    assert reply.status_code in (400, 422), reply.text
    assert nothing_is_left(backend)


def test_a_name_keeps_every_kind_of_space_and_loses_control_characters(http):
    reply = http.post("/v1/jobs", files=[("media", ("Walk\u00a0at 9.30\u202fAM\u202e\u0085.mp4", VIDEO))])
    assert reply.json()["views"] == ["Walk\u00a0at 9.30\u202fAM"]


@pytest.mark.parametrize(("part", "step"), [("process_pool", "call"), ("storage", "put")])
def test_an_upload_whose_client_leaves_before_the_answer_leaves_nothing(http, backend, monkeypatch, part, step):
    def held_up(*arguments):
        reached.set()
        assert gone.wait(PATIENCE_S)
        return original(*arguments)

    reached, gone, original = threading.Event(), threading.Event(), getattr(getattr(backend, part), step)
    monkeypatch.setattr(getattr(backend, part), step, held_up)
    with begin_upload(http, len(form(MEDIA))) as connection:
        connection.sendall(form(MEDIA))
        assert reached.wait(PATIENCE_S)
    assert http.get("/v1/jobs").json()["jobs"] == []  # By its answer, the server has also seen the other one close.
    gone.set()
    eventually(lambda: not list(backend.settings.private_folder("scratch").iterdir()))
    assert http.get("/v1/jobs").json()["jobs"] == stored(backend) == []
