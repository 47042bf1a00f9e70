"""One log format for every process."""

import logging
import sys


def configure_logging() -> None:
    clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""  # The demo's progress bar may be on it.
    logging.basicConfig(format=f"{clear_line}%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("limbwise_worker").setLevel(logging.INFO)
    # Its warnings quote bytes of the request, and the client is told of them anyway.
    logging.getLogger("python_multipart").setLevel(logging.ERROR)
