"""Each limit at its default, against a server that the system holds to little memory and CPU time."""

import io
import json
import resource
import struct
import zlib

import av
import httpx
import numpy as np
import psutil
import pytest

from clips import write_video
from limbwise_worker.process_pool import ProcessPool
from service.support import MULTIPART, PATIENCE_S, VIDEO, Command, begin_upload, form, post, problem

MEMORY_BYTES, CPU_S = 600 << 20, 30


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """The processes that check uploads inherit the caps, and one that passed them would give another problem."""
    folder = tmp_path_factory.mktemp("capped")
    api = Command(folder, "api", "--port", "0", OPENBLAS_NUM_THREADS="1", MALLOC_ARENA_MAX="2")
    with httpx.Client(base_url=api.url, trust_env=False, timeout=PATIENCE_S) as http:
        psutil.Process(api.process.pid).rlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        psutil.Process(api.process.pid).rlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S))
        yield http, folder / "limbwise-data"
        post(http)
    api.stop()


def png_of_gigapixels(_folder):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 50_000, 50_000, 8, 2, 0, 0, 0))
    return [("media", b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes(1 << 20))) + chunk(b"IEND"))]


def video_past_8k(folder):
    return [("media", write_video(folder / "wide.mp4", np.zeros((2, 32, 8208, 3), np.uint8)).read_bytes())]


def video_of_many_frames(folder):
    """One coded frame, stored over and over."""
    file = io.BytesIO()
    with (
        av.open(write_video(folder / "one.mp4", np.zeros((1, 32, 32, 3), np.uint8))) as one,
        av.open(file, "w", "mp4") as many,
    ):
        stream, packet = many.add_stream_from_template(one.streams.video[0]), next(one.demux())
        for number in range(216_001):
            copy = av.Packet(bytes(packet)[-30:] if number else bytes(packet))
            copy.stream, copy.time_base, copy.pts, copy.dts = stream, packet.time_base, 512 * number, 512 * number
            many.mux(copy)
    return [("media", file.getvalue())]


def beside_a_video(field, content):
    return lambda _folder: [("media", VIDEO), (field, content() if callable(content) else content)]


def model_that_unpacks_to_much():
    file = io.BytesIO()
    np.savez_compressed(file, format=np.zeros(65 << 20, np.uint8))
    return file.getvalue()


@pytest.mark.parametrize(
    ("parts", "status", "named"),
    [
        (png_of_gigapixels, 413, "LIMBWISE_MAX_PHOTO_MEGAPIXELS"),
        (video_past_8k, 413, "LIMBWISE_MAX_FRAME_SIDE_PX"),
        (video_of_many_frames, 413, "LIMBWISE_MAX_FRAMES"),
        (lambda _: [("media", VIDEO)] * 17, 413, "LIMBWISE_MAX_CAMERAS"),
        (beside_a_video("options", b" " * (1 << 20) + b"{}"), 413, "LIMBWISE_MAX_JSON_BYTES"),
        (beside_a_video("calibration", b"#" * (2 << 20)), 413, "LIMBWISE_MAX_JSON_BYTES"),
        (beside_a_video("options", b"[" * 500_000), 422, "nested too deeply"),
        (beside_a_video("calibration", b"a = " + b"[" * 500_000), 422, "calibration"),
        (beside_a_video("options", json.dumps({"samples": 10**9}).encode()), 422, "options.samples"),
        (beside_a_video("options", json.dumps({"iterations": 10**9}).encode()), 422, "options.iterations"),
        (beside_a_video("model", lambda: bytes(65 << 20)), 413, "LIMBWISE_MAX_MODEL_BYTES"),
        (beside_a_video("model", model_that_unpacks_to_much), 413, "LIMBWISE_MAX_MODEL_BYTES"),
    ],
)
def test_input_past_a_limit_is_refused_by_name_and_leaves_no_file(capped, tmp_path, parts, status, named):
    http, data = capped
    reply = http.post("/v1/jobs", files=parts(tmp_path))
    assert (reply.status_code, named in reply.json()["detail"]) == (status, True), reply.text
    assert not [*data.glob("jobs/*"), *data.glob("scratch/*")]


def test_an_endless_reference_is_cut_off_at_its_limit(capped):
    def body():
        yield form(("reference", b"{"))[: -len("\r\n--cut--\r\n")]
        yield from [b" " * (1 << 20)] * 257

    reply = capped[0].post("/v1/jobs", content=body(), headers=MULTIPART)
    assert "LIMBWISE_MAX_REFERENCE_BYTES" in problem(reply, 413, "limit_exceeded")


def test_too_large_an_upload_is_refused_before_its_body_is_sent(capped):
    with begin_upload(capped[0], (4 << 30) + 1) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_an_upload_that_stalls_is_given_up(http, backend):
    backend.settings.max_stall_s = 0.1
    with begin_upload(http, 1 << 20) as connection:
        connection.sendall(form(("media", VIDEO))[:40_000])
        assert b"LIMBWISE_MAX_STALL_S" in connection.makefile("rb").read()
    assert not list(backend.settings.private_folder("scratch").iterdir())


def test_a_check_that_takes_too_long_is_given_up(http, backend):
    backend.process_pool, backend.settings.max_check_s = ProcessPool(backend.settings), 1e-4
    assert "LIMBWISE_MAX_CHECK_S" in problem(http.post("/v1/jobs", files={"media": VIDEO}), 413, "limit_exceeded")
