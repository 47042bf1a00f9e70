"""What the routes share, and who is calling."""

from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from limbwise_service.api.capacity import Quota, transfer_quota, waiter_quota
from limbwise_service.api.priority import PollPriority
from limbwise_service.api.watcher import Watcher
from limbwise_service.keys import ANYONE, owner_of
from limbwise_service.problems import ServiceError
from limbwise_worker.backend import Backend

Value = TypeVar("Value")
_FILE_THREADS = 4

_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="Needed where the server has API keys.")


@dataclass
class Service:
    backend: Backend
    owners: frozenset[str]
    watcher: Watcher
    waiters: Quota = field(default_factory=waiter_quota)
    transfers: Quota = field(default_factory=transfer_quota)
    priority: PollPriority = field(default_factory=PollPriority)
    _file_threads: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(_FILE_THREADS))

    async def run_file_work(self, function: Callable[..., Value], *arguments: Any) -> Value:
        """For work on files. It has a few threads of its own, so that polls never wait for one."""
        return await to_thread.run_sync(function, *arguments, limiter=self._file_threads)


async def _service(request: Request) -> Service:
    return request.app.state.service


CurrentService = Annotated[Service, Depends(_service)]


async def _request_scope() -> AsyncIterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


RequestScope = Annotated[ExitStack, Depends(_request_scope)]
"""What a route enters here is left after the answer's last byte, or when the caller goes away."""


async def _owner(
    service: CurrentService, sent: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> str:
    """No route declares a body, so none is read before this. Digests are compared, whose timing tells nothing."""
    if not service.owners:
        return ANYONE
    if sent and (owner := owner_of(sent.credentials)) in service.owners:
        return owner
    fault = "This API key is not known here." if sent else "This server needs an API key."
    raise ServiceError("unauthorized", f"{fault} Send one as `Authorization: Bearer KEY`.")


Owner = Annotated[str, Depends(_owner)]
