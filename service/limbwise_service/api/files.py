"""Sending a stored file, whole or in part. Starlette's own response needs a path, which a file in S3 has not."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, BinaryIO
from urllib.parse import quote

from fastapi import Depends, Header, Response
from fastapi.responses import StreamingResponse

from limbwise_service.api.errors import problem_response
from limbwise_service.api.lookup import NOT_FOUND
from limbwise_service.problems import ServiceError

_CHUNK_BYTES = 1 << 20
_UNSAFE_IN_NAME = re.compile(r'[\\/:*?"<>|%;]')
_ONE_RANGE = re.compile(r"bytes=(?:(?P<first>\d{1,18})-(?P<last>\d{1,18})?|-(?P<tail>\d{1,18}))", re.ASCII)


@contextlib.contextmanager
def unless_deleted() -> Iterator[None]:
    """A job may be deleted between finding its row and opening its file."""
    try:
        yield
    except FileNotFoundError:
        raise ServiceError("job_not_found", NOT_FOUND) from None


@dataclass(frozen=True)
class RangeRequest:
    """The request's `Range` and `If-Range` headers."""

    range: str
    if_range: str


async def _range_request(
    byte_range: Annotated[
        str, Header(alias="Range", description="One range of bytes.", examples=["bytes=0-1023"])
    ] = "",
    if_range: Annotated[
        str,
        Header(
            alias="If-Range",
            description="An earlier answer's `ETag`. With any other value, the whole file is sent.",
            examples=['"5f0c1e7a-2048"'],
        ),
    ] = "",
) -> RangeRequest:
    return RangeRequest(byte_range, if_range)


RequestedRange = Annotated[RangeRequest, Depends(_range_request)]


def content_disposition(kind: str, *parts: str) -> str:
    """The header of RFC 6266, for a file name made of `parts` without what file systems refuse."""
    name = _UNSAFE_IN_NAME.sub("_", "_".join(parts)).lstrip(". ")
    in_ascii = re.sub(r"[^ -~]", "_", name)
    return f'{kind}; filename="{in_ascii}"' + (f"; filename*=UTF-8''{quote(name)}" if name != in_ascii else "")


def file_response(file: BinaryIO, version: str, media_type: str, disposition: str, wanted: RangeRequest) -> Response:
    """`version` is unique to the file's content. As RFC 9110 allows, all but one valid range gets the whole file."""
    size = file.seek(0, os.SEEK_END)
    start, end, status = 0, size, 200
    headers = {"Accept-Ranges": "bytes", "ETag": f'"{version}-{size}"', "Content-Disposition": disposition}
    asked = _ONE_RANGE.fullmatch(wanted.range) if wanted.if_range in ("", headers["ETag"]) else None
    if asked and not (asked["last"] and int(asked["last"]) < int(asked["first"])):
        start = max(size - int(asked["tail"]), 0) if asked["tail"] else int(asked["first"])
        end = min(int(asked["last"]) + 1, size) if asked["last"] else size
        if start >= size:
            detail = f"The file has {size:,} bytes, and the range lies outside them."
            return problem_response("range_not_satisfiable", detail, {"Content-Range": f"bytes */{size}"})
        status, headers["Content-Range"] = 206, f"bytes {start}-{end - 1}/{size}"
    headers["Content-Length"] = str(end - start)
    return StreamingResponse(_chunks(file, start, end), status, headers, media_type)


def _chunks(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    file.seek(start)
    for at in range(start, end, _CHUNK_BYTES):
        yield file.read(min(_CHUNK_BYTES, end - at))
