"""Settings from the environment, with faults in them told in one line."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import ValidationError

from limbwise import LimbwiseError
from limbwise_service.problems import ServiceError

if TYPE_CHECKING:
    from limbwise_worker.backend import Backend
    from limbwise_worker.settings import Settings

Value = TypeVar("Value")


def read_settings() -> "Settings":
    from limbwise_worker.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise ServiceError("invalid_setting", f"LIMBWISE_{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None


def open_backend(data_dir: Path | None) -> "Backend":
    from alembic.util import CommandError
    from sqlalchemy.exc import SQLAlchemyError

    from limbwise_worker.backend import Backend
    from limbwise_worker.logs import configure_logging

    configure_logging()
    settings = read_settings()
    settings.data_dir = data_dir or settings.data_dir
    try:
        backend = Backend.migrated(settings)
        backend.broker.app.connection_for_write().get_transport_cls()
    except CommandError as error:
        raise ServiceError("invalid_setting", f"The database is from a newer Limbwise: {error}.") from None
    except SQLAlchemyError as error:
        detail = f"The database cannot be opened: {error.args[0]}. Check LIMBWISE_DATABASE_URL and the data folder."
        raise ServiceError("invalid_setting", detail) from None
    except (ImportError, KeyError, ValueError) as error:  # how the three libraries report a scheme with no driver
        detail = f"LIMBWISE_BROKER_URL, LIMBWISE_DATABASE_URL or LIMBWISE_STORAGE_URL cannot be used: {error}."
        raise ServiceError("invalid_setting", detail) from None
    return backend


def egl_device(settings: "Settings") -> str:
    """Its name. Raises `ServiceError` where there is none."""
    from limbwise_worker.example_jobs import egl_device_name

    return in_subprocess(settings, "Opening the EGL device", egl_device_name)


def in_subprocess(settings: "Settings", task: str, function: Callable[..., Value], *arguments: object) -> Value:
    """With a worker's environment, and so that this process loads no GL. Every failure becomes a `ServiceError`."""
    from limbwise_worker.process_pool import ProcessPool

    with contextlib.closing(ProcessPool(settings)) as process_pool:
        try:
            return process_pool.call(function, *arguments)
        except LimbwiseError as error:
            raise ServiceError(error.code, error.detail) from None
        except Exception as error:  # Drivers and compilers have errors of their own, or crash the process.
            raise ServiceError("internal_error", f"{task} failed with {type(error).__name__}: {error}") from None
