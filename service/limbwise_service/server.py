"""Serving the API."""

import contextlib
import os
import socket
import sys
import threading
from collections.abc import Iterator

import uvicorn

from limbwise_service.api.app import create_app
from limbwise_service.api.capacity import Listener, raise_open_files_limit
from limbwise_service.loopback import is_loopback
from limbwise_service.problems import ServiceError
from limbwise_worker import submission
from limbwise_worker.backend import Backend

_GRACE_FOR_REQUESTS_S = 3
_SWITCH_INTERVAL_S = 0.00025  # A poll needs the GIL several times, and by default may wait 5 ms for it each time.
_KEEP_ALIVE_S = 75  # Longer than clients and proxies keep an idle connection, so that none sends on a closing one.


def listen(host: str, port: int, keyed: bool = False) -> socket.socket:
    """Take the port. That comes first, so that nothing else has started where it fails."""
    if not keyed and not is_loopback(host):
        detail = (
            f"Refusing to listen on {host!r}: there are no API keys, so anyone who reached it could use it. "
            "Set LIMBWISE_API_KEYS, or use 127.0.0.1."
        )
        raise ServiceError("cannot_listen", detail)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        detail = f"Cannot listen on {host}, port {port}: {cause}. Choose another with --host or --port."
        raise ServiceError("cannot_listen", detail) from None
    # Connections inherit this. asyncio does not set it on a socket made this way, and replies would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    raise_open_files_limit()
    return Listener(listener)


@contextlib.contextmanager
def serving(backend: Backend, listener: socket.socket) -> Iterator[str]:
    """Answer requests from a thread for as long as the block lasts. Gives the server's URL."""
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    app = create_app(backend)
    config = uvicorn.Config(
        app,
        loop="asyncio",  # uvloop would not call the listener's own `accept`.
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=_GRACE_FOR_REQUESTS_S,
    )
    server = uvicorn.Server(config)
    host, port = listener.getsockname()[:2]
    thread = threading.Thread(target=server.run, args=([listener],), name="api", daemon=True)
    thread.start()
    if backend.settings.warm_up:
        threading.Thread(target=backend.process_pool.call, args=[submission.warm_up], daemon=True).start()
    try:
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        app.state.service.watcher.stopping = server.should_exit = True
        thread.join()
