"""Kombu's filesystem transport, made safe for a reader that polls fast."""

import time
from pathlib import Path
from typing import Any
from uuid import uuid4

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    supports_fanout = False  # Nothing is broadcast, and Kombu's table of bindings can be read half-written.

    def _put(self, queue: str, payload: dict[str, Any], **_options: Any) -> None:  # type: ignore[override]
        # Kombu writes a message under its final name, where a worker can find it empty and crash.
        draft = Path(self.data_folder_out, f"{time.time_ns()}_{uuid4().hex}")
        try:
            draft.write_text(dumps(payload))
            draft.rename(f"{draft}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)  # On a full disk, each try would leave an empty file.


class Transport(filesystem.Transport):
    Channel = Channel
