import contextlib
import socket
import threading
import tracemalloc

import numpy as np
import pytest

from limbwise.media import open_media
from limbwise_service.cli.demo import EXAMPLE_MEDIA
from limbwise_service.client import Client, ServiceError
from service.support import served_by, submit


@contextlib.contextmanager
def flaky_proxy(url, *faults):
    """A proxy of our own before the test's server. Each fault spoils one answer; with none left, they pass whole."""
    faults = list(faults)

    def forward(source, target):
        with contextlib.suppress(OSError):
            while chunk := source.recv(1 << 16):
                target.sendall(chunk)

    def serve():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as caller, socket.create_connection((url.host, url.port)) as server:
                    threading.Thread(target=forward, args=(caller, server), daemon=True).start()
                    if faults:
                        server.recv(1)  # The server has done its work.
                        caller.sendall(faults.pop(0))
                        caller.shutdown(socket.SHUT_RDWR)
                    else:
                        forward(server, caller)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    assert faults == []


BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
CUT_OFF = b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf"


def code_of(call, *arguments, **named):
    with pytest.raises(ServiceError) as raised:
        call(*arguments, **named)
    return raised.value.code


def test_an_upload_whose_answers_are_lost_makes_one_job(http):
    with flaky_proxy(http.base_url, b"", BAD_GATEWAY) as url, Client(url) as client:
        job = client.submit(EXAMPLE_MEDIA)
        assert [listed.id for listed in client.jobs()] == [job.id]


def test_the_address_that_a_server_on_all_interfaces_prints_is_called_with_no_proxy(backend, monkeypatch):
    backend.settings.api_keys = [key := "a-key-of-16-characters"]
    with served_by(backend) as http, socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))  # ours, and deaf
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        with Client(f"http://0.0.0.0:{http.base_url.port}", key, retry_s=0) as client:
            assert list(client.jobs()) == []


def test_a_download_that_breaks_off_leaves_the_old_file(http, tmp_path):
    (folder := tmp_path / "out").mkdir()
    (path := folder / "walk.trc").write_text("old")
    with flaky_proxy(http.base_url, CUT_OFF) as url, Client(url, retry_s=0) as client:
        assert code_of(client.export, "id", "markers.trc", path) == "unreachable"
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"walk.trc": "old"}


def test_an_upload_streams_and_tells_its_progress(http, tmp_path):
    with (path := tmp_path / "padded.mp4").open("wb") as file:
        file.write(EXAMPLE_MEDIA.read_bytes())
        file.truncate(size_bytes := 100_000_000)
    told = []
    with Client(str(http.base_url)) as client:
        client.submit(EXAMPLE_MEDIA)  # The server shares this process, and loads its decoders now.
        tracemalloc.start()
        client.submit(path, uploading=lambda *counts: told.append(counts))
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak_bytes < size_bytes / 5
    assert told == sorted(told)
    assert told[-1][0] == told[-1][1] > size_bytes > 100 * told[1][0]


def test_it_sends_several_cameras_and_arrays_lists_every_page_and_gives_up_waiting(http):
    with Client(str(http.base_url)) as client:
        pose = {"xy_px": {"head": np.array([173.0, 40.0])}}
        first = client.submit([EXAMPLE_MEDIA, str(EXAMPLE_MEDIA)], initial_pose=pose, idempotency_key="mine")
        assert len(first.views) == 2
        assert client.submit([EXAMPLE_MEDIA] * 2, initial_pose=pose, idempotency_key="mine").id == first.id
        ids = [first.id]
        while not http.get("/v1/jobs").json()["next_cursor"]:
            ids.append(client.submit(EXAMPLE_MEDIA).id)
        assert [job.id for job in client.jobs()] == ids[::-1]
        seen = []
        assert code_of(client.wait, first.id, seen.append, timeout_s=0) == "timeout"
        assert [job.blocked.code for job in seen] == ["no_worker"]


def test_an_export_is_waited_for(client, tmp_path):
    result = client.wait(job_id := submit(client))
    client.export(job_id, "overlay.mp4", tmp_path / "overlay.mp4")
    assert np.allclose(open_media(tmp_path / "overlay.mp4").time_s, result.time_s, atol=1e-3)
    assert code_of(client.export, job_id, "overlay.mp4", tmp_path / "other.mp4", view=1) == "invalid_export"


@pytest.mark.parametrize(
    ("url", "key"), [("localhost:8000", ""), ("http://localhost:port", ""), ("http://localhost", "se\ncret")]
)
def test_a_bad_address_or_key_is_refused_without_quoting_the_key(url, key):
    with pytest.raises(ServiceError, match=r"address|key") as raised:
        Client(url, key)
    assert "cret" not in raised.value.detail
