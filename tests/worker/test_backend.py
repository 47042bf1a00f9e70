import json
import threading

import pytest

from limbwise import Result
from limbwise_service.cli.demo import EXAMPLE_FIELDS, EXAMPLE_MEDIA
from limbwise_worker.attempt import attempt
from limbwise_worker.backend import Backend
from limbwise_worker.broker import Broker
from limbwise_worker.heartbeat import ClaimLostError, Heartbeat
from limbwise_worker.settings import Settings
from limbwise_worker.storage import result_name


def submit(backend, **options):
    job_id = backend.reserve()
    for name, path in {"media": EXAMPLE_MEDIA, **EXAMPLE_FIELDS}.items():
        backend.storage.write(job_id, name, path.read_bytes())
    backend.storage.write(job_id, "options", json.dumps({"detector": False, "end_s": 0} | options).encode())
    backend.submit(job_id, "front")
    return job_id


def result_of(backend, job_id):
    with backend.storage.open(job_id, result_name(backend.jobs.get(job_id).claim), "rb") as file:
        return Result.from_json(file.read())


def test_the_sweep_refills_an_emptied_broker(backend):
    submit(backend)
    submit(backend, renderer="egl")
    for message in backend.settings.private_folder("queue").iterdir():
        message.unlink()
    backend.sweep()
    assert (backend.broker.depth("cpu"), backend.broker.depth("gpu")) == (1, 1)


def test_the_sweep_leaves_a_long_queue_alone(backend):
    for _ in range(3):
        submit(backend)
    backend.sweep()
    assert backend.broker.depth("cpu") == 3


def test_the_sweep_finishes_a_deletion_that_was_cut_short(backend):
    backend.jobs.unlist(submit(backend))
    backend.sweep()
    assert list(backend.settings.private_folder("jobs").iterdir()) == []


def test_another_projects_celery_variable_is_ignored(backend, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    Broker(backend.settings).announce("job", "cpu")
    assert len(list(backend.settings.private_folder("queue").iterdir())) == 1


def test_a_reader_never_finds_half_a_message(backend):
    sent = [str(number) for number in range(150)]
    writer = threading.Thread(target=lambda: [backend.broker.announce(job_id, "cpu") for job_id in sent])
    received = []
    with backend.broker.app.connection_for_read() as connection:
        channel = connection.default_channel
        writer.start()
        while writer.is_alive() or backend.broker.depth("cpu"):
            if message := channel.basic_get("cpu", no_ack=True):
                received.append(message.decode()[0][0])
    assert sorted(received) == sorted(sent)


def test_a_second_delivery_does_nothing(backend):
    job_id = submit(backend)
    attempt(backend, job_id, "first")
    finished_at = backend.jobs.get(job_id).finished_at
    attempt(backend, job_id, "second")
    row = backend.jobs.get(job_id)
    assert (row.status, row.attempts, row.finished_at) == ("succeeded", 1, finished_at)


def test_a_job_runs_from_storage_that_is_no_local_folder(backend, tmp_path):
    remote = Backend(Settings(data_dir=backend.settings.data_dir, storage_url=f"memory://{tmp_path.name}"))
    remote.storage.check()
    job_id = submit(remote)
    attempt(remote, job_id, "worker")
    assert result_of(remote, job_id).views[0].name == "front"
    remote.remove(job_id)
    with pytest.raises(FileNotFoundError):
        remote.storage.open(job_id, "media", "rb")


def test_the_renderer_is_the_one_settled_at_upload(backend, monkeypatch):
    job_id = submit(backend)
    monkeypatch.setenv("LIMBWISE_RENDERER", "egl")
    with backend.storage.on_disk(job_id) as folder:
        assert backend.read_request(folder).options.renderer == "cpu"


def test_a_job_past_its_running_time_fails_and_names_the_limit(backend):
    backend.settings.max_run_s = 0.01
    job_id = submit(backend, end_s=None, iterations=200)
    attempt(backend, job_id, "worker")
    row = backend.jobs.get(job_id)
    assert (row.status, row.error_code) == ("failed", "limit_exceeded")
    assert "LIMBWISE_MAX_RUN_S" in row.error_detail


def test_a_fault_goes_to_the_log_and_not_to_the_client(backend, caplog):
    job_id = submit(backend)
    backend.storage.remove(job_id)
    attempt(backend, job_id, "worker")
    row = backend.jobs.get(job_id)
    assert (row.status, row.error_code) == ("failed", "internal_error")
    assert str(backend.settings.data_dir) not in row.error_detail
    assert "FileNotFoundError" in caplog.text


def test_progress_reaches_the_row_and_a_cancel_reaches_the_engine(backend):
    job_id = submit(backend)
    with Heartbeat(backend.jobs, backend.jobs.claim(job_id, "worker"), 60) as heartbeat, pytest.raises(ClaimLostError):
        while True:
            heartbeat.report("tracking", 3, 7)
            if backend.jobs.get(job_id).frames_done == 3:
                backend.jobs.cancel(job_id)
    row = backend.jobs.get(job_id)
    assert (row.status, row.stage, row.frames_total) == ("cancelled", "tracking", 7)
