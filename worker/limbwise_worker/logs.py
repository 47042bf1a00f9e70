"""One log format for every process. A line that is written for a job has `job=<id>`, whichever library wrote it."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from contextvars import ContextVar

_job_label = ContextVar("job_label", default="")


@contextlib.contextmanager
def about_job(job_id: str) -> Iterator[None]:
    before = _job_label.set(f"job={job_id} ")
    try:
        yield
    finally:
        _job_label.reset(before)


def configure_logging() -> None:
    clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""  # The demo's progress bar may be on it.
    handler = logging.StreamHandler()
    handler.addFilter(_label)
    layout = f"{clear_line}%(asctime)s %(levelname)s %(job_label)s%(message)s"
    logging.basicConfig(format=layout, datefmt="%Y-%m-%d %H:%M:%S", handlers=[handler])
    for package in ("limbwise_worker", "limbwise_service"):
        logging.getLogger(package).setLevel(logging.INFO)
    # Its warnings quote bytes of the request, and the client is told of them anyway.
    logging.getLogger("python_multipart").setLevel(logging.ERROR)


def _label(record: logging.LogRecord) -> bool:
    record.job_label = _job_label.get()
    return True
