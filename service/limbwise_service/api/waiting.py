"""Holding an answer until work ends: RFC 7240's `Prefer: wait=N`."""

import asyncio
import re
from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import Depends, Header, Request
from fastapi.concurrency import run_in_threadpool

from limbwise_service.api.capacity import BusyError
from limbwise_service.api.state import CurrentService
from limbwise_service.schemas import Work

LONGEST_WAIT_S = 300
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?(\d{1,9})', re.IGNORECASE | re.ASCII)

Watched = TypeVar("Watched", bound=Work)


async def disconnection(request: Request) -> None:
    """Returns when the caller goes away. It discards what is left of the body."""
    while (await request.receive())["type"] != "http.disconnect":
        pass


class Wait:
    def __init__(self, request: Request, service: CurrentService, wait_s: int) -> None:
        self._request, self._service, self.wait_s = request, service, wait_s
        self.headers = {"Preference-Applied": f"wait={wait_s}"} if wait_s else {}

    async def until_ended(self, row_id: str, read: Callable[[], Watched]) -> Watched:
        """The work's state once it has ended or the time is up. A server with no room for a waiter gives it at once."""
        with self._service.priority.polling():
            work = await run_in_threadpool(read)
        if work.ended or not self.wait_s:
            return work
        try:
            with self._service.waiters.slot(), self._service.watcher.subscribe(row_id) as subscription:
                ends = [asyncio.create_task(end) for end in (subscription.ended.wait(), disconnection(self._request))]
                try:
                    await asyncio.wait(ends, timeout=self.wait_s, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    for end in ends:
                        end.cancel()
        except BusyError:  # The caller of an upload must still learn the job's id.
            self.headers = {"Connection": "close"}
            return work
        return await run_in_threadpool(read)


async def _wait(
    request: Request,
    service: CurrentService,
    prefer: Annotated[
        str,
        Header(
            alias="Prefer",
            description=f"`wait=N` holds the answer until the work ends, for N <= {LONGEST_WAIT_S} seconds.",
            examples=["wait=10"],
        ),
    ] = "",
) -> Wait:
    asked = _WAIT.search(",".join(request.headers.getlist("prefer")) if prefer else "")
    return Wait(request, service, min(int(asked[1]), LONGEST_WAIT_S) if asked else 0)


PreferredWait = Annotated[Wait, Depends(_wait)]
