"""The front door and the probes."""

import logging

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from limbwise import __version__
from limbwise_service.api.errors import documented
from limbwise_service.api.state import CurrentBackend
from limbwise_service.problems import ServiceError
from limbwise_service.schemas import Health, Readiness
from limbwise_worker.broker import QUEUES

router = APIRouter(tags=["status"])
log = logging.getLogger(__name__)

_INDEX = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Limbwise</title>
<h1>Limbwise {__version__}</h1>
<p>Motion capture from ordinary video. The API is described at <a href="/docs">/docs</a>.</p>
</html>
"""


@router.get("/", include_in_schema=False)
async def index() -> HTMLResponse:
    return HTMLResponse(_INDEX)


@router.get("/healthz", response_description="The API is alive.", responses=documented())
async def health() -> Health:
    """Whether this process answers."""
    return Health(version=__version__)


@router.get("/readyz", response_description="A job can run.", responses=documented(not_ready="A part is missing."))
def readiness(backend: CurrentBackend) -> Readiness:
    """Whether the database, the broker and the storage work, and a worker is alive."""
    checks = {
        "database": backend.jobs.count_waiting,
        "broker": lambda: backend.broker.depth(QUEUES[0]),
        "storage": backend.storage.check,
    }
    faults = []
    for part, check in checks.items():
        try:
            check()
        except Exception as error:  # Every driver has errors of its own, and they may quote addresses.
            log.warning("The %s does not work: %s", part, error)
            faults.append(f"The {part} does not work; the server's log has the cause.")
    if faults:
        raise ServiceError("not_ready", " ".join(faults))
    if not (queues := backend.roster.served_queues()):
        raise ServiceError("not_ready", "No worker is alive. Start one with `limbwise worker`.")
    return Readiness(queues=sorted(queues))
