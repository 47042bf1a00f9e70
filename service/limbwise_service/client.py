"""A small typed client for the service."""

import contextlib
import math
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
import orjson

from limbwise import Result
from limbwise.inputs.documents import Document
from limbwise.inputs.initial_pose import Poses
from limbwise_service.loopback import is_loopback
from limbwise_service.problems import MEDIA_TYPE, Problem, ServiceError
from limbwise_service.schemas import Job, JobPage

__all__ = ["Client", "Job", "ServiceError"]

File = str | os.PathLike[str]
Answer = TypeVar("Answer")

_FIRST_PAUSE_S, _LONGEST_BACKOFF_S = 0.1, 4.0
_POLL_S, _LONGEST_HOLD_S = 1, 25  # Proxies often cut a silent request off after 30 s.
_TRANSIENT_STATUSES = (502, 503, 504)
_ALL_INTERFACES = ("0.0.0.0", "::")


class Client:
    """Every call raises `ServiceError` with the problem's `code` and `detail`.

    `key` defaults to LIMBWISE_API_KEY. A call that meets a broken connection or a server that is briefly away is
    repeated for up to `retry_s`.
    """

    def __init__(
        self, url: str = "http://127.0.0.1:8000", key: str | None = None, *, timeout_s: float = 300, retry_s: float = 60
    ) -> None:
        key = (os.environ.get("LIMBWISE_API_KEY", "") if key is None else key).strip()
        if not (key.isascii() and key.isprintable()):  # httpx would quote the key in its own error.
            raise ServiceError("invalid_setting", "The API key holds a character that no key has. Copy it again.")
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise ServiceError("invalid_setting", f"{url!r} is no server's address. Write it as http://HOST:PORT.")
        self._retry_s, self._reached = retry_s, False
        self._longest_hold_s = min(_LONGEST_HOLD_S, timeout_s / 2)
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout_s, connect=10),
            # A proxy from the environment could not reach this machine, and would be shown the key.
            trust_env=not (is_loopback(address.host) or address.host in _ALL_INTERFACES),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def submit(
        self,
        media: File | Sequence[File],
        *,
        idempotency_key: str | None = None,
        uploading: Callable[[int, int], None] | None = None,
        **fields: Poses | Sequence[File] | None,
    ) -> Job:
        """Upload a job, streaming its files. A field that each camera has, such as `media`, takes a list of paths.

        Each further field of the form is a path, or for JSON its content or its bytes. `uploading` is called with the
        bytes sent and the bytes in all. Give an `idempotency_key` to make the call safe to repeat after a crash, too.
        """
        return self._create("/v1/jobs", {"media": media, **fields}, idempotency_key, uploading)

    def rerun(
        self,
        job_id: str,
        *,
        options: Document | None = None,
        initial_pose: Poses | None = None,
        idempotency_key: str | None = None,
    ) -> Job:
        """A new job on a job's files, with no upload.

        Only the `options` that are given change, and None sets one back to its default. `initial_pose` replaces all
        of the job's poses, and an empty list removes them.
        """
        fields = {"options": options, "initial_pose": b"[]" if initial_pose == [] else initial_pose}
        return self._create(f"/v1/jobs/{job_id}/rerun", fields, idempotency_key)

    def _create(
        self,
        url: str,
        fields: Mapping[str, Any],
        idempotency_key: str | None,
        uploading: Callable[[int, int], None] | None = None,
    ) -> Job:
        with contextlib.ExitStack() as files:
            parts: list[tuple[str, Any]] = []
            for name, value in fields.items():
                if _is_json(value):
                    parts.append((name, orjson.dumps(value, default=dict, option=orjson.OPT_SERIALIZE_NUMPY)))
                elif isinstance(value, bytes):
                    parts.append((name, value))
                elif value is not None:
                    for path in map(Path, [value] if isinstance(value, str | os.PathLike) else value):
                        file_name = os.fsencode(path.name).decode(errors="replace")
                        parts.append((name, (file_name, files.enter_context(path.open("rb")))))
            headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
            request = self._http.build_request("POST", url, files=parts, headers=headers)
            if uploading:
                request.stream = _Counted(request, uploading)
            return Job.model_validate_json(self._send(request, httpx.Response.read))

    def job(self, job_id: str) -> Job:
        return Job.model_validate_json(self._call("GET", f"/v1/jobs/{job_id}"))

    def jobs(self) -> Iterator[Job]:
        """The key's jobs, newest first. Pages are fetched as the loop reaches them."""
        query: dict[str, str] = {}
        while True:
            page = JobPage.model_validate_json(self._call("GET", "/v1/jobs", params=query))
            yield from page.jobs
            if not page.next_cursor:
                return
            query = {"cursor": page.next_cursor}

    def wait(self, job_id: str, watch: Callable[[Job], None] | None = None, *, timeout_s: float = math.inf) -> Result:
        """Wait for the result, showing the job to `watch` each second. A job that failed raises its own error."""
        for hold in _polls(timeout_s, _POLL_S if watch else self._longest_hold_s):
            if (job := Job.model_validate_json(self._call("GET", f"/v1/jobs/{job_id}", headers=hold))).ended:
                break
            if watch:
                watch(job)
        if job.error:
            raise ServiceError(job.error.code, job.error.detail)
        return self.result(job_id)

    def result(self, job_id: str, *, person: int | None = None) -> Result:
        """The subject's, with everyone else's in `others`; or one `person`'s alone."""
        return Result.from_json(self._call("GET", f"/v1/jobs/{job_id}/result", params=_whose(person)))

    def poses(self, job_id: str) -> list[dict[str, Any]]:
        """The job's `initial_pose`, as a list."""
        return orjson.loads(self._call("GET", f"/v1/jobs/{job_id}/initial_pose"))

    def frames(self, job_id: str, view: int = 0) -> list[int | None]:
        """The played frame of a view at each position in the result's `time_s`: what a pose's `frame` counts."""
        return orjson.loads(self._call("GET", f"/v1/jobs/{job_id}/frames", params={"view": view}))

    def export(
        self,
        job_id: str,
        name: str,
        path: File,
        *,
        view: int = 0,
        body: bool = False,
        frame: int = 0,
        person: int | None = None,
        timeout_s: float = math.inf,
    ) -> None:
        """Save an export such as `markers.trc`, waiting while a worker makes it. `path` gets all of it or nothing."""
        query = {"view": view, "body": body, "frame": frame} | _whose(person)
        for hold in _polls(timeout_s, self._longest_hold_s):
            request = self._http.build_request("GET", f"/v1/jobs/{job_id}/exports/{name}", params=query, headers=hold)
            if self._send(request, lambda reply: _save(reply, Path(path))):
                return

    def cancel(self, job_id: str) -> Job:
        return Job.model_validate_json(self._call("POST", f"/v1/jobs/{job_id}/cancel"))

    def delete(self, job_id: str) -> None:
        self._call("DELETE", f"/v1/jobs/{job_id}")

    def _call(self, method: str, path: str, **request: Any) -> bytes:
        return self._send(self._http.build_request(method, path, **request), httpx.Response.read)

    def _send(self, request: httpx.Request, read: Callable[[httpx.Response], Answer]) -> Answer:
        """Every request is safe to repeat: an upload carries its idempotency key."""
        url, pause_s, deadline_s = self._http.base_url, _FIRST_PAUSE_S, math.inf
        while True:
            try:
                with contextlib.closing(self._http.send(request, stream=True)) as reply:
                    self._reached = True
                    if reply.is_success:
                        return read(reply)
                    fault = _refusal(reply, url)
                    transient = reply.status_code in _TRANSIENT_STATUSES and fault.code in ("unreachable", "not_ready")
            except httpx.TransportError as error:
                fault = ServiceError("unreachable", f"No answer from {url}: {error}. Is `limbwise serve` running?")
                # An address that has never taken a connection is more likely mistyped than away.
                transient = self._reached or not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            deadline_s = min(deadline_s, time.monotonic() + self._retry_s)  # from the first fault: uploads take long
            if not transient or time.monotonic() + pause_s > deadline_s:
                raise fault
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, _LONGEST_BACKOFF_S)


class _Counted(httpx.SyncByteStream):
    """A request's body, which tells how much of it has gone."""

    def __init__(self, request: httpx.Request, report: Callable[[int, int], None]) -> None:
        assert isinstance(request.stream, httpx.SyncByteStream)
        self._body, self._report = request.stream, report
        self._total_bytes = int(request.headers.get("content-length", 0))

    def __iter__(self) -> Iterator[bytes]:
        sent_bytes = 0
        for chunk in self._body:
            yield chunk
            self._report(sent_bytes := sent_bytes + len(chunk), self._total_bytes)


def _is_json(value: object) -> bool:
    return isinstance(value, Mapping) or (isinstance(value, list | tuple) and any(map(_is_json, value)))


def _whose(person: int | None) -> dict[str, int]:
    return {} if person is None else {"person": person}


def _polls(timeout_s: float, longest_hold_s: float) -> Iterator[dict[str, str]]:
    """For each poll, the header that makes the server hold its answer. One a second at most, even where it does not."""
    deadline_s = time.monotonic() + timeout_s
    while True:
        next_s = time.monotonic() + _POLL_S
        yield {"Prefer": f"wait={max(_POLL_S, int(min(longest_hold_s, deadline_s - time.monotonic())))}"}
        if max(next_s, time.monotonic()) > deadline_s:
            break
        time.sleep(max(0, next_s - time.monotonic()))
    raise ServiceError("timeout", f"It was not ready after {timeout_s:g} s. The server carries on with it.")


def _refusal(reply: httpx.Response, url: httpx.URL) -> ServiceError:
    if reply.headers.get("content-type") != MEDIA_TYPE:
        return ServiceError("unreachable", f"{url} answered {reply.status_code}, and not as Limbwise does.")
    problem = Problem.model_validate_json(reply.read())
    return ServiceError(problem.code, problem.detail)


def _save(reply: httpx.Response, path: Path) -> bool:
    """Whether the export was ready."""
    if reply.status_code == httpx.codes.ACCEPTED:
        return False
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        with (draft := Path(folder, "draft")).open("wb") as file:
            file.writelines(reply.iter_bytes())
        draft.replace(path)
    return True
