"""A server that many share."""

import asyncio
import contextlib
import socket
from collections import Counter
from pathlib import Path

import httpx
import pytest
from sqlalchemy import event

from limbwise_service.api.capacity import raise_open_files_limit
from limbwise_service.api.priority import PollPriority
from limbwise_service.client import Client
from service.support import (
    ENDLESS,
    PATIENCE_S,
    SHORT,
    begin_get,
    begin_upload,
    eventually,
    post,
    problem,
    submit,
    until,
)

pytestmark = pytest.mark.slow
SERVE = ("serve", "--port", "0", "--workers", "1")
KEYS = ["a-key-with-many-jobs", "a-key-with-one-job"]


def test_one_keys_job_does_not_wait_for_all_of_anothers(start):
    url = start(*SERVE, LIMBWISE_API_KEYS=",".join(KEYS)).url
    with Client(url, KEYS[0]) as many, Client(url, KEYS[1]) as one:
        first, second, *others = (submit(many, ENDLESS) for _ in range(4))
        until(many, first, "running")
        last = submit(one)
        many.cancel(first)
        eventually(lambda: one.job(last).started_at or many.job(second).started_at)
        one.wait(last, timeout_s=PATIENCE_S)
        assert until(many, second, "running").started_at > one.job(last).started_at
        assert {many.job(job_id).status for job_id in others} == {"queued"}


def test_waiting_callers_share_one_poll_and_all_hear_of_the_end(http, backend):
    def note(_connection, _cursor, statement, *_rest):
        if "FROM jobs" in statement:
            queries["own" if "jobs.id = " in statement else "shared"] += 1

    paths, queries = [post(http) for _ in range(4)], Counter()
    event.listen(backend.database, "before_cursor_execute", note)
    with contextlib.ExitStack() as held:
        requests = [(path, {"prefer": "wait=300"}) for path in paths] + [(f"{path}/events", {}) for path in paths]
        waiters = [held.enter_context(begin_get(http, path, **headers)) for path, headers in 10 * requests]
        eventually(lambda: queries["own"] >= len(waiters))
        polls = queries["shared"]
        eventually(lambda: queries["shared"] > polls + 5)
        assert queries["own"] == len(waiters)
        for path in paths:
            backend.jobs.cancel(Path(path).name)
        for waiter in waiters:
            received = b""
            while b'"cancelled"' not in received:
                received += waiter.recv(1 << 16) or pytest.fail(received.decode())


def test_a_stream_tells_when_its_job_becomes_blocked(http, backend):
    backend.worker_registry.report("worker", ["cpu"])
    with http.stream("GET", f"{post(http)}/events") as reply:
        events = (line for line in reply.iter_lines() if line.startswith("data:"))
        assert "no_worker" not in next(events)
        backend.worker_registry.report("worker", [])
        assert "no_worker" in next(events)


def test_callers_beyond_the_limit_on_open_files_are_refused_and_harm_no_job(start):
    def status(connection):
        return int(connection.recv(12).split()[1])

    raise_open_files_limit()  # for this test's own sockets
    server = start(*SERVE, open_files=1024)
    with httpx.Client(base_url=server.url, trust_env=False, timeout=PATIENCE_S) as http:
        path = post(http, **ENDLESS)
        eventually(lambda: http.get(path).json()["status"] == "running")
        with contextlib.ExitStack() as held:
            streams = [held.enter_context(begin_get(http, f"{path}/events")) for _ in range(1050)]
            assert Counter(map(status, streams)) == {200: 512, 503: 538}
            assert "waiting callers" in problem(http.get(f"{path}/events"), 503, "not_ready")
            unheld = http.get(path, headers={"prefer": "wait=300"})
            assert unheld.status_code == 200 and "preference-applied" not in unheld.headers
            waiting = post(http, {"prefer": "wait=300"}, **SHORT)

            for _ in range(100):
                held.enter_context(begin_upload(http, 1 << 20))
            eventually(lambda: "Refusing uploads" in server.output)
            assert http.get(path).status_code == 200  # Its connection stays open.
            for _ in range(500):
                held.enter_context(socket.create_connection((http.base_url.host, http.base_url.port)))
            assert status(held.enter_context(begin_get(http, "/healthz"))) == 503
            assert http.get(path).json()["status"] == "running"
        eventually(lambda: status(held.enter_context(begin_get(http, f"{path}/events"))) == 200)
        held.close()
        assert http.post(f"{path}/cancel").json()["attempts"] == 1
        assert eventually(lambda: http.get(waiting).json()["status"] == "succeeded")
    assert server.output.count("starts attempt") == 2
    assert "Traceback" not in server.output and len(server.output) < 5000


def test_an_upload_gives_way_to_a_poll_but_not_for_ever(monkeypatch):
    async def race():
        priority = PollPriority()
        with priority.polling():
            await priority.give_way()  # The poll never ends.
            monkeypatch.setattr("limbwise_service.api.priority._LONGEST_PAUSE_S", PATIENCE_S)
            upload = asyncio.create_task(priority.give_way())
            with priority.polling():
                await asyncio.sleep(0)
            await asyncio.sleep(0.01)
            assert not upload.done()
        await asyncio.wait_for(upload, PATIENCE_S / 2)

    asyncio.run(race())
