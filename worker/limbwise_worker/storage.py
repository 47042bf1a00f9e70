"""A folder of files for each job, on any fsspec file system. Every name in it is ours, never a user's."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal
from uuid import uuid4

import fsspec
from fsspec.implementations.local import LocalFileSystem

from limbwise_worker.settings import Settings


def result_name(claim_token: str) -> str:
    """Each attempt has its own, so that one which was given up for dead cannot overwrite the result."""
    return f"result-{claim_token}.json"


class Storage:
    def __init__(self, settings: Settings) -> None:
        self._files, self._root = fsspec.url_to_fs(settings.storage_url or str(settings.private_folder("jobs")))

    def create(self, job_id: str) -> None:
        self._files.makedirs(self._path(job_id), exist_ok=True)

    def open(self, job_id: str, name: str, mode: Literal["rb", "wb"]) -> BinaryIO:
        return self._files.open(self._path(job_id, name), mode)

    def write(self, job_id: str, name: str, content: bytes) -> None:
        self._files.pipe_file(self._path(job_id, name), content)

    def remove(self, job_id: str, *name: str) -> None:
        """One file, or without a name the job's whole folder."""
        with contextlib.suppress(FileNotFoundError):
            self._files.rm(self._path(job_id, *name), recursive=True)

    @contextlib.contextmanager
    def on_disk(self, job_id: str) -> Iterator[Path]:
        """The job's folder on this machine, since decoders seek and reopen."""
        if isinstance(self._files, LocalFileSystem):
            yield Path(self._path(job_id))
            return
        with tempfile.TemporaryDirectory(prefix="limbwise-") as folder:
            self._files.get(f"{self._path(job_id)}/", folder, recursive=True)
            yield Path(folder)

    def check(self) -> None:
        """Raises where a file cannot be stored now."""
        probe = f"probe-{uuid4().hex}"
        try:
            self.create(probe)
            self.write(probe, "probe", b"probe")
        finally:
            self.remove(probe)

    def _path(self, *steps: str) -> str:
        return "/".join([self._root, *steps])
