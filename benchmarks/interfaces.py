"""One job through Python, the command line and HTTP: `python benchmarks/interfaces.py FILE...`."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

from limbwise import estimate
from limbwise_service.client import Client

COMMAND = (sys.executable, "-m", "limbwise_service")


def seconds(work: Callable[..., object], *arguments: object, **named: object) -> float:
    start = time.perf_counter()
    work(*arguments, **named)
    return time.perf_counter() - start


def main(paths: list[str], scratch: str) -> None:
    serve = [*COMMAND, "serve", "--port", "0", "--workers", "1", "--data-dir", scratch]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"http://[\d.]+:\d+", line)))
            with Client(url) as client:

                def over_http(path: str) -> object:
                    return client.wait(client.submit(path).id)

                estimate(paths[0]), over_http(paths[0])  # Both stay warm in use; the command line never is.
                for path in paths:
                    python_s, http_s = seconds(estimate, path), seconds(over_http, path)
                    command_s = seconds(
                        subprocess.run,
                        [*COMMAND, "run", path, "-o", f"{scratch}/a.json"],
                        check=True,
                        capture_output=True,
                    )
                    print(f"{path}: Python {python_s:.1f} s, HTTP {http_s:.1f} s, command line {command_s:.1f} s")
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:], folder)
