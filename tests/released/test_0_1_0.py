"""What release 0.1.0 wrote still opens whole. The files in `0.1.0/` come from `write_fixtures.py`; never edit them."""

import hashlib
import io
import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import av
import httpx
import numpy as np
import pytest
from PIL import Image

import limbwise
from limbwise_service.cli.demo import EXAMPLE_FIELDS, EXAMPLE_MEDIA
from motions import result_of
from service.support import LIMBWISE, PATIENCE_S, Command, clean_environment, eventually, problem

RELEASED = Path(__file__).with_name("0.1.0")
MANIFEST = json.loads((RELEASED / "manifest.json").read_text())
PATHS = {name: f"/v1/jobs/{job['id']}" for name, job in MANIFEST["jobs"].items()}
STORED = {hashlib.sha256(path.read_bytes()).hexdigest(): path for path in RELEASED.glob("data/jobs/*/*")}
EXPORTS = {name: STORED[sha256].read_bytes() for name, sha256 in MANIFEST["export_sha256"].items()}
RESULT = json.loads((RELEASED / "result.json").read_bytes())
ROWS = len(RESULT["time_s"])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return shutil.copytree(RELEASED / "data", tmp_path_factory.mktemp("upgraded") / "data")


@pytest.fixture(scope="module")
def http(data):
    arguments = ("serve", "--port", "0", "--workers", "1", "--data-dir", data)
    server = Command(data.parent, *arguments, LIMBWISE_API_KEYS=MANIFEST["key"])
    headers = {"authorization": f"Bearer {MANIFEST['key']}", "prefer": f"wait={PATIENCE_S // 2}"}
    try:
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=PATIENCE_S) as http:
            yield http
    finally:
        server.stop()
    assert "Traceback" not in server.output


def numbers(content):
    """The rows of a text table that hold only numbers."""
    rows = (line.replace(",", " ").split() for line in content.decode().splitlines())
    return [[float(word) for word in row] for row in rows if len(row) > 9 and row[0].lstrip("-")[0].isdigit()]


def pixels(name, content):
    if name.endswith(".jpg"):
        return np.array(Image.open(io.BytesIO(content)), float)
    return np.array([frame.to_ndarray(format="rgb24") for frame in av.open(io.BytesIO(content)).decode()], float)


def assert_holds_the_released(name, content):
    """A newer writer may add to a file, so bytes are not compared."""
    released = EXPORTS[name]
    match Path(name).suffix:
        case ".csv":
            new, old = (np.genfromtxt(io.BytesIO(text), delimiter=",", names=True) for text in (content, released))
            assert new.dtype.names[: len(old.dtype.names)] == old.dtype.names
            for column in old.dtype.names:
                np.testing.assert_allclose(new[column], old[column], atol=0.011 if "angles" in name else 1e-4)
        case ".trc":
            old = np.array(numbers(released))
            np.testing.assert_allclose(np.array(numbers(content))[:, : old.shape[1]], old, atol=1e-4)
        case ".mot" | ".bvh":
            assert len(numbers(content)) == len(numbers(released)) == ROWS
            assert np.isfinite(numbers(content)).all()
        case ".jpg" | ".mp4":
            assert np.abs(pixels(name, content) - pixels(name, released)).mean() < 2
        case ".json":
            new, old = ([each["keypoints"] for each in json.loads(text)["annotations"]] for text in (content, released))
            np.testing.assert_allclose(np.array(new)[:, 15:], np.array(old)[:, 15:], atol=0.1)  # The face was zeros.
        case ".zip":
            new, old = (zipfile.ZipFile(io.BytesIO(archive)).namelist() for archive in (content, released))
            assert new == old
        case _:
            assert content[:2] == released[:2] and len(content) > 0.8 * len(released)


@pytest.mark.parametrize("name", ["exported", "finished"])
def test_a_finished_job_keeps_its_record_and_its_result_is_served_as_it_is(http, name):
    job = MANIFEST["jobs"][name]
    assert http.get(PATHS[name]).json().items() >= job.items()
    assert job["id"] in [listed["id"] for listed in http.get("/v1/jobs").json()["jobs"]]
    result = http.get(f"{PATHS[name]}/result")
    assert STORED[hashlib.sha256(result.content).hexdigest()].parent.name == job["id"]
    assert result.json()["format"] == 1


@pytest.mark.parametrize("name", EXPORTS)
def test_a_stored_export_is_served_as_it_is(http, name):
    assert http.get(f"{PATHS['exported']}/exports/{name}").content == EXPORTS[name]


@pytest.mark.parametrize("name", EXPORTS)
def test_a_stored_result_gives_every_released_export(http, name):
    reply = http.get(f"{PATHS['finished']}/exports/{name}")
    assert reply.status_code == 200, reply.text
    assert_holds_the_released(name, reply.content)


def test_a_stored_job_gives_its_person_and_can_be_run_again(http):
    path = PATHS["finished"]
    assert http.get(f"{path}/result?person=0").json() == http.get(f"{path}/result").json()
    again = http.post(f"{path}/rerun", json={"options": {"end_s": 0, "iterations": 2}})
    eventually(lambda: http.get(again.headers["location"]).json()["finished_at"])
    assert http.get(f"{again.headers['location']}/result").raise_for_status().json()["format"] == 2


def test_a_queued_job_runs_and_its_idempotency_key_holds(http):
    assert http.get(PATHS["queued"]).json()["status"] == "succeeded"
    assert http.get(f"{PATHS['queued']}/result").json()["time_s"] == RESULT["time_s"]
    stored = RELEASED / "data/jobs" / MANIFEST["jobs"]["queued"]["id"]
    files = {
        "media": ("cam1.mp4", (stored / "media-0").read_bytes()),
        "options": json.dumps(MANIFEST["options"], separators=(",", ":")).encode(),
        "initial_pose": (stored / "initial_pose").read_bytes(),
    }
    assert (
        http.post("/v1/jobs", files=files, headers={"idempotency-key": "visit-1"}).headers["location"]
        == PATHS["queued"]
    )


def test_the_jobs_of_a_key_that_is_now_too_short_can_be_moved(http, data):
    problem(http.get(PATHS["of_short_key"]), 404, "job_not_found")
    keys, environment = (
        f"{MANIFEST['short_key']}\n{MANIFEST['key']}\n",
        clean_environment(LIMBWISE_API_KEYS=MANIFEST["key"]),
    )
    subprocess.run([*LIMBWISE, "move-jobs", "--data-dir", data], input=keys, text=True, env=environment, check=True)
    assert http.get(PATHS["of_short_key"]).json().items() >= MANIFEST["jobs"]["of_short_key"].items()


def test_a_result_file_loses_nothing_and_gives_every_released_export(tmp_path):
    result = limbwise.Result.from_json((RELEASED / "result.json").read_bytes())
    result.save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_bytes())
    assert (again | {"views": RESULT["views"]}).items() >= RESULT.items()
    assert all(new.items() >= old.items() for new, old in zip(again["views"], RESULT["views"], strict=True))
    for name in EXPORTS:
        result.save(tmp_path / name, media=EXAMPLE_MEDIA)
        assert_holds_the_released(name, (tmp_path / name).read_bytes())


@pytest.mark.parametrize("name", ["joints.csv", "angles.csv"])
def test_a_new_result_keeps_the_released_columns_in_their_places(tmp_path, name):
    result_of(np.zeros(1)).save(tmp_path / name)
    new, old = (text.splitlines()[0] for text in ((tmp_path / name).read_bytes(), EXPORTS[name]))
    assert new.startswith(old + b",")


@pytest.mark.parametrize("method", ["two_stage", "one_stage", "auto"])
def test_a_trained_model_still_fits_its_clip(method):
    options = MANIFEST["options"] | {"method": method, "end_s": 0.1}
    result = limbwise.estimate(EXAMPLE_MEDIA, model=RELEASED / "model.npz", **EXAMPLE_FIELDS, **options)
    assert result.metrics["reference"]["e2d_pct"] < 2  # With the bundled model, the first two give over 9.
