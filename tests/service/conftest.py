import contextlib

import pytest

from limbwise_service.cli.environment import egl_device
from limbwise_service.client import Client, ServiceError
from limbwise_worker.settings import Settings
from service.support import Command, require, served_by
from worker.conftest import backend, clock  # noqa: F401


@pytest.fixture
def http(backend):  # noqa: F811
    """The API on a real socket, with no worker."""
    with served_by(backend) as http:
        yield http


@pytest.fixture
def start(tmp_path):
    """Starts commands in one folder, and stops them after the test."""
    with contextlib.ExitStack() as running:

        def start(*arguments, **variables):
            command = Command(tmp_path, *arguments, **variables)
            running.callback(command.stop)
            return command

        yield start


@pytest.fixture(scope="session")
def served_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="session")
def served(served_folder):
    """What `make run` starts, with one worker process, after its demo."""
    command = Command(served_folder, "serve", "--demo", "--port", "0", "--workers", "1")
    yield command
    command.stop()


@pytest.fixture
def client(served):
    with Client(served.url) as client:
        yield client


@pytest.fixture(scope="session")
def egl():
    try:
        egl_device(Settings())
    except ServiceError as error:
        require(False, f"EGL: {error}")
