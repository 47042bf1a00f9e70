"""One poll of the database for all callers who wait, however many they are."""

import asyncio
import contextlib
import contextvars
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from limbwise_worker.backend import Backend
from limbwise_worker.tables import UNFINISHED, JobRow, Status

# Work that has just been queued or started may end at any moment. To other work, a slower poll adds a few percent.
_FAST_PERIOD_S, _SLOW_PERIOD_S = 0.025, 0.25
_JUST_QUEUED_S, _JUST_STARTED_S = 0.5, 5
log = logging.getLogger(__name__)

State = tuple[Any, ...] | None
"""As `JobQueries.states` gives it. None where the row is gone."""


@dataclass(eq=False)
class Subscription:
    """What all who wait for one job or export share."""

    row: JobRow | None = None  # None before the first poll, and once it is deleted
    changed: asyncio.Event = field(default_factory=asyncio.Event)  # set at the next change, and then replaced
    ended: asyncio.Event = field(default_factory=asyncio.Event)  # also set by a delete, and when the server stops
    state: State = ()  # () before the first poll
    subscribers: int = 0

    def notify(self, ended: bool = False) -> None:
        self.changed.set()
        self.changed = asyncio.Event()
        if ended:
            self.ended.set()


class Watcher:
    """It polls while anyone subscribes. Only `stopping` may be touched from outside the event loop."""

    def __init__(self, backend: Backend) -> None:
        self.stopping = False
        self.workers: dict[str, int] = {}  # on each queue, at the last poll
        self._backend = backend
        self._subscriptions: dict[str, Subscription] = {}
        self._recent: set[str] = set()  # the ids that get the fast poll
        self._task: asyncio.Task[None] | None = None

    @contextlib.contextmanager
    def subscribe(self, job_id: str) -> Iterator[Subscription]:
        subscription = self._subscriptions.get(job_id)
        if subscription is None or subscription.ended.is_set():  # An export that failed may be queued anew.
            subscription = self._subscriptions[job_id] = Subscription()
            self._recent.add(job_id)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run(), context=contextvars.Context())  # with no job's log label
        subscription.subscribers += 1
        try:
            yield subscription
        finally:
            subscription.subscribers -= 1
            if not subscription.subscribers and self._subscriptions.get(job_id) is subscription:
                del self._subscriptions[job_id]
                self._recent.discard(job_id)

    async def _run(self) -> None:
        slow_poll_s, failing = 0.0, False
        while self._subscriptions and not self.stopping:
            everything = time.monotonic() >= slow_poll_s
            if everything:
                slow_poll_s = time.monotonic() + _SLOW_PERIOD_S
            try:
                await self._poll(everything)
                failing = False
            except Exception as error:  # Jobs go on through an outage, and so does waiting for them.
                if not failing:
                    log.warning("Waiting callers hear of no change until the database answers: %s", error)
                failing = True
            await asyncio.sleep(_SLOW_PERIOD_S if failing else _FAST_PERIOD_S)
        for subscription in self._subscriptions.values():
            subscription.notify(ended=True)

    async def _poll(self, everything: bool) -> None:
        due = (
            dict(self._subscriptions)
            if everything
            else {job_id: self._subscriptions[job_id] for job_id in self._recent}
        )
        if not due:
            return
        workers, changes = await asyncio.to_thread(self._read, due, everything)
        if workers.keys() != self.workers.keys():  # A queued job may have become blocked, or free.
            for subscription in self._subscriptions.values():
                subscription.notify()
        self.workers = workers
        for job_id, (state, row) in changes.items():
            due[job_id].state, due[job_id].row = state, row
            due[job_id].notify(ended=row is None or row.status not in UNFINISHED)
        candidates = (self._recent | changes.keys()) & self._subscriptions.keys()
        self._recent = {job_id for job_id in candidates if _is_recent(self._subscriptions[job_id])}

    def _read(
        self, due: dict[str, Subscription], everything: bool
    ) -> tuple[dict[str, int], dict[str, tuple[State, JobRow | None]]]:
        """The workers, and the rows that have changed."""
        queries, workers, job_ids = self._backend.queries, self.workers, set(due)
        if everything:
            workers = self._backend.worker_registry.workers()
            # Most callers wait for queued jobs, of which it is enough to know that they still are.
            queued = {job_id for job_id, each in due.items() if each.row and each.row.status == Status.QUEUED}
            job_ids -= queued and queued & queries.queued_ids()
        states = queries.states(list(job_ids))
        changed = [job_id for job_id in job_ids if states.get(job_id) != due[job_id].state]
        rows = queries.get_many(changed)
        return workers, {job_id: (states.get(job_id), rows.get(job_id)) for job_id in changed}


def _is_recent(subscription: Subscription) -> bool:
    if (row := subscription.row) is None:
        return not subscription.ended.is_set()
    until = row.started_at + _JUST_STARTED_S if row.started_at else row.created_at + _JUST_QUEUED_S
    return time.time() < until
