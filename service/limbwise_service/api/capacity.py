"""Sharing out the process's file descriptors, so that no number of callers leaves it without one for its own work.

Connections may take three quarters of them, and waiting callers half, so ordinary calls still get through. The last
quarter is for the files of uploads and downloads, the database and the workers.
"""

import contextlib
import logging
import math
import resource
import socket
import time
from collections.abc import Iterator
from typing import Any

from limbwise_service.problems import MEDIA_TYPE, Problem, ServiceError

_WANTED_LIMITS = (65_536, 10_240)  # macOS may refuse more than the second, even where its hard limit is infinite.
_WARNING_PERIOD_S = 60
log = logging.getLogger(__name__)


class BusyError(ServiceError):
    def __init__(self, what: str) -> None:
        super().__init__("not_ready", f"The server has as many {what} as it can hold. Try again soon.")


def raise_open_files_limit() -> None:
    """The usual soft limit, 1,024 or 256, is there for programs that use `select`."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _WANTED_LIMITS:
        with contextlib.suppress(ValueError, OSError):
            allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
            return


class Quota:
    """A share of the limit on open files, for requests of one kind. Use it from the event loop only."""

    def __init__(self, what: str, share: float) -> None:
        self.what, self.size = what, int(share * resource.getrlimit(resource.RLIMIT_NOFILE)[0])
        self._used, self._warned_s = 0, -math.inf

    @contextlib.contextmanager
    def slot(self) -> Iterator[None]:
        if self._used >= self.size:
            raise self.refusal()
        self._used += 1
        try:
            yield
        finally:
            self._used -= 1

    def refusal(self) -> BusyError:
        if time.monotonic() - self._warned_s > _WARNING_PERIOD_S:
            self._warned_s = time.monotonic()
            log.warning("Refusing %s beyond %s. For more, raise the limit on open files.", self.what, self.size)
        return BusyError(self.what)


def waiter_quota() -> Quota:
    return Quota("waiting callers", 1 / 2)


def transfer_quota() -> Quota:
    return Quota("uploads and downloads", 1 / 16)  # Each holds up to two files beside its connection.


class Listener(socket.socket):
    """Refuses excess connections as it accepts them. Uvicorn's `limit_concurrency` acts only once they are all open."""

    def __init__(self, bound: socket.socket) -> None:
        super().__init__(fileno=bound.detach())
        self._quota = Quota("connections", 3 / 4)

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        if connection.fileno() < self._quota.size:  # The system gives out the lowest free number.
            return connection, address
        error = self._quota.refusal()
        body = Problem.of(error.code, error.detail).model_dump_json()
        head = f"Content-Type: {MEDIA_TYPE}\r\nContent-Length: {len(body)}\r\nRetry-After: 5\r\nConnection: close"
        with connection, contextlib.suppress(OSError):
            connection.setblocking(False)
            connection.send(f"HTTP/1.1 503 Service Unavailable\r\n{head}\r\n\r\n{body}".encode())
            connection.recv(1 << 16)  # Closing on an unread request resets the connection, which may lose the answer.
        raise ConnectionAbortedError  # asyncio then goes on to the next.
