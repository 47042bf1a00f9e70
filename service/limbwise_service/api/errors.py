"""Turning every exception into a problem document."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from limbwise import LimbwiseError
from limbwise_service.api.capacity import BusyError
from limbwise_service.problems import MEDIA_TYPE, Problem, ServiceError
from limbwise_worker.database import OUTAGES
from limbwise_worker.faults import STORAGE_FULL, ServiceFaultError, is_disk_full

RETRY_SOON = {"Retry-After": "1"}
_HEADERS_OF_CODE = {
    "result_not_ready": RETRY_SOON,
    "not_ready": RETRY_SOON,
    "queue_full": {"Retry-After": "30"},
    "unauthorized": {"WWW-Authenticate": "Bearer"},
    "upload_stalled": {"Connection": "close"},
}
_METHODS = ("GET", "POST", "DELETE")
log = logging.getLogger(__name__)


def problem_response(code: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    problem = Problem.of(code, detail)
    return Response(problem.model_dump_json(), problem.status, headers or _HEADERS_OF_CODE.get(code), MEDIA_TYPE)


def documented(keyless: bool = False, **descriptions: str) -> dict[int | str, dict[str, Any]]:
    """OpenAPI responses, from one problem code of each status and what that status means for the call."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    descriptions |= {} if keyless else {"unauthorized": "The API key is missing or unknown."}
    responses: dict[int | str, str] = {Problem.of(code, "").status: text for code, text in descriptions.items()}
    responses["default"] = "Any other problem."
    return {status: {"description": text, "content": content} for status, text in responses.items()}


def handle_errors(app: FastAPI) -> None:
    # Starlette also logs what reaches the handler of `Exception`, so expected errors are listed too.
    ours = (ServiceError, ServiceFaultError, LimbwiseError)
    for kind in (*ours, HTTPException, RequestValidationError, ClientDisconnect, OSError, *OUTAGES, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case BusyError():
            return problem_response(error.code, error.detail, {"Retry-After": "5", "Connection": "close"})
        case ServiceError() | ServiceFaultError() | LimbwiseError():
            return problem_response(error.code, error.detail)
        case RequestValidationError():
            fault = error.errors()[0]
            return problem_response("invalid_parameter", f"{fault['loc'][1]}: {fault['msg']}.")
        case HTTPException(status_code=404):
            return problem_response("not_found", "There is no such path. /docs lists the calls.")
        case HTTPException(status_code=405):
            allowed = ", ".join(_allowed_methods(request))
            return problem_response("method_not_allowed", f"This path takes {allowed}.", {"Allow": allowed})
        case ClientDisconnect():
            return problem_response("malformed_form", "The upload broke off. Send it again.")
        case _ if is_disk_full(error):
            log.error("The disk is full: %s", error)
            return problem_response("storage_full", STORAGE_FULL)
        case _ if isinstance(error, OUTAGES):
            log.error("The database does not answer: %s", getattr(error, "orig", error))
            return problem_response("not_ready", "The database does not answer. Try again soon.")
        case OSError():
            log.error("A file cannot be used.", exc_info=error)
    return problem_response("internal_error", "The server hit a fault. Its log has the cause.")


def _allowed_methods(request: Request) -> list[str]:
    """Starlette names only those of the first route on the path."""
    return [
        method
        for method in _METHODS
        if any(route.matches({**request.scope, "method": method})[0] is Match.FULL for route in request.app.routes)
    ]
