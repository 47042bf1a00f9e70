"""The commands that keep running: `serve`, and its halves `api` and `worker`."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from limbwise_service.cli.environment import open_backend

Host = Annotated[str, typer.Option(help="A loopback address.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
DataDir = Annotated[
    Path | None, typer.Option(help="Where jobs are kept. Default: LIMBWISE_DATA_DIR, else ./limbwise-data.")
]
Workers = Annotated[int | None, typer.Option(min=1, help="How many jobs run at once. Default: one for each core.")]

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    data_dir: DataDir = None,
    workers: Workers = None,
    demo: Annotated[bool, typer.Option("--demo", help="Send the bundled example through the API first.")] = False,
) -> None:
    """Serve the API and run its jobs, with no other server."""
    with _until_stopped():
        from limbwise_service.cli.demo import run_demo
        from limbwise_service.server import listen, serving
        from limbwise_worker.broker import QUEUES
        from limbwise_worker.supervisor import Supervisor

        listener = listen(host, port)
        backend = open_backend(data_dir)
        with Supervisor(backend, QUEUES, workers), serving(backend, listener) as url:
            if demo:
                run_demo(url)
            _stay(f"Serving at {url} with jobs in {backend.settings.data_dir.resolve()}")


def api(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None) -> None:
    """Serve the API alone."""
    with _until_stopped():
        from limbwise_service.server import listen, serving

        listener = listen(host, port)
        with serving(open_backend(data_dir), listener) as url:
            _stay(f"Serving at {url} with no worker of its own")


def worker(
    queue: Annotated[
        list[str] | None, typer.Option(help="cpu (the default), or gpu for egl jobs. Repeat it to serve both.")
    ] = None,
    data_dir: DataDir = None,
    workers: Workers = None,
) -> None:
    """Run jobs for an API that was started apart."""
    with _until_stopped():
        from limbwise_worker.broker import QUEUE_OF_RENDERER, QUEUES
        from limbwise_worker.egl_probe import egl_device_name
        from limbwise_worker.supervisor import Supervisor

        queues = sorted(set(queue or [QUEUE_OF_RENDERER["cpu"]]))
        if not set(queues) <= set(QUEUES):
            raise typer.BadParameter(f"the queues are {' and '.join(QUEUES)}.", param_hint="--queue")
        if QUEUE_OF_RENDERER["egl"] in queues:  # A worker that cannot render would fail jobs that another could run.
            print(f"Rendering on {egl_device_name()}.")
        with Supervisor(open_backend(data_dir), queues, workers):
            _stay(f"Working on {' and '.join(queues)} jobs")


@contextlib.contextmanager
def _until_stopped() -> Iterator[None]:
    """Ctrl-C or SIGTERM unwinds the block, and the command succeeds."""

    def stop(*_signal: object) -> NoReturn:
        for number in _STOP_SIGNALS:  # `make` passes on a signal that we got too, and must not cut the unwinding short.
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        signal.signal(number, stop)
    with contextlib.suppress(KeyboardInterrupt):
        yield


def _stay(message: str) -> None:
    print(f"{message}. Ctrl-C stops it.", flush=True)
    threading.Event().wait()
