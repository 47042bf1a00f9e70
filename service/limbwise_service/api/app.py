"""The FastAPI application. Run as a module, it prints its OpenAPI document."""

import json
from typing import Any

from fastapi import FastAPI

from limbwise import __version__
from limbwise_service.api import jobs, page, status
from limbwise_service.api.errors import handle_errors
from limbwise_service.api.guard import LocalOnly
from limbwise_service.api.spec import referred_schemas
from limbwise_worker.backend import Backend


class Api(FastAPI):
    def __init__(self) -> None:
        super().__init__(
            title="Limbwise",
            summary="Motion capture from ordinary video: upload, poll, read the joint trajectories.",
            version=__version__,
            license_info={"name": "Apache-2.0", "identifier": "Apache-2.0"},
            redoc_url=None,
            generate_unique_id_function=lambda route: route.name,
        )
        self.include_router(jobs.router)
        self.include_router(status.router)
        self.include_router(page.router)
        self.add_middleware(LocalOnly)
        handle_errors(self)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"] |= referred_schemas()
        return document


def create_app(backend: Backend) -> Api:
    app = Api()
    app.state.backend = backend
    return app


if __name__ == "__main__":
    print(json.dumps(Api().openapi(), indent=2))
