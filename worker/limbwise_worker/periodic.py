"""Tasks that a thread repeats."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator

log = logging.getLogger(__name__)


def interval_s(lease_s: float) -> float:
    return min(1.0, lease_s / 4)


class PeriodicTask:
    """Whichever server is away, the next run may find it back. So a failure is logged once, and never raised."""

    def __init__(self, name: str, step: Callable[..., object]) -> None:
        self._name, self._step, self._failing = name, step, False

    def __call__(self, *arguments: object) -> None:
        try:
            self._step(*arguments)
        except Exception as error:
            if not self._failing:
                log.warning("%s fails, and will be tried again: %s", self._name, error)
            self._failing = True
        else:
            if self._failing:
                log.info("%s works again.", self._name)
            self._failing = False

    def every(self, period_s: float) -> Callable[[threading.Event], None]:
        def repeat(stopping: threading.Event) -> None:
            while not stopping.wait(period_s):
                self()

        return repeat


@contextlib.contextmanager
def in_background(work: Callable[[threading.Event], None]) -> Iterator[None]:
    """Runs `work` for as long as the block lasts. The event tells it to return."""
    stopping = threading.Event()
    thread = threading.Thread(target=work, args=[stopping], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
