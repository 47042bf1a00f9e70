"""Writing a multipart form to files as it arrives. Starlette's own parser would spool it all before any check."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from python_multipart import MultipartParser
from python_multipart.multipart import parse_options_header

from limbwise.inputs.documents import suggestion
from limbwise.inputs.options import Options
from limbwise_service.problems import ServiceError
from limbwise_worker.fields import FIELDS, stored_name
from limbwise_worker.settings import Settings
from limbwise_worker.specs import JobSpec

_LONGEST_NAME = 80


class FormWriter:
    """Writes each field to a file of the field's name."""

    def __init__(self, folder: Path, settings: Settings, boundary: bytes, fields: Collection[str] = FIELDS) -> None:
        self._folder, self._settings, self._fields = folder, settings, fields
        self._spec = JobSpec(inputs=[], views=[])
        self._seen: Counter[str] = Counter()
        self._stored: Counter[str] = Counter()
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
        check_size("The upload", self._body_bytes, self._settings, "max_upload_bytes")
        self._parser.write(chunk)

    def spec(self) -> JobSpec:
        if not self._complete:
            raise ServiceError("malformed_form", "The form ends before its closing boundary. Send it whole.")
        if "media" in self._fields and "media" not in self._stored:
            raise ServiceError("missing_field", "The form has no media. Send a photo or video as the file `media`.")
        return self._spec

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
        check_field(field, self._fields, self._seen)
        self._seen[field] += 1
        if self._seen[field] > (most := self._settings.max_cameras):
            detail = f"The form has more {field} than the limit of {most} cameras (LIMBWISE_MAX_CAMERAS)."
            raise ServiceError("limit_exceeded", detail)
        if self._file_name:
            self._open()  # An empty file is a fault to report. A field left blank, as browsers send it, is not.

    def _store(self, content: bytes) -> None:
        field = FIELDS[self._field]
        if self._file_name is None and field.binary:
            detail = f"{self._field} came as text and must be a file. With curl, write -F {self._field}=@FILE."
            raise ServiceError("not_a_file", detail)
        self._part_bytes += len(content)
        check_size(self._field, self._part_bytes, self._settings, field.limit)
        (self._file or self._open()).write(content)

    def _open(self) -> BinaryIO:
        name = stored_name(self._field, self._stored[self._field])
        self._stored[self._field] += 1
        self._spec.inputs.append(name)
        if self._field == "media":
            self._spec.views.append(_view_name(self._file_name or "") or f"cam{self._stored[self._field]}")
        self._file = (self._folder / name).open("wb")
        return self._file

    def _end_form(self) -> None:
        self._complete = True


def check_field(field: str, allowed: Collection[str], seen: Collection[str]) -> None:
    if field not in allowed:
        hint = "It belongs inside `options`." if field in Options.model_fields else suggestion(field, allowed)
        hint = "A rerun keeps the job's own. To change it, send a new job." if field in FIELDS else hint
        raise ServiceError("unknown_field", f"The form has no field {field[:_LONGEST_NAME]!r}. {hint}")
    if field in seen and not FIELDS[field].per_camera:
        raise ServiceError("repeated_field", f"The form has {field} twice. Send it once.")


def check_size(what: str, size_bytes: int, settings: Settings, limit: str) -> None:
    if size_bytes > (max_bytes := getattr(settings, limit)):
        detail = f"{what} is larger than the limit of {max_bytes:,} bytes (LIMBWISE_{limit.upper()})."
        raise ServiceError("limit_exceeded", detail)


def _view_name(file_name: str) -> str:
    """The camera's name in the result: the only use that a user's file name has."""
    stem = PureWindowsPath(file_name).stem  # Windows paths part at both kinds of slash.
    return "".join(filter(_is_text, stem))[:_LONGEST_NAME]


def _is_text(letter: str) -> bool:
    """`isprintable` alone would drop the non-breaking space in macOS's times, and the joiners of Persian and emoji."""
    return letter.isprintable() or unicodedata.category(letter) == "Zs" or letter in "\u200c\u200d"
