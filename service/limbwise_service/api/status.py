"""The probes."""

import logging

from fastapi import APIRouter

from limbwise import __version__
from limbwise_service.api.errors import documented
from limbwise_service.api.state import CurrentService
from limbwise_service.problems import ServiceError
from limbwise_service.schemas import Health, Readiness

router = APIRouter(tags=["status"])
log = logging.getLogger(__name__)


@router.get("/healthz", response_description="The API is alive.", responses=documented(keyless=True))
async def health() -> Health:
    """Whether this process answers."""
    return Health(version=__version__)


@router.get(
    "/readyz", response_description="A job can run.", responses=documented(keyless=True, not_ready="A part is missing.")
)
def readiness(service: CurrentService) -> Readiness:
    """Whether the database, the broker and the storage work, and a worker is alive and has run the example."""
    backend = service.backend
    if broken := backend.broken_parts():
        for part, error in broken.items():
            log.warning("The %s does not work: %s", part, error)  # It may quote addresses, so only the log gets it.
        detail = " ".join(f"The {part} does not work; the server's log has the cause." for part in broken)
        raise ServiceError("not_ready", detail)
    if queues := backend.worker_registry.workers(warm_only=True):
        return Readiness(queues=sorted(queues))
    if backend.worker_registry.workers():
        raise ServiceError("not_ready", "A worker is warming up, or its log says why it cannot. Jobs wait for it.")
    detail = "No worker is alive and able to run the example. Start one with `limbwise worker`, or see its log."
    raise ServiceError("not_ready", detail)
