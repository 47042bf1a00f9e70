"""Who may call, and what each caller sees."""

import stat
import subprocess

import httpx
import pytest
from pydantic import ValidationError

from limbwise_service.keys import keys
from limbwise_service.loopback import is_loopback
from limbwise_service.problems import ServiceError
from limbwise_worker.settings import Settings
from service.support import LIMBWISE, begin_upload, clean_environment, post, problem, served_by

ALICES_KEY, BOBS_KEY = "alices-key-0123456789", "bobs-key-0123456789"
ALICE, BOB = {"authorization": f"Bearer {ALICES_KEY}"}, {"authorization": f"Bearer {BOBS_KEY}"}
APP = "https://app.example"
PREFLIGHT = {"access-control-request-method": "POST", "access-control-request-headers": "authorization, prefer"}


@pytest.fixture
def keyed(backend):
    backend.settings.api_keys = [ALICES_KEY, BOBS_KEY]
    backend.settings.cors_origins = [APP]
    with served_by(backend) as http:
        yield http


def test_without_keys_only_this_machines_names_are_answered(http):
    for host in ("localhost", "LOCALHOST:9000", "127.0.0.1:8000", "[::1]:8000"):
        assert http.get("/healthz", headers={"host": host}).status_code == 200
    for host in ("other.example", "localhost.example", "127.0.0.1.example:80", "localhost:80@other.example", ""):
        problem(http.get("/healthz", headers={"host": host}), 403, "foreign_host")


def test_without_keys_only_the_servers_own_pages_may_call_it(http):
    path, own = post(http), str(http.base_url).rstrip("/")
    for origin in ("http://other.example", "null", "http://127.0.0.1:1", f"{own}.example"):
        problem(http.post(f"{path}/cancel", headers={"origin": origin}), 403, "foreign_origin")
    assert http.get(path, headers={"origin": own}).json()["status"] == "queued"


def test_wildcard_and_outside_addresses_are_not_loopback():
    assert not any(map(is_loopback, ["0.0.0.0", "::", "", "192.0.2.1", "other.example"]))


def test_every_call_but_the_probes_needs_a_known_key(keyed):
    for path, calls in keyed.get("/openapi.json").json()["paths"].items():
        for method in calls if path not in ("/healthz", "/readyz") else ():
            for sent in (None, "Bearer ", f"Bearer {ALICES_KEY[:-1]}", f"Basic {ALICES_KEY}", "Bearer é".encode()):
                headers = {"authorization": sent.strip()} if sent else {}
                reply = keyed.request(method, path.format(id="1", name="joints.csv"), headers=headers)
                problem(reply, 401, "unauthorized")
                assert reply.headers["www-authenticate"] == "Bearer"
    assert keyed.get("/healthz", headers={"host": "mocap.example"}).status_code == 200
    assert keyed.get("/metrics", headers=ALICE).status_code == 200


def test_the_key_is_checked_before_the_body_is_sent(keyed):
    with begin_upload(keyed, 1 << 30) as connection:
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_a_key_sees_only_its_own_jobs(keyed):
    path = post(keyed, ALICE)
    for suffix in ("", "/events", "/result", "/exports/joints.csv"):
        problem(keyed.get(path + suffix, headers=BOB), 404, "job_not_found")
    problem(keyed.post(f"{path}/cancel", headers=BOB), 404, "job_not_found")
    problem(keyed.delete(path, headers=BOB), 404, "job_not_found")
    assert keyed.get("/v1/jobs", headers=BOB).json()["jobs"] == []
    assert [job["status"] for job in keyed.get("/v1/jobs", headers=ALICE).json()["jobs"]] == ["queued"]


def test_each_key_has_its_own_queue_limit_and_idempotency_keys(keyed, backend):
    backend.settings.max_waiting_jobs = 1
    same = {"idempotency-key": "first"}
    assert post(keyed, ALICE | same) != post(keyed, BOB | same)
    with pytest.raises(httpx.HTTPStatusError, match="429"):
        post(keyed, ALICE)


def test_no_key_is_stored_or_handed_to_a_worker(keyed, backend):
    post(keyed, ALICE)
    files = [path for path in backend.settings.data_dir.rglob("*") if path.is_file()]
    assert not any(b"alices-key" in path.read_bytes() for path in files)
    assert "alices-key" not in f"{backend.settings.variables()} {backend.settings}"


def test_only_listed_origins_pass_cors(keyed):
    allowed = keyed.options("/v1/jobs", headers=PREFLIGHT | {"origin": APP})
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, APP)
    problem(keyed.options("/v1/jobs", headers=PREFLIGHT | {"origin": "https://other.example"}), 403, "foreign_origin")
    refused = keyed.get("/v1/jobs", headers={"origin": APP})
    assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, APP)
    assert "Location" in refused.headers["access-control-expose-headers"]
    foreign = keyed.get("/v1/jobs", headers=ALICE | {"origin": "https://other.example"})
    assert "access-control-allow-origin" not in foreign.headers
    assert foreign.headers["cache-control"] == "no-store"


def test_keys_and_origins_are_read_as_people_type_them(monkeypatch):
    monkeypatch.setenv("LIMBWISE_API_KEYS", f" {ALICES_KEY}, {BOBS_KEY},,")
    monkeypatch.setenv("LIMBWISE_CORS_ORIGINS", "https://App.example/, http://localhost:5173")
    assert (keys(Settings()), Settings().cors_origins) == ([ALICES_KEY, BOBS_KEY], [APP, "http://localhost:5173"])
    for origin in ("*", "null", "app.example", "https://*.example", f"{APP}/page"):
        with pytest.raises(ValidationError, match="whole origins"):
            Settings(cors_origins=origin)


def test_a_key_file_is_made_once_and_an_empty_one_opens_nothing(tmp_path):
    settings = Settings(api_keys=[], api_keys_file=tmp_path / "keys")
    (key,) = keys(settings)
    assert len(key) > 40
    assert keys(settings) == [key]
    assert stat.S_IMODE(settings.api_keys_file.stat().st_mode) == 0o600
    settings.api_keys_file.write_text("\n")
    with pytest.raises(ServiceError, match="has no key"):
        keys(settings)


def test_no_word_of_a_comment_is_a_key(backend, tmp_path):
    withdrawn, with_hash = "withdrawn-key-0123456789", "a-key-with-#-inside"
    lines = [
        "# key for the gait lab",
        f"# {withdrawn}",
        f"#{withdrawn}",
        f"  {ALICES_KEY}  # Zoë, once {withdrawn}",
        "",
    ]
    backend.settings.api_keys_file = tmp_path / "keys"
    backend.settings.api_keys_file.write_text("\r\n".join([*lines, f"{BOBS_KEY},{with_hash},#{withdrawn}"]), "cp1252")
    assert keys(backend.settings) == [ALICES_KEY, BOBS_KEY, with_hash]
    with served_by(backend) as http:
        assert http.get("/v1/jobs", headers=ALICE).status_code == 200
        for word in ("key", "#", withdrawn, f"#{withdrawn}"):
            problem(http.get("/v1/jobs", headers={"authorization": f"Bearer {word}"}), 401, "unauthorized")
    backend.settings.api_keys_file.write_text(f"# {withdrawn}")
    with pytest.raises(ServiceError, match="has no key"):
        keys(backend.settings)
    with pytest.raises(ServiceError, match="starts with #"):
        keys(Settings(api_keys=f"{ALICES_KEY} #{withdrawn}"))


@pytest.mark.parametrize(
    ("command", "variables", "place"),
    [("serve", {"LIMBWISE_API_KEYS_FILE": "keys"}, "line 2"), ("api", {"LIMBWISE_API_KEYS": "z" * 15}, "Key 1")],
)
def test_a_short_key_stops_the_start_and_is_not_quoted(start, tmp_path, command, variables, place):
    (tmp_path / "keys").write_text(f"{'y' * 16}\n{'z' * 15}\n")
    server = start(command, "--port", "0", **variables)
    assert server.process.wait() == 1
    (line,) = server.output.splitlines()
    assert place in line and "fewer than 16 characters" in line and "move-jobs" in line and "zzz" not in line


def test_jobs_move_to_a_new_key_while_the_server_runs(http, backend):
    def move(old, new):
        environment = clean_environment(LIMBWISE_API_KEYS=f"{ALICES_KEY},{BOBS_KEY}")
        command = [*LIMBWISE, "move-jobs", "--data-dir", backend.settings.data_dir]
        return subprocess.run(command, input=f"{old}\n{new}\n", env=environment, capture_output=True, text=True)

    from_before_keys, same = post(http), {"idempotency-key": "first"}
    backend.settings.api_keys = [ALICES_KEY, BOBS_KEY]
    with served_by(backend) as keyed:
        alices = post(keyed, ALICE | same)
        assert "Add it there first" in move(ALICES_KEY, f"{BOBS_KEY}x").stderr
        assert "has no jobs" in move("mistyped", BOBS_KEY).stderr
        assert move(ALICES_KEY, BOBS_KEY).stdout == "Moved 1 job to the new key.\n"
        assert [keyed.get(alices, headers=key).status_code for key in (ALICE, BOB)] == [404, 200]
        assert post(keyed, ALICE | same) != alices
        assert move("", BOBS_KEY).returncode == 0
        assert keyed.get(from_before_keys, headers=BOB).status_code == 200
