"""Prometheus metrics. Those of jobs come from the database, so any copy of the API tells of the whole cluster."""

import time
from collections import Counter
from collections.abc import Iterator

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from limbwise_service.api.errors import documented
from limbwise_service.api.state import Owner
from limbwise_worker.backend import Backend
from limbwise_worker.database import OUTAGES
from limbwise_worker.queues import QUEUES
from limbwise_worker.tables import UNLISTED, Status

router = APIRouter(tags=["status"])

_BUCKETS_S = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300)
_EXAMPLE = 'limbwise_jobs{queue="cpu",status="queued"} 3.0\n'


class Cluster(Collector):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = list(self._gauges())
        except OUTAGES:
            gauges = []
        yield GaugeMetricFamily("limbwise_database_up", "1 while the database answers.", value=bool(gauges))
        yield from gauges

    def _gauges(self) -> Iterator[GaugeMetricFamily]:
        jobs = Counter({(queue, str(status)): 0 for queue in QUEUES for status in Status if status not in UNLISTED})
        failures: Counter[tuple[str, ...]] = Counter()
        waits_s = {(queue,): 0.0 for queue in QUEUES}
        for queue, status, code, count, oldest in self._backend.queries.counts():
            jobs[queue, status] += count
            if code:
                failures[code,] += count
            if status == Status.QUEUED:
                waits_s[queue,] = time.time() - oldest
        alive = self._backend.worker_registry.workers()
        workers = {(queue,): alive.get(queue, 0) for queue in QUEUES}
        for name, text, labels, values in (
            ("jobs", "Jobs and footage exports that are not deleted.", ["queue", "status"], jobs),
            ("failed_jobs", "Those that failed, by cause.", ["code"], failures),
            ("oldest_waiting_seconds", "The age of the oldest that waits.", ["queue"], waits_s),
            ("workers", "Live workers.", ["queue"], workers),
        ):
            gauge = GaugeMetricFamily(f"limbwise_{name}", text, labels=labels)
            for key, value in values.items():
                gauge.add_metric(key, value)
            yield gauge


def registry_for(backend: Backend) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(Cluster(backend))
    ProcessCollector(registry=registry)
    return registry


class Timed:
    """Times each request up to its answer's first byte. Its labels are ours, so no caller can add to them."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "limbwise_http_seconds", "Time to an answer.", ["call", "status"], buckets=_BUCKETS_S, registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started_s = time.perf_counter()

        async def send_timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                call = getattr(scope.get("route"), "name", "other")
                self._seconds.labels(call, message["status"]).observe(time.perf_counter() - started_s)
            await send(message)

        await self._app(scope, receive, send_timed)


@router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"description": "The metrics.", "content": {"text/plain": {"example": _EXAMPLE}}}, **documented()},
)
def read_metrics(request: Request, _owner: Owner) -> Response:
    """Queues, workers and requests, for Prometheus. They count the jobs of all keys, and name none."""
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
