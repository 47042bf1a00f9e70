"""The body of a rerun where it is no multipart form: with no file to send, libraries choose JSON or a plain form."""

import json
from pathlib import Path
from urllib.parse import parse_qsl

from limbwise.inputs.documents import load_json
from limbwise_service.api.form import check_field
from limbwise_service.problems import ServiceError
from limbwise_worker.fields import CHANGEABLE

JSON, PLAIN_FORM = b"application/json", b"application/x-www-form-urlencoded"


def write_changes(body: bytes, media_type: bytes, folder: Path) -> None:
    """Write each field to a file of its name, as `FormWriter` does."""
    if not body:
        return
    if media_type == JSON:
        document = load_json(body, "The body", "invalid_options", len(body))
        fields = [(name, json.dumps(value)) for name, value in document.items()]
    elif media_type == PLAIN_FORM:
        if body.lstrip().startswith(b"{"):
            raise ServiceError("malformed_form", "The body looks like JSON. Send it as Content-Type: application/json.")
        fields = parse_qsl(body.decode(errors="replace"))
    else:
        raise ServiceError("unsupported_media_type", "Send a form, as curl -F options=@FILE does, or application/json.")
    seen: list[str] = []
    for name, content in fields:
        check_field(name, CHANGEABLE, seen)
        seen.append(name)
        (folder / name).write_text(content, "utf-8")
