"""What browsers may do: which sites' pages may call the server, and what they may keep."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from limbwise_service.api.errors import problem_response
from limbwise_service.loopback import is_loopback

_HOST = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")
_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_EXPOSED = ["Location", "Retry-After", "Content-Disposition", "Content-Range", "ETag", "Preference-Applied"]


class Guard:
    """A page can post a form to any address (Origin tells), or point its own name at loopback (Host tells).

    With keys, neither gains it anything, and a proxy may have changed Host. Then only its preflight is refused.
    """

    def __init__(self, app: ASGIApp, keyed: bool, origins: list[str]) -> None:
        self._keyed, self._origins = keyed, origins
        self._app = CORSMiddleware(app, origins, ["GET", "POST", "DELETE"], ["*"], expose_headers=_EXPOSED)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_PRIVATE)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_privately if scope.get("path", "")[:4] == "/v1/" else send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        match = _HOST.fullmatch(host)
        if not self._keyed and not (match and is_loopback(match["ipv6"] or match["name"])):
            detail = "Without API keys, this server answers only as localhost, 127.0.0.1 or [::1]."
            return problem_response("foreign_host", detail)
        foreign = {origin.lower() for origin in headers.getlist("origin")} - {f"http://{host}", *self._origins}
        if foreign and (not self._keyed or scope["method"] == "OPTIONS"):
            detail = "This server takes no calls from pages of other sites than those in LIMBWISE_CORS_ORIGINS."
            return problem_response("foreign_origin", detail)
        return None
