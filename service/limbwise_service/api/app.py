"""The FastAPI application. Run as a module, it prints its OpenAPI document."""

import json
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp

from limbwise import __version__
from limbwise_service.api import events, jobs, metrics, outputs, page, status
from limbwise_service.api.errors import handle_errors
from limbwise_service.api.guard import Guard
from limbwise_service.api.spec import referred_schemas
from limbwise_service.api.state import Service
from limbwise_service.api.watcher import Watcher
from limbwise_service.keys import keys, owner_of
from limbwise_worker.backend import Backend


class Api(FastAPI):
    def __init__(self) -> None:
        super().__init__(
            title="Limbwise",
            summary="Motion capture from ordinary video: upload, poll, read the joint trajectories.",
            version=__version__,
            license_info={"name": "Apache-2.0", "identifier": "Apache-2.0"},
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            generate_unique_id_function=lambda route: route.name,
        )
        for module in (jobs, events, outputs, status, metrics, page):
            self.include_router(module.router)
        handle_errors(self)

    def build_middleware_stack(self) -> ASGIApp:
        """Ours go outside Starlette's, so that they also see the answer to an unexpected fault."""
        service: Service = self.state.service
        guarded = Guard(super().build_middleware_stack(), bool(service.owners), service.backend.settings.cors_origins)
        return metrics.Timed(guarded, self.state.registry)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"] |= referred_schemas()
        return document


def create_app(backend: Backend) -> Api:
    app = Api()
    app.state.service = Service(backend, frozenset(map(owner_of, keys(backend.settings))), Watcher(backend))
    app.state.registry = metrics.registry_for(backend)
    return app


if __name__ == "__main__":
    print(json.dumps(Api().openapi(), indent=2))
