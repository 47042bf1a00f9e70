"""The web page, the clips that it offers, and the API's reference. None of them loads anything from elsewhere."""

import base64
import hashlib
import re
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_PACKAGE = Path(__file__).parents[1]
_PAGE, _DEMO, _EXAMPLE = (StaticFiles(directory=_PACKAGE / name) for name in ("page", "demo", "example"))

# The import map has to be inline, so the policy names it by its hash.
(_IMPORT_MAP,) = re.findall(
    r'<script type="importmap">(.*?)</script>', (_PACKAGE / "page/index.html").read_text("utf-8")
)
_IMPORT_MAP_HASH = base64.b64encode(hashlib.sha256(_IMPORT_MAP.encode()).digest()).decode()
_BASE_POLICY = (
    "default-src 'none'; style-src 'self'; font-src 'self'; connect-src 'self'; img-src 'self' blob: data:; "
    "media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; script-src 'self'"
)
# With trusted types, the browser refuses any text that a script tries to turn into markup.
_PAGE_POLICY = f"{_BASE_POLICY} 'sha256-{_IMPORT_MAP_HASH}'; require-trusted-types-for 'script'"


@router.get("/")
async def index(request: Request) -> Response:
    return await _serve(_PAGE, "index.html", request)


@router.get("/docs")
async def reference(request: Request) -> Response:
    return await _serve(_PAGE, "docs.html", request, _BASE_POLICY)  # Swagger UI renders Markdown to markup.


@router.get("/page/{path:path}")
async def page_file(path: str, request: Request) -> Response:
    return await _serve(_PAGE, path, request)


@router.get("/demo/{path}")
async def demo_file(path: str, request: Request) -> Response:
    return await _serve(_DEMO, path, request)


@router.get("/example/{path}")
async def example_file(path: str, request: Request) -> Response:
    return await _serve(_EXAMPLE, path, request)


async def _serve(files: StaticFiles, path: str, request: Request, policy: str = _PAGE_POLICY) -> Response:
    response = await files.get_response(path, request.scope)
    response.headers.update(
        {
            "Content-Security-Policy": policy,
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-cache",  # Checked by ETag at each use, so that an upgrade never mixes old and new.
        }
    )
    return response
