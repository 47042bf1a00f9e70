"""One log format for every process."""

import logging


def configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("limbwise_worker").setLevel(logging.INFO)
    # Its warnings quote bytes of the request, and the client is told of them anyway.
    logging.getLogger("python_multipart").setLevel(logging.ERROR)
