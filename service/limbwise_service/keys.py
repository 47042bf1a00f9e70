"""API keys. Only their digests reach the database."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

from limbwise_service.problems import ServiceError
from limbwise_worker.orders import digest
from limbwise_worker.settings import Settings

ANYONE = ""
"""The owner of the jobs on a server without keys."""


def owner_of(key: str) -> str:
    return digest("key", key)


def keys(settings: Settings) -> list[str]:
    """Those of both settings. A key file that does not exist yet is made, with one new key."""
    found = settings.api_keys + (_keys_in(settings.api_keys_file) if settings.api_keys_file else [])
    if not all(key.isascii() and key.isprintable() for key in found):
        raise ServiceError("invalid_setting", "An API key has a character that no HTTP header can carry. Use ASCII.")
    return found


def _keys_in(path: Path) -> list[str]:
    if not path.exists():
        with FileLock(f"{path}.lock"):  # Several copies of the API may start together.
            if not path.exists():
                draft = Path(f"{path}.new")
                with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                    print(secrets.token_urlsafe(32), file=file)
                draft.rename(path)
    if not (found := path.read_text("utf-8-sig").replace(",", " ").split()):
        raise ServiceError("invalid_setting", f"{path} (LIMBWISE_API_KEYS_FILE) has no key. Add one, or delete it.")
    return found
