import json
import os
import shutil
import threading
import time

import pytest
from sqlalchemy import select

from limbwise import LimbwiseError
from limbwise_service.cli.demo import EXAMPLE_FIELDS, EXAMPLE_MEDIA
from limbwise_worker import submission
from limbwise_worker.attempt import attempt
from limbwise_worker.broker import Broker
from limbwise_worker.heartbeat import ClaimLostError, Heartbeat
from limbwise_worker.jobs import Jobs
from limbwise_worker.process_pool import ProcessDiedError, ProcessPool
from limbwise_worker.queues import QUEUES, queues_by_process, with_related_queues
from limbwise_worker.specs import JobSpec
from limbwise_worker.sweep import Sweep
from limbwise_worker.tables import JobRow


def submit(backend, name="front", **options):
    with backend.scratch.folder() as folder:
        shutil.copy(EXAMPLE_MEDIA, folder / "media-0")
        shutil.copy(EXAMPLE_FIELDS["initial_pose"], folder / "initial_pose")
        (folder / "options").write_text(json.dumps({"detector": False, "end_s": 0} | options))
        return submission.submit(backend, folder, JobSpec(["media-0", "initial_pose", "options"], [name]), "").id


def folders(backend):
    return {folder.name for folder in backend.settings.private_folder("jobs").iterdir()}


def files_with(backend, content):
    return [path for path in backend.settings.data_dir.rglob("*") if path.is_file() and content in path.read_bytes()]


def test_the_sweep_refills_an_emptied_broker_and_leaves_a_long_queue_alone(backend):
    for options in ({}, {}, {"end_s": 1}, {"renderer": "egl"}, {"renderer": "egl", "end_s": 1}):
        submit(backend, **options)
    Sweep(backend).publish()
    depths = [backend.broker.depth(queue) for queue in QUEUES]
    assert dict(zip(QUEUES, depths, strict=True)) == {"photo": 2, "cpu": 1, "gpu": 1, "gpu-photo": 1, "export": 0}
    for message in backend.settings.private_folder("queue").iterdir():
        message.unlink()
    Sweep(backend).publish()
    assert [backend.broker.depth(queue) for queue in QUEUES] == depths


def test_photos_and_exports_have_a_process_of_their_own():
    assert queues_by_process(with_related_queues(["cpu"]), 2) == [
        ["cpu", "photo"],
        ["cpu", "photo"],
        ["photo"],
        ["export"],
    ]
    assert queues_by_process(with_related_queues(["gpu"]), 1) == [["gpu", "gpu-photo"], ["gpu-photo"]]
    assert queues_by_process(with_related_queues(["photo"]), 3) == [["photo"]] * 3


def test_the_sweep_finishes_a_deletion_that_was_cut_short(backend, clock):
    backend.jobs = Jobs(backend.database, 30, clock)
    backend.jobs.mark_deleted(submit(backend, "Jane Roe"))
    clock.now_s += 30
    Sweep(backend).remove()
    with backend.database.connect() as connection:
        assert not folders(backend) and not connection.execute(select(JobRow.id)).all()
    assert files_with(backend, b"Jane Roe") == []


def test_a_deleted_jobs_name_is_in_no_file(backend):
    job_id = submit(backend, "Jane Roe")
    attempt(backend, job_id, "worker")
    assert len(files_with(backend, b"Jane Roe")) > 1
    backend.remove(job_id)
    assert files_with(backend, b"Jane Roe") == []


def test_a_file_that_arrives_during_a_deletion_goes_too(backend, monkeypatch):
    job_id, rmdir = submit(backend), os.rmdir

    def rmdir_after_a_worker_wrote(*arguments, **named):
        monkeypatch.setattr(os, "rmdir", rmdir)
        (backend.settings.private_folder("jobs") / job_id / "draft").touch()
        rmdir(*arguments, **named)

    monkeypatch.setattr(os, "rmdir", rmdir_after_a_worker_wrote)
    backend.remove(job_id)
    assert not folders(backend)


def test_nothing_expires_without_a_retention_time_and_then_only_what_has_ended(backend, clock):
    backend.jobs = Jobs(backend.database, 30, clock)
    old, recent, waiting = (submit(backend) for _ in range(3))
    backend.jobs.cancel(old)
    clock.now_s += 1e9
    backend.jobs.cancel(recent)
    clock.now_s += 59
    Sweep(backend).remove()
    assert folders(backend) == {old, recent, waiting}
    backend.settings.retention_s = 60
    Sweep(backend).remove()
    assert folders(backend) == {recent, waiting}
    assert backend.queries.get(old) is None


def test_the_scratch_folder_loses_only_what_nobody_holds(backend):
    (backend.settings.private_folder("scratch") / "abandoned").mkdir()
    with backend.scratch.folder() as held:
        backend.scratch.clear_abandoned()
        assert list(held.parent.iterdir()) == [held]


def test_a_call_in_the_pool_may_raise_crash_or_hang_and_the_next_one_works(backend):
    process_pool = ProcessPool(backend.settings)
    with pytest.raises(LimbwiseError, match="cannot be read"):
        process_pool.call(JobSpec(["media-0"], ["front"]).request, backend.settings.data_dir, backend.settings)
    with pytest.raises(ProcessDiedError) as crash:
        process_pool.call(os._exit, 3)
    backend.settings.max_check_s = 0.05
    with pytest.raises(ProcessDiedError) as hang:
        process_pool.call(time.sleep, 600)
    assert (crash.value.timed_out, hang.value.timed_out) == (False, True)
    backend.settings.max_check_s = 600
    assert process_pool.call(os.getenv, "LIMBWISE_DATA_DIR") == str(backend.settings.data_dir)
    process_pool.close()


def test_another_projects_celery_variable_is_ignored(backend, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    Broker(backend.settings).publish("cpu")
    assert len(list(backend.settings.private_folder("queue").iterdir())) == 1


def test_a_reader_never_finds_half_a_message(backend):
    writer = threading.Thread(target=lambda: [backend.broker.publish("cpu") for _ in range(150)])
    received = []
    with backend.broker.app.connection_for_read() as connection:
        channel = connection.default_channel
        writer.start()
        while writer.is_alive() or backend.broker.depth("cpu"):
            if message := channel.basic_get("cpu", no_ack=True):
                received.append(message.headers["id"])
    assert len(received) == len(set(received)) == 150


def test_a_second_delivery_does_nothing(backend):
    job_id = submit(backend)
    attempt(backend, job_id, "first")
    finished_at = backend.queries.get(job_id).finished_at
    attempt(backend, job_id, "second")
    row = backend.queries.get(job_id)
    assert (row.status, row.attempts, row.finished_at) == ("succeeded", 1, finished_at)


def test_the_renderer_is_the_one_settled_at_upload(backend, monkeypatch):
    row = backend.queries.get(submit(backend))
    monkeypatch.setenv("LIMBWISE_RENDERER", "egl")
    request = JobSpec(**row.spec).request(backend.settings.private_folder("jobs") / row.id, backend.settings)
    assert request.options.renderer == "cpu"


def test_a_job_past_its_running_time_fails_and_names_the_limit(backend):
    backend.settings.max_run_s = 0.01
    job_id = submit(backend, end_s=None, iterations=200)
    attempt(backend, job_id, "worker")
    row = backend.queries.get(job_id)
    assert (row.status, row.error_code) == ("failed", "limit_exceeded")
    assert "LIMBWISE_MAX_RUN_S" in row.error_detail


def test_a_fault_goes_to_the_log_and_not_to_the_client(backend, caplog):
    job_id = submit(backend)
    shutil.rmtree(backend.settings.private_folder("scratch"))
    attempt(backend, job_id, "worker")
    row = backend.queries.get(job_id)
    assert (row.status, row.error_code) == ("failed", "internal_error")
    assert str(backend.settings.data_dir) not in row.error_detail
    assert "FileNotFoundError" in caplog.text


def test_progress_reaches_the_row_and_a_cancel_reaches_the_engine(backend):
    job_id = submit(backend)
    with Heartbeat(backend.jobs, backend.jobs.claim(job_id, "worker"), 60) as heartbeat, pytest.raises(ClaimLostError):
        while True:
            heartbeat.report("tracking", 3, 7)
            if backend.queries.get(job_id).frames_done == 3:
                backend.jobs.cancel(job_id)
    row = backend.queries.get(job_id)
    assert (row.status, row.stage, row.frames_total) == ("cancelled", "tracking", 7)
