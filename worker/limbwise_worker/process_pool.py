"""A pool of subprocesses, where a crash, a hang or a hold on the GIL harms no other request.

Run as a module, this is that process. Each has its own pipes and timer, so the death of one, or of the parent, strands
nothing. The libraries' pools do not give that: those of `concurrent.futures` and Pebble break for good when an idle
process is killed, and AnyIO's takes what native code prints for an answer. None gives a process its own environment.
"""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from queue import Empty, LifoQueue
from typing import Any, TypeVar, cast

from limbwise_worker.settings import Settings

Value = TypeVar("Value")
NICENESS = 10  # Where they share cores, the API answers first.


class ProcessDiedError(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(f"The process ended with status {status}.")
        self.timed_out = status == -signal.SIGALRM


class ProcessPool:
    """Keeps its processes for later calls, and has as many as there were calls at once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._idle: LifoQueue[subprocess.Popen[bytes]] = LifoQueue()

    def call(self, function: Callable[..., Value], *arguments: Any) -> Value:
        """Gives or raises what the function does, within `max_check_s`."""
        process = self._take()
        assert process.stdin and process.stdout
        try:
            pickle.dump((self._settings.max_check_s, function, arguments), process.stdin)
            process.stdin.flush()
            value, error = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            process.communicate()
            raise ProcessDiedError(process.returncode) from None
        self._idle.put(process)
        if error:
            raise error
        return cast(Value, value)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().communicate()

    def _take(self) -> subprocess.Popen[bytes]:
        try:
            while (process := self._idle.get_nowait()).poll() is not None:
                process.communicate()
            return process
        except Empty:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                env=os.environ | self._settings.variables(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                process_group=0,  # A terminal's Ctrl-C reaches only the parent.
            )


def _serve() -> None:
    os.nice(NICENESS)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library may print.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        limit_s, function, arguments = pickle.load(sys.stdin.buffer)
        signal.setitimer(signal.ITIMER_REAL, limit_s)  # With no handler, the alarm ends even native code.
        try:
            answer = pickle.dumps((function(*arguments), None))
        except Exception as error:
            error.add_note(traceback.format_exc())
            answer = pickle.dumps((None, error))
        signal.setitimer(signal.ITIMER_REAL, 0)
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    _serve()
    os._exit(0)  # Unloading its libraries would only keep the parent waiting.
