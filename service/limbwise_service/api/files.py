"""Sending a stored file, whole or in part. Starlette's own response needs a path, which a file in S3 has not."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from typing import BinaryIO

from fastapi import Response
from fastapi.responses import StreamingResponse

from limbwise_service.api.errors import problem_response
from limbwise_service.api.lookup import NOT_FOUND
from limbwise_service.problems import ServiceError

_CHUNK_BYTES = 1 << 20
_ONE_RANGE = re.compile(r"bytes=(?:(?P<first>\d{1,18})-(?P<last>\d{1,18})?|-(?P<tail>\d{1,18}))", re.ASCII)


@contextlib.contextmanager
def unless_deleted() -> Iterator[None]:
    """A job may be deleted between finding its row and opening its file."""
    try:
        yield
    except FileNotFoundError:
        raise ServiceError("job_not_found", NOT_FOUND) from None


def file_response(file: BinaryIO, media_type: str, wanted: str = "", headers: Mapping[str, str] = {}) -> Response:
    """`wanted` is the Range header. As RFC 9110 allows, anything but one well-formed range gets the whole file."""
    size = file.seek(0, os.SEEK_END)
    start, end, status, more = 0, size, 200, {"Accept-Ranges": "bytes"}
    if (asked := _ONE_RANGE.fullmatch(wanted)) and not (asked["last"] and int(asked["last"]) < int(asked["first"])):
        start = max(size - int(asked["tail"]), 0) if asked["tail"] else int(asked["first"])
        end = min(int(asked["last"]) + 1, size) if asked["last"] else size
        if start >= size:
            file.close()
            detail = f"The file has {size:,} bytes, and the range lies outside them."
            return problem_response("range_not_satisfiable", detail, {"Content-Range": f"bytes */{size}"})
        status, more["Content-Range"] = 206, f"bytes {start}-{end - 1}/{size}"
    more["Content-Length"] = str(end - start)
    return StreamingResponse(_chunks(file, start, end), status, {**headers, **more}, media_type)


def _chunks(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    with file:
        file.seek(start)
        for at in range(start, end, _CHUNK_BYTES):
            yield file.read(min(_CHUNK_BYTES, end - at))
