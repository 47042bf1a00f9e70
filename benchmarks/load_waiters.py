"""The `waiters` case of load.py: what callers cost the API while they wait for jobs that do not change."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import psutil

from cluster.sites import Site
from limbwise_service.api.capacity import raise_open_files_limit
from service.support import begin_get

MEASURE_S = 30  # two of a stream's keep-alive periods


def waiters(site: Site, http: httpx.Client, photo: bytes, count: int = 2000, jobs: int = 1000) -> None:
    """Half hold an event stream and half `Prefer: wait`, on as many jobs as a key may have waiting."""

    def poll_ms() -> np.ndarray:
        seconds = []
        for _ in range(1000):
            seconds.append(http.get(paths[0]).raise_for_status().elapsed.total_seconds())
            time.sleep(0.005)
        return 1000 * np.percentile(seconds, [50, 99])

    def post(_number: int) -> str:
        return http.post("/v1/jobs", files={"media": photo}).raise_for_status().headers["location"]

    raise_open_files_limit()
    api = psutil.Process(site.nodes[0].process.pid)
    with ThreadPoolExecutor(2) as clients:
        paths = list(clients.map(post, range(jobs)))
    idle_pct, idle_ms = api.cpu_percent(5), poll_ms()
    with contextlib.ExitStack() as held:
        for number in range(count // 2):
            held.enter_context(begin_get(http, paths[number % jobs], prefer="wait=300"))
            assert held.enter_context(begin_get(http, f"{paths[number % jobs]}/events")).recv(12) == b"HTTP/1.1 200"
        time.sleep(2)
        busy_pct, busy_ms = api.cpu_percent(MEASURE_S), poll_ms()
        assert api.num_fds() > count, "some have stopped waiting"
    print(f"{type(site).__name__}: {count} waiters take the API from {idle_pct:.1f}% of a core to {busy_pct:.1f}%")
    for name, idle, busy in zip(("median", "p99"), idle_ms, busy_ms, strict=True):
        print(f"  a poll's {name}: {idle:.1f} ms without them, {busy:.1f} ms with them: {busy / idle:.1f} times")
