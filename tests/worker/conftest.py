import os
from functools import cache

import pytest

from limbwise_worker.backend import Backend
from limbwise_worker.process_pool import ProcessPool
from limbwise_worker.settings import Settings


@cache
def process_pool():
    """One for all tests, since its process takes a second to start."""
    return ProcessPool(Settings())


@pytest.fixture
def backend(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("LIMBWISE_")]:
        monkeypatch.delenv(name)  # A developer's own broker and database are not for tests.
    backend = Backend.migrated(Settings(data_dir=tmp_path / "data", warm_up=False))
    backend.process_pool = process_pool()
    yield backend
    backend.database.dispose()


@pytest.fixture
def clock():
    class Clock:
        now_s = 1000.0

        def __call__(self):
            return self.now_s

    return Clock()
