"""How a route gets at the backend."""

from typing import Annotated

from fastapi import Depends, Request

from limbwise_worker.backend import Backend


async def _backend(request: Request) -> Backend:
    return request.app.state.backend


CurrentBackend = Annotated[Backend, Depends(_backend)]
