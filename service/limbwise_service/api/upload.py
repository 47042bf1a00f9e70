"""Streaming a multipart form into a job's folder. Starlette's own parser would spool it all before any check."""

import contextlib
from pathlib import PureWindowsPath
from typing import BinaryIO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from limbwise.inputs.documents import suggestion
from limbwise.inputs.options import Options
from limbwise_service.problems import ServiceError
from limbwise_worker.backend import Backend
from limbwise_worker.fields import FIELDS
from limbwise_worker.settings import Settings

_LONGEST_NAME = 80
_ONE_CAMERA = "This version follows one camera: send one media file and no calibration."


async def receive_job(request: Request, backend: Backend) -> str:
    """Store, check and queue the job in a request, and give its id. A refusal leaves nothing behind."""
    boundary = _boundary(request)
    _check_size("The upload", int(request.headers.get("content-length", 0)), backend.settings, "max_upload_bytes")
    job_id = await run_in_threadpool(backend.reserve)
    try:
        with contextlib.closing(FormWriter(backend, job_id, boundary)) as form:
            async for chunk in request.stream():
                await run_in_threadpool(form.write, chunk)
            form.check_complete()
        await run_in_threadpool(backend.submit, job_id, form.view_name)
    except BaseException as error:
        await run_in_threadpool(backend.remove, job_id)
        if isinstance(error, FormParserError):
            raise ServiceError("malformed_form", "The body is not the multipart form that it claims to be.") from None
        raise
    return job_id


class FormWriter:
    """Writes each field to a file of the field's name."""

    def __init__(self, backend: Backend, job_id: str, boundary: bytes) -> None:
        self.view_name = "cam1"
        self._backend, self._job_id = backend, job_id
        self._seen: set[str] = set()
        self._stored: set[str] = set()
        self._body_bytes, self._complete = 0, False
        self._file: BinaryIO | None = None
        self._begin_part()
        self._parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin_part,
                "on_header_field": lambda chunk, start, end: self._header_name.extend(chunk[start:end]),
                "on_header_value": lambda chunk, start, end: self._header_value.extend(chunk[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._check_part,
                "on_part_data": lambda chunk, start, end: self._store(chunk[start:end]),
                "on_part_end": self.close,
                "on_end": self._end_form,
            },
        )

    def write(self, chunk: bytes) -> None:
        self._body_bytes += len(chunk)
        _check_size("The upload", self._body_bytes, self._backend.settings, "max_upload_bytes")
        self._parser.write(chunk)

    def check_complete(self) -> None:
        if not self._complete:
            raise ServiceError("malformed_form", "The form ends before its closing boundary. Send it whole.")
        if "media" not in self._stored:
            raise ServiceError("missing_field", "The form has no media. Send a photo or video as the file `media`.")

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _begin_part(self) -> None:
        self._header_name, self._header_value = bytearray(), bytearray()
        self._field, self._part_bytes = "", 0
        self._file_name: str | None = None

    def _end_header(self) -> None:
        if self._header_name.lower() == b"content-disposition":
            _, parameters = parse_options_header(bytes(self._header_value))
            self._field = parameters.get(b"name", b"").decode(errors="replace")
            if b"filename" in parameters:
                self._file_name = parameters[b"filename"].decode(errors="replace")
        self._header_name.clear()
        self._header_value.clear()

    def _check_part(self) -> None:
        field = self._field
        if not field:
            raise ServiceError("malformed_form", "A part of the form has no name in its Content-Disposition.")
        if field == "calibration" or (field == "media" and field in self._seen):
            raise ServiceError("several_cameras", _ONE_CAMERA)
        if field not in FIELDS:
            hint = "It belongs inside `options`." if field in Options.model_fields else suggestion(field, FIELDS)
            raise ServiceError("unknown_field", f"The form has no field {field[:_LONGEST_NAME]!r}. {hint}")
        if field in self._seen:
            raise ServiceError("repeated_field", f"The form has {field} twice. Send it once.")
        self._seen.add(field)
        if self._file_name:
            self._open()  # An empty file is a fault to report. A field left blank, as browsers send it, is not.
            if field == "media":
                self.view_name = _view_name(self._file_name) or self.view_name

    def _store(self, content: bytes) -> None:
        field = FIELDS[self._field]
        if self._file_name is None and field.document is None:
            detail = f"{self._field} came as text and must be a file. With curl, write -F {self._field}=@FILE."
            raise ServiceError("not_a_file", detail)
        self._part_bytes += len(content)
        _check_size(self._field, self._part_bytes, self._backend.settings, field.limit)
        (self._file or self._open()).write(content)

    def _open(self) -> BinaryIO:
        self._stored.add(self._field)
        self._file = self._backend.storage.open(self._job_id, self._field, "wb")
        return self._file

    def _end_form(self) -> None:
        self._complete = True


def _boundary(request: Request) -> bytes:
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data":
        raise ServiceError("unsupported_media_type", "Send multipart/form-data, as curl -F media=@FILE does.")
    if not parameters.get(b"boundary"):
        raise ServiceError("malformed_form", "Content-Type names no boundary. Let the HTTP library set that header.")
    return parameters[b"boundary"]


def _check_size(what: str, size_bytes: int, settings: Settings, limit: str) -> None:
    if size_bytes > (max_bytes := getattr(settings, limit)):
        detail = f"{what} is larger than the limit of {max_bytes:,} bytes (LIMBWISE_{limit.upper()})."
        raise ServiceError("limit_exceeded", detail)


def _view_name(file_name: str) -> str:
    """The camera's name in the result: the only use that a user's file name has."""
    stem = PureWindowsPath(file_name).stem  # Windows paths part at both kinds of slash.
    return "".join(filter(str.isprintable, stem))[:_LONGEST_NAME]
