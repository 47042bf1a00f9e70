"""API keys. Only their digests reach the database."""

import os
import re
import secrets
from pathlib import Path

from filelock import FileLock

from limbwise_service.problems import ServiceError
from limbwise_worker.settings import Settings
from limbwise_worker.specs import digest

ANYONE = ""
"""The owner of the jobs on a server without keys."""

SHORTEST_KEY = 16
_COMMENT = re.compile(r"(?:^|[\s,])#.*")  # As in a shell, a # inside a word starts none.


def owner_of(key: str) -> str:
    return digest("key", key)


def keys(settings: Settings) -> list[str]:
    """Those of both settings. A key file that does not exist yet is made, with one new key."""
    found = [_checked(key, f"Key {number} of LIMBWISE_API_KEYS") for number, key in enumerate(settings.api_keys, 1)]
    return found + (_keys_in(settings.api_keys_file) if settings.api_keys_file else [])


def _checked(key: str, place: str) -> str:
    """The message names the place and never the key, since it is logged."""
    if not (key.isascii() and key.isprintable()):
        fault = "has a character that no HTTP header can carry. Use ASCII."
    elif key.startswith("#"):
        fault = "starts with #. Comments belong in a key file."
    elif len(key) < SHORTEST_KEY:
        fault = (
            f"has fewer than {SHORTEST_KEY} characters, so it could be guessed. Replace it with one from "
            "`openssl rand -hex 24`, then give that its jobs with `limbwise move-jobs`."
        )
    else:
        return key
    raise ServiceError("invalid_setting", f"{place} {fault}")


def _keys_in(path: Path) -> list[str]:
    if not path.exists():
        _create(path)
    found = [
        _checked(key, f"A key on line {number} of {path} (LIMBWISE_API_KEYS_FILE; # starts a comment)")
        for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").split("\n"), 1)
        for key in _COMMENT.sub("", line).replace(",", " ").split()
    ]
    if not found:
        raise ServiceError("invalid_setting", f"{path} (LIMBWISE_API_KEYS_FILE) has no key. Add one, or delete it.")
    return found


def _create(path: Path) -> None:
    with FileLock(f"{path}.lock"):  # Several copies of the API may start together.
        if not path.exists():
            draft = Path(f"{path}.new")
            with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                print(secrets.token_urlsafe(32), file=file)
            draft.rename(path)
