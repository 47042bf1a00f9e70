"""Errors as RFC 9457 problem documents."""

from pydantic import BaseModel, Field

MEDIA_TYPE = "application/problem+json"

_STATUS_OF_CODE = {
    "malformed_form": 400,
    "unauthorized": 401,
    "foreign_host": 403,
    "foreign_origin": 403,
    "job_not_found": 404,
    "not_found": 404,
    "person_not_fitted": 404,
    "method_not_allowed": 405,
    "upload_stalled": 408,
    "result_not_ready": 409,
    "job_failed": 409,
    "job_cancelled": 409,
    "job_finished": 409,
    "limit_exceeded": 413,
    "unsupported_media_type": 415,
    "range_not_satisfiable": 416,
    "queue_full": 429,
    "internal_error": 500,
    "worker_lost": 500,
    "no_worker": 503,
    "not_ready": 503,
    "renderer_unavailable": 503,
    "unreachable": 503,
    "weights_unavailable": 503,
    "storage_full": 507,
}
_FAULT_IN_THE_INPUT = 422


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = Field(examples=["urn:limbwise:problem:no_person"])
    title: str = Field(examples=["No person"])
    status: int = Field(examples=[422])
    code: str = Field(description="Stable, for programs.", examples=["no_person"])
    detail: str = Field(description="The cause and the remedy, for people.", examples=["Nobody was found."])

    @classmethod
    def of(cls, code: str, detail: str) -> "Problem":
        return cls(
            type=f"urn:limbwise:problem:{code}",
            title=code.replace("_", " ").capitalize(),
            status=_STATUS_OF_CODE.get(code, _FAULT_IN_THE_INPUT),
            code=code,
            detail=detail.encode(errors="replace").decode(),  # It may quote JSON that holds half a surrogate pair.
        )


class ServiceError(Exception):
    """A problem as an exception: the API answers with it, and the client raises it again."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail
