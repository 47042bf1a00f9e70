"""Polls before uploads.

An upload at full speed keeps the event loop and a thread busy with the GIL. A poll's thread gives the GIL up at each
step of its query, and would wait for it again each time. So uploads pause between chunks while a poll is being read.
"""

import asyncio
import contextlib
from collections.abc import Iterator

# A few times what a poll's query takes. However many polls come, an upload still gets a chunk in this often.
_LONGEST_PAUSE_S = 0.005


class PollPriority:
    """Use it from the event loop only."""

    def __init__(self) -> None:
        self._polls, self._no_poll = 0, asyncio.Event()

    @contextlib.contextmanager
    def polling(self) -> Iterator[None]:
        self._polls += 1
        self._no_poll.clear()
        try:
            yield
        finally:
            self._polls -= 1
            if not self._polls:
                self._no_poll.set()

    async def give_way(self) -> None:
        if self._polls:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_PAUSE_S):
                    await self._no_poll.wait()
