"""A second core for work whose answer is needed only later. Results do not depend on which thread does it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Semaphore
from typing import Any, Self, TypeVar

Answer = TypeVar("Answer")
_BACKLOG = 2  # Waiting work holds its frames.


class BoundedThreadPool:
    def __init__(self) -> None:
        self._thread, self._room = ThreadPoolExecutor(1), Semaphore(_BACKLOG)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()

    def submit(self, work: Callable[..., Answer], *arguments: Any) -> Future[Answer]:
        """Where the other thread has fallen behind, the caller does the work itself."""
        if self._room.acquire(blocking=False):
            future = self._thread.submit(work, *arguments)
            future.add_done_callback(lambda _: self._room.release())
        else:
            future = Future[Answer]()
            future.set_result(work(*arguments))
        return future
