import contextlib

import httpx
import pytest

from cluster.sites import Cluster, Embedded, running
from service.support import PATIENCE_S, eventually

LEASE_S = 3
SETTINGS = {
    "LIMBWISE_LEASE_S": str(LEASE_S),
    "LIMBWISE_MIN_FREE_BYTES": "1000000",
    "LIMBWISE_WARM_UP": "true",
    "disk_size": "48m",
}


@pytest.fixture(scope="package")
def embedded():
    with running(Embedded, **SETTINGS) as site:
        yield site


@pytest.fixture(scope="package")
def cluster():
    with running(Cluster, **SETTINGS) as site:
        yield site


@pytest.fixture(params=["embedded", "cluster"])
def site(request):
    """Tests share it, so each mends what it breaks."""
    site = request.getfixturevalue(request.param)
    logged = len(site.log)
    yield site
    print(site.log[logged:])


@pytest.fixture
def http(site):
    headers = {"authorization": f"Bearer {site.key}"} if site.key else {}
    with httpx.Client(base_url=site.url, headers=headers, trust_env=False, timeout=PATIENCE_S) as http:
        eventually(lambda: is_ready(http))
        yield http
        for job in http.get("/v1/jobs").json()["jobs"]:
            http.delete(f"/v1/jobs/{job['id']}")


def is_ready(http):
    with contextlib.suppress(httpx.TransportError):
        return http.get("/readyz").is_success
