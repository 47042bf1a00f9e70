"""The commands that keep running: `serve`, and its halves `api` and `worker`."""

import contextlib
import signal
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from limbwise_service.cli.environment import egl_device, in_subprocess, open_backend, read_settings

if TYPE_CHECKING:
    from limbwise_worker.backend import Backend

Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs LIMBWISE_API_KEYS.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
DataDir = Annotated[
    Path | None, typer.Option(help="Where jobs are kept. Default: LIMBWISE_DATA_DIR, else ./limbwise-data.")
]
Workers = Annotated[int | None, typer.Option(min=1, help="How many videos run at once. Default: one for each core.")]

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    data_dir: DataDir = None,
    workers: Workers = None,
    demo: Annotated[bool, typer.Option("--demo", help="Send a bundled walk through the API first.")] = False,
) -> None:
    """Serve the API and the page and run their jobs, with no other server."""
    with _until_stopped():
        from limbwise_service.cli.demo import run_demo
        from limbwise_service.keys import keys
        from limbwise_service.server import listen, serving
        from limbwise_worker.queues import QUEUES

        known = keys(read_settings())
        listener = listen(host, port, bool(known))
        with _sweeping(data_dir) as backend, _working(backend, QUEUES, workers), serving(backend, listener) as url:
            if demo:
                run_demo(url, next(iter(known), None))
            _wait_until_stopped(f"Serving at {url} with jobs in {backend.settings.data_dir.resolve()}")


def api(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None) -> None:
    """Serve the API and the page alone."""
    with _until_stopped():
        from limbwise_service.keys import keys
        from limbwise_service.server import listen, serving

        listener = listen(host, port, bool(keys(read_settings())))
        with _sweeping(data_dir) as backend, serving(backend, listener) as url:
            _wait_until_stopped(f"Serving at {url} with no worker of its own")


def worker(
    queue: Annotated[
        list[str] | None,
        typer.Option(
            help="cpu (the default; it includes photo and export), or gpu for egl jobs (it includes gpu-photo). "
            "Repeat it to serve several."
        ),
    ] = None,
    data_dir: DataDir = None,
    workers: Workers = None,
    alive_file: Annotated[
        Path | None, typer.Option(help="Touched each second while it takes jobs and reaches the database.")
    ] = None,
) -> None:
    """Run jobs for an API that was started separately."""
    with _until_stopped():
        from limbwise_service.cli.demo import EXAMPLE_MEDIA
        from limbwise_worker.example_jobs import run_renderer
        from limbwise_worker.queues import CPU, GPU_PHOTO, QUEUES, with_related_queues

        queues = with_related_queues(queue or [CPU])
        if not set(queues) <= set(QUEUES):
            raise typer.BadParameter(f"the queues are {', '.join(QUEUES)}.", param_hint="--queue")
        if GPU_PHOTO in queues:  # A worker that cannot render would fail jobs that another could run.
            settings = read_settings()
            print(f"Rendering on {egl_device(settings)}.")
            if settings.warm_up:
                in_subprocess(settings, "The example on the egl renderer", run_renderer, EXAMPLE_MEDIA, "egl")
        with _sweeping(data_dir) as backend, _working(backend, queues, workers, alive_file):
            _wait_until_stopped(f"Working on the queues {', '.join(queues)}")


@contextlib.contextmanager
def _sweeping(data_dir: Path | None) -> Iterator["Backend"]:
    from limbwise_worker.sweep import Sweep

    backend = open_backend(data_dir)
    with Sweep(backend).running():
        yield backend


def _working(
    backend: "Backend", queues: Sequence[str], workers: int | None, alive_file: Path | None = None
) -> contextlib.AbstractContextManager[None]:
    from celery.utils.sysinfo import cpu_budget

    from limbwise_service.cli.demo import EXAMPLE_MEDIA
    from limbwise_worker.periodic import in_background
    from limbwise_worker.supervisor import Supervisor

    return in_background(Supervisor(backend, queues, workers or cpu_budget().count, EXAMPLE_MEDIA, alive_file).run)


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


def _wait_until_stopped(message: str) -> None:
    print(f"{message}. Ctrl-C stops it.", flush=True)
    threading.Event().wait()
