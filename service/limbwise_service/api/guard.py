"""Keeping web pages of other sites away from a server on loopback."""

import re

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from limbwise_service.api.errors import problem_response
from limbwise_service.loopback import is_loopback

_HOST = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")


class LocalOnly:
    """A page can post a form to any address (Origin tells), or point its own name at loopback (Host tells)."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)


def _refusal(headers: Headers) -> Response | None:
    host = headers.get("host", "").lower()
    match = _HOST.fullmatch(host)
    if not match or not is_loopback(match["ipv6"] or match["name"]):
        return problem_response("foreign_host", "This server answers only as localhost, 127.0.0.1 or [::1].")
    if any(origin.lower() != f"http://{host}" for origin in headers.getlist("origin")):
        return problem_response("foreign_origin", "This server takes no calls from pages of other sites.")
    return None
