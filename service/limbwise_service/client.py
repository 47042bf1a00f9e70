"""A small typed client for the service."""

import contextlib
import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import httpx

from limbwise import Result
from limbwise.inputs.documents import Document
from limbwise_service.problems import MEDIA_TYPE, Problem, ServiceError
from limbwise_service.schemas import Job

__all__ = ["Client", "Job", "ServiceError"]

_POLL_S = 0.2


class Client:
    """Every call raises `ServiceError` with the problem's `code` and `detail`."""

    def __init__(self, url: str = "http://127.0.0.1:8000", timeout_s: float = 300) -> None:
        # A proxy from the environment could not reach a server on loopback.
        self._http = httpx.Client(base_url=url, timeout=timeout_s, trust_env=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def submit(self, media: str | Path, **fields: Document | None) -> Job:
        """Upload a job. Each further field of the form is a path, or for JSON a dictionary or its bytes."""
        with contextlib.ExitStack() as files:
            parts: dict[str, Any] = {}
            for name, value in {"media": media, **fields}.items():
                if isinstance(value, Mapping):
                    parts[name] = json.dumps(dict(value)).encode()
                elif isinstance(value, bytes):
                    parts[name] = value
                elif value is not None:
                    parts[name] = files.enter_context(Path(value).open("rb"))
            return Job.model_validate_json(self._call("POST", "/v1/jobs", files=parts))

    def job(self, job_id: str) -> Job:
        return Job.model_validate_json(self._call("GET", f"/v1/jobs/{job_id}"))

    def wait(self, job_id: str, watch: Callable[[Job], None] | None = None) -> Result:
        """Poll until the job ends, showing each state to `watch`. A job that failed raises its own error."""
        while not (job := self.job(job_id)).ended:
            if watch:
                watch(job)
            time.sleep(_POLL_S)
        if job.error:
            raise ServiceError(job.error.code, job.error.detail)
        return self.result(job_id)

    def result(self, job_id: str) -> Result:
        return Result.from_json(self._call("GET", f"/v1/jobs/{job_id}/result"))

    def cancel(self, job_id: str) -> Job:
        return Job.model_validate_json(self._call("POST", f"/v1/jobs/{job_id}/cancel"))

    def delete(self, job_id: str) -> None:
        self._call("DELETE", f"/v1/jobs/{job_id}")

    def _call(self, method: str, path: str, **request: Any) -> bytes:
        url = self._http.base_url
        try:
            reply = self._http.request(method, path, **request)
        except httpx.TransportError as error:
            raise ServiceError("unreachable", f"No answer from {url}: {error}. Is `limbwise serve` running?") from error
        if reply.is_success:
            return reply.content
        if reply.headers.get("content-type") != MEDIA_TYPE:
            raise ServiceError("unreachable", f"{url} answered {reply.status_code}, and not as Limbwise does.")
        problem = Problem.model_validate_json(reply.content)
        raise ServiceError(problem.code, problem.detail)
