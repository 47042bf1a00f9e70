"""The service under load, on loopback: `python benchmarks/load.py polls waiters upload scaling faults`, or some.

It runs the compose file's commands against its own Redis and PostgreSQL, so it needs what tests/cluster needs.
"""

import argparse
import contextlib
import io
import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import httpx
import numpy as np
import psutil
from PIL import Image

from clips import VIDEO, frames
from cluster.sites import Cluster, Embedded, running
from load_faults import faults
from load_waiters import waiters
from service.support import MULTIPART, eventually, form

WAIT = {"prefer": "wait=300"}


@contextlib.contextmanager
def cluster(workers: int) -> Iterator[Cluster]:
    with running(Cluster, workers=workers, with_s3=False, LIMBWISE_WARM_UP="true") as site:
        with caller(site.url, site.key) as http:
            eventually(lambda: http.get("/readyz").is_success)
        eventually(lambda: all(site.worker_processes(node + 1)[1] for node in range(workers)))
        yield site


def caller(url: str, key: str) -> httpx.Client:
    return httpx.Client(base_url=url, headers={"authorization": f"Bearer {key}"}, trust_env=False, timeout=600)


def photo() -> bytes:
    file = io.BytesIO()
    Image.fromarray(frames()[0]).save(file, "JPEG")
    return file.getvalue()


def upload_padded(url: str, key: str, size_mib: int) -> None:
    """The example clip, followed by an MP4 box that players skip. The job is then deleted."""
    ending = b"\r\n--cut--\r\n"
    start = form(("media", VIDEO.read_bytes() + (8 + (size_mib << 20)).to_bytes(4) + b"free")).removesuffix(ending)
    with caller(url, key) as http:
        body = iter([start, *[bytes(1 << 20)] * size_mib, ending])
        http.delete(http.post("/v1/jobs", content=body, headers=MULTIPART).raise_for_status().headers["location"])


def polls(uploaders: int = 2, count: int = 1000) -> None:
    def p99_ms() -> float:
        seconds = []
        for _ in range(count):
            seconds.append(http.get(path).raise_for_status().elapsed.total_seconds())
            time.sleep(0.005)
        return 1000 * float(np.percentile(seconds, 99))

    def keep_uploading() -> None:
        while not done.is_set():
            processes.submit(upload_padded, site.url, site.key, 64).result()

    done = threading.Event()
    with cluster(2) as site, caller(site.url, site.key) as http, ProcessPoolExecutor(uploaders) as processes:
        processes.submit(int).result()  # It forks before there are threads.
        path = http.post("/v1/jobs", files={"media": photo()}, headers=WAIT).headers["location"]
        idle_ms = p99_ms()
        for _ in range(8):
            http.post("/v1/jobs", files={"media": VIDEO.read_bytes()}, data={"options": '{"method": "amdmc"}'})
        with ThreadPoolExecutor(uploaders) as threads:
            uploads = [threads.submit(keep_uploading) for _ in range(uploaders)]
            try:
                busy_ms = p99_ms()
            finally:
                done.set()
        assert not any(upload.result() for upload in uploads)
        assert http.get("/v1/jobs", params={"status": "queued"}).json()["jobs"], "the workers ran out of work"
    print(f"polls: p99 {idle_ms:.1f} ms idle, {busy_ms:.1f} ms busy: {busy_ms / idle_ms:.1f} times")


def upload(size_mib: int = 2048) -> None:
    for with_s3 in (False, True):
        with running(Cluster, workers=0, with_s3=with_s3) as site:
            upload_padded(site.url, site.key, 1)
            api = psutil.Process(site.nodes[0].process.pid)
            family = [api, *api.children()]
            before = peak = sum(process.memory_info().rss for process in family)
            with ThreadPoolExecutor(1) as thread:
                started_s, sending = time.perf_counter(), thread.submit(upload_padded, site.url, site.key, size_mib)
                while not sending.done():
                    peak = max(peak, sum(process.memory_info().rss for process in family))
                    time.sleep(0.02)
                sending.result()
            growth = f"the API grew by {(peak - before) / 1e6:.0f} MB in {time.perf_counter() - started_s:.0f} s"
            print(f"upload: {size_mib} MiB to {'S3' if with_s3 else 'a folder'}: {growth}")


def scaling(jobs: int = 8) -> None:
    def run_one(_number: int) -> None:
        assert http.post("/v1/jobs", files={"media": clip}, headers=WAIT).json()["status"] == "succeeded"

    clip, rates = VIDEO.read_bytes(), []
    for workers in (1, 2):
        with cluster(workers) as site, caller(site.url, site.key) as http, ThreadPoolExecutor(4) as clients:
            for node, core in zip(site.nodes[1:], sorted(os.sched_getaffinity(0))[:workers], strict=True):
                for process in psutil.Process(node.process.pid).children(recursive=True):
                    process.cpu_affinity([core])
            list(clients.map(run_one, range(workers)))
            started_s = time.perf_counter()
            list(clients.map(run_one, range(jobs * workers)))
            rates.append(jobs * workers / (time.perf_counter() - started_s))
    print(f"scaling: {rates[0]:.2f} clips a second on one core, {rates[1]:.2f} on two: {rates[1] / rates[0]:.2f} times")


def with_waiters() -> None:
    """With no worker, so that the jobs stay queued: on SQLite, then on PostgreSQL."""
    for kind, settings in ((Embedded, {}), (Cluster, {"with_s3": False})):
        with running(kind, workers=0, **settings) as site, caller(site.url, site.key or "none") as http:
            waiters(site, http, photo())


def with_faults() -> None:
    with cluster(2) as site:
        faults(site, photo())


if __name__ == "__main__":
    cases = {"polls": polls, "waiters": with_waiters, "upload": upload, "scaling": scaling, "faults": with_faults}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=cases)
    for name in parser.parse_args().cases:
        cases[name]()
