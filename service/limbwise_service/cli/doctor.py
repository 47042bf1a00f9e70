"""`limbwise doctor`: what works on this machine with these settings, and how to mend the rest."""

import shutil
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

import typer

from limbwise import LimbwiseError
from limbwise_service.cli.environment import egl_device, in_subprocess, read_settings
from limbwise_service.cli.serve import DataDir
from limbwise_service.problems import ServiceError

if TYPE_CHECKING:
    from limbwise_worker.settings import Settings


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAULT"]
    part: str
    text: str


def doctor(data_dir: DataDir = None) -> None:
    """Run tiny jobs, check the settings and say how to mend what fails. The exit status is 1 on a fault."""
    settings = read_settings()
    settings.data_dir = data_dir or settings.data_dir
    faults = 0
    for examine in (_cpu, _detector, _egl, _access, _stores):
        for verdict, part, text in examine(settings):
            print(f"{verdict:<6}{part:<10}", *text.split(), flush=True)
            faults += verdict == "FAULT"
    raise typer.Exit(bool(faults))


def _example(settings: "Settings", part: str, success: str, job: Callable[..., None], *arguments: object) -> Finding:
    from limbwise_service.cli.demo import EXAMPLE_MEDIA

    try:
        in_subprocess(settings, "The example", job, EXAMPLE_MEDIA, *arguments)
    except ServiceError as error:
        return Finding("FAULT", part, error.detail)
    return Finding("ok", part, success)


def _cpu(settings: "Settings") -> Iterator[Finding]:
    from limbwise_worker.example_jobs import run_renderer

    yield _example(settings, "cpu", "Ran the example.", run_renderer, "cpu")


def _detector(settings: "Settings") -> Iterator[Finding]:
    from limbwise.detection import weights
    from limbwise_worker.example_jobs import run_detector

    try:
        for name in weights.SHA256:
            weights.weights(name)  # It fetches them where they are missing, as the first job would.
    except LimbwiseError as error:
        yield Finding("FAULT", "weights", error.detail)
        return
    yield Finding("ok", "weights", f"Verified in {weights.WeightSettings().model_dir}.")
    yield _example(settings, "detector", "Ran the example.", run_detector)


def _egl(settings: "Settings") -> Iterator[Finding]:
    from limbwise_worker.example_jobs import run_renderer

    try:
        name = egl_device(settings)
    except ServiceError as error:
        need = "Only the egl renderer and overlays with a body need it."
        yield Finding("FAULT" if settings.renderer == "egl" else "note", "egl", f"{error.detail} {need}")
        return
    hint = " That is the CPU; for a GPU, install its driver or set LIMBWISE_EGL_DEVICE." if "llvmpipe" in name else ""
    yield _example(settings, "egl", f"Ran the example on {name}.{hint}", run_renderer, "egl")


def _access(settings: "Settings") -> Iterator[Finding]:
    from limbwise_service.keys import keys

    try:
        count = len(keys(settings))
    except (ServiceError, OSError) as error:
        yield Finding("FAULT", "keys", str(error))
        return
    yield Finding("ok", "keys", f"{count} in use." if count else "None, so the server answers on loopback only.")


def _stores(settings: "Settings") -> Iterator[Finding]:
    from limbwise_worker.backend import Backend

    try:
        backend = Backend(settings)
    except Exception as error:  # Each library has its own errors for a URL that it cannot use.
        remedy = "Check the data folder and the LIMBWISE_*_URL settings; drivers come with `pip install '.[cluster]'`."
        yield Finding("FAULT", "settings", f"{error}. {remedy}")
        return
    broken = backend.broken_parts()
    for part in ("database", "broker", "storage"):
        if part in broken:
            cause = str(getattr(broken[part], "orig", None) or broken[part].__cause__ or broken[part])
            remedy = f"Start its server or make room, and check LIMBWISE_{part.upper()}_URL."
            yield Finding("FAULT", part, f"{cause.rstrip('.')}. {remedy}")
        else:
            scheme = getattr(settings, f"{part}_url").partition("://")[0]  # The rest may hold a password.
            yield Finding("ok", part, f"Works ({scheme or 'in the data folder'}).")
    free_gb = shutil.disk_usage(settings.data_dir).free / 1e9
    roomy = free_gb * 1e9 > settings.max_upload_bytes
    text = f"{free_gb:.1f} GB free in {settings.data_dir.resolve()}{'' if roomy else ', less than the largest upload'}."
    yield Finding("ok" if roomy else "note", "disk", text)
    if "database" not in broken and backend.has_tables() and (queues := backend.worker_registry.workers()):
        yield Finding(
            "ok", "workers", ", ".join(f"{count} on {queue}" for queue, count in sorted(queues.items())) + "."
        )
    else:
        yield Finding("note", "workers", "None is known. Start `limbwise serve` or `limbwise worker`.")
