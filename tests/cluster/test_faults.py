"""A 202 is a promise. Each fault is done to real processes: embedded, and on Redis, PostgreSQL and S3."""

import contextlib
import io
import time
from pathlib import Path

import av
import psutil
import pytest

from cluster.conftest import LEASE_S, is_ready
from limbwise import Result
from service.support import ENDLESS, PATIENCE_S, SHORT, VIDEO, begin_upload, eventually, form, post, problem, require

pytestmark = pytest.mark.slow

WAIT = {"prefer": f"wait={PATIENCE_S // 3}"}
# Long enough to be caught running.
BRIEF = {"method": "amdmc", "detector": False, "height_m": 1.78, "end_s": 0.3, "stride": 3}


def running(http, path, attempt=1):
    def reached():
        job = http.get(path).json()
        assert job["status"] in ("queued", "running") and job["attempts"] <= attempt, job
        return job["status"] == "running" and job["attempts"] == attempt and job["progress"]["stage"] != "starting"

    return eventually(reached) and path


def succeeds(http, site, path, frames=4):
    """With one whole result. Gives the number of attempts."""
    job = http.get(path, headers=WAIT).json()
    assert job["status"] == "succeeded", job
    assert len(Result.from_json(http.get(f"{path}/result").content).time_s) == frames
    assert len(site.outputs(job["id"])) == site.log.count(f"job={job['id']} The job succeeded") == 1
    return job["attempts"]


def kill(processes):
    assert processes
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def test_a_rerun_outlives_the_first_job(site, http):
    first = post(http, **SHORT | {"end_s": 0})
    second = http.post(f"{first}/rerun", json={"options": {"seed": 3}}).raise_for_status().headers["location"]
    http.delete(first)
    succeeds(http, site, second, frames=1)
    assert http.get(f"{second}/frames").json() == [0]


def test_a_job_outlives_its_process_and_then_its_worker(site, http):
    path = running(http, post(http, **BRIEF))
    kill(site.worker_processes()[1])
    running(http, path, attempt=2)
    kill(site.worker_processes()[0])
    assert succeeds(http, site, path) == 3
    assert not site.traces("none")


def test_jobs_outlive_the_death_of_everything(site, http):
    in_flight = running(http, post(http, **BRIEF))
    waiting = post(http, **SHORT)
    with begin_upload(http, 1 << 20) as cut_short:
        cut_short.sendall(form(("media", VIDEO))[:40_000])
        eventually(lambda: list(site.data_dirs[0].glob("scratch/*/media-0")))
        site.kill_everything()
    site.start()
    eventually(lambda: is_ready(http))
    assert succeeds(http, site, in_flight) == 2
    assert succeeds(http, site, waiting, frames=2) == 1
    assert eventually(lambda: not site.traces("none"))


def test_a_job_that_always_kills_its_process_fails_and_harms_no_other(site, http):
    path = post(http, **ENDLESS)
    for attempt in (1, 2, 3):
        running(http, path, attempt)
        kill(site.worker_processes()[1])
    assert http.get(path, headers=WAIT).json()["error"]["code"] == "worker_lost"
    succeeds(http, site, post(http, **SHORT), frames=2)


def test_photos_and_exports_pass_a_long_video_and_an_emptied_broker_loses_nothing(site, http):
    long = running(http, post(http, **ENDLESS))
    waiting, photo = post(http, **SHORT), post(http, **SHORT | {"end_s": 0})
    succeeds(http, site, photo, frames=1)
    video = http.get(f"{photo}/exports/overlay.mp4", headers=WAIT).raise_for_status().content
    assert len(list(av.open(io.BytesIO(video)).decode(video=0))) == 1
    assert http.get(f"{photo}/exports/overlay.mp4", headers={"range": "bytes=4-7"}).content == b"ftyp"
    assert http.get(f"{photo}/exports/joints.csv").status_code == 200
    assert [http.get(path).json()["status"] for path in (long, waiting)] == ["running", "queued"]
    site.empty_broker()
    assert http.post(f"{long}/cancel").json()["status"] == "cancelled"
    assert succeeds(http, site, waiting, frames=2) == 1
    assert not site.outputs(Path(long).name)
    http.delete(photo)
    assert not site.traces(Path(photo).name)


def test_repeated_messages_run_no_job_twice(site, http):
    path = running(http, post(http, **BRIEF))
    for queue in ("cpu", "cpu", "photo"):
        site.broker.publish(queue)
    succeeds(http, site, post(http, **SHORT), frames=2)
    assert succeeds(http, site, path) == 1


def test_a_database_outage_longer_than_a_lease_costs_no_work(site, http):
    path = running(http, post(http, **BRIEF))
    with site.database_away():
        if hasattr(site, "postgres"):  # SQLite is only locked, and can still be read.
            problem(http.get(path), 503, "not_ready")
            problem(http.post("/v1/jobs", files={"media": VIDEO}), 503, "not_ready")
            assert "limbwise_database_up 0" in http.get("/metrics").text
        time.sleep(1.5 * LEASE_S)
    assert succeeds(http, site, path) == 1


def test_deleting_a_running_job_frees_its_process_and_leaves_no_byte(site, http):
    path = running(http, post(http, **ENDLESS))
    assert site.traces(Path(path).name)
    assert http.delete(path).status_code == 204
    succeeds(http, site, post(http, **SHORT), frames=2)
    assert not site.traces(Path(path).name)


def test_an_upload_that_breaks_off_leaves_nothing(site, http):
    with begin_upload(http, 1 << 20) as connection:
        connection.sendall(form(("media", VIDEO))[:40_000])
        eventually(lambda: site.traces("none"))
    assert eventually(lambda: not site.traces("none"))
    assert http.get("/v1/jobs").json()["jobs"] == []


def fill(folders):
    for folder in folders:
        with pytest.raises(OSError, match="No space"), (folder / "filler").open("ab", buffering=0) as filler:
            while filler.write(bytes(1 << 20)):
                pass


@contextlib.contextmanager
def full(folders):
    fill(folders)
    try:
        yield
    finally:
        for folder in folders:
            (folder / "filler").unlink()


def test_on_a_full_disk_errors_are_clear_and_every_end_is_recorded(site, http):
    require(site.disks_are_small, "the right to mount a tmpfs")
    old, spare = post(http, **SHORT), post(http)
    http.delete(spare)  # That empties SQLite's log, so that it must grow.
    succeeds(http, site, old, frames=2)
    path = running(http, post(http, **BRIEF))
    waiting = [post(http, **ENDLESS) for _ in range(3)]
    with full(site.data_dirs):
        problem(http.post("/v1/jobs", files={"media": VIDEO}), 507, "storage_full")
        assert "storage" in problem(http.get("/readyz"), 503, "not_ready")
        # The database frees some of its reserve meanwhile, in which the result would fit.
        assert eventually(lambda: fill(site.data_dirs) or http.get(path).json()["error"])["code"] == "storage_full"
        for each in waiting:
            fill(site.data_dirs)
            reply = http.post(f"{each}/cancel")
            assert reply.status_code == 200 or problem(reply, 409, "job_finished")  # A worker may have failed on it.
            fill(site.data_dirs)
            assert http.delete(each).status_code == 204
        fill(site.data_dirs)
        assert http.delete(old).status_code == 204
    assert not site.outputs(Path(path).name)
    succeeds(http, site, post(http, **SHORT), frames=2)
