"""Telling the caller how far a job is, and timing its stages."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Progress = Callable[[str, int, int], None]
"""Called with the stage, the frames done and the frames in all. An exception from it stops the job."""

Item = TypeVar("Item")


class Stages:
    """Charges the time up to each report to the stage that made the report before."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._progress = progress
        self._stage, self._since = "starting", time.perf_counter()

    def report(self, stage: str, done: int, total: int) -> None:
        now = time.perf_counter()
        self.seconds[self._stage] += now - self._since
        self._stage, self._since = stage, now
        if self._progress:
            self._progress(stage, done, total)

    def counting(self, stage: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        self.report(stage, 0, total)
        for done, item in enumerate(items, 1):
            yield item
            self.report(stage, min(done, total), total)
