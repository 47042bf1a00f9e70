"""A folder of files for each job, on a disk or in S3. Every name in it is ours, never a user's."""

import contextlib
import errno
import logging
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

import fsspec
from fsspec.core import split_protocol

from limbwise_worker.faults import StorageAwayError, is_disk_full
from limbwise_worker.settings import Settings

_PART_BYTES = 8 << 20  # s3fs would hold ten parts of 50 MB
# MinIO lists unfinished uploads only by their exact key, so an empty object tells `remove` the key.
_UPLOAD_MARKER = ".uploading"
log = logging.getLogger(__name__)


class Storage(ABC):
    """A file is there whole or not at all. One that is not there raises `FileNotFoundError`."""

    @abstractmethod
    def create(self, job_id: str) -> None: ...

    @abstractmethod
    def put(self, job_id: str, name: str, source: Path) -> None:
        """Store a file for good. `source` may be gone afterwards."""

    @abstractmethod
    def open(self, job_id: str, name: str) -> BinaryIO: ...

    @abstractmethod
    def fetch(self, job_id: str, names: Iterable[str], folder: Path) -> None:
        """Put copies in a folder on this machine. They outlast the job, and must not be written to."""

    def on_disk(self, job_id: str, names: Iterable[str], scratch: Path) -> Path:
        """A folder on this machine that has these files, since decoders seek and reopen."""
        self.fetch(job_id, names, scratch)
        return scratch

    @abstractmethod
    def remove(self, job_id: str, name: str = "") -> None:
        """One file, or without a name all that the job has."""

    def check(self, scratch: Path) -> None:
        """Raises where a file cannot be stored now."""
        probe = f"probe-{uuid4().hex}"
        (scratch / probe).write_text("probe")
        self.create(probe)
        try:
            self.put(probe, "probe", scratch / probe)
        finally:
            self.remove(probe)


class Folder(Storage):
    def __init__(self, root: Path) -> None:
        self._root = root

    def create(self, job_id: str) -> None:
        (self._root / job_id).mkdir(mode=0o700, parents=True)
        _flush(self._root)

    def put(self, job_id: str, name: str, source: Path) -> None:
        draft = self._root / job_id / f"draft-{uuid4().hex}"
        try:
            shutil.move(source, draft)  # Within one disk, that copies nothing.
            _flush(draft)
            draft.rename(draft.with_name(name))
            _flush(draft.parent)
        finally:
            draft.unlink(missing_ok=True)

    def open(self, job_id: str, name: str) -> BinaryIO:
        return (self._root / job_id / name).open("rb")

    def fetch(self, job_id: str, names: Iterable[str], folder: Path) -> None:
        for name in names:
            try:
                os.link(self._root / job_id / name, folder / name)
            except OSError:  # It is on another disk, or on one without hard links.
                shutil.copyfile(self._root / job_id / name, folder / name)

    def on_disk(self, job_id: str, names: Iterable[str], scratch: Path) -> Path:
        return self._root / job_id

    def remove(self, job_id: str, name: str = "") -> None:
        if name:
            (self._root / job_id / name).unlink(missing_ok=True)
            return
        while (self._root / job_id).exists():
            try:
                shutil.rmtree(self._root / job_id)
            except OSError as error:
                # Another process may be removing it too, or have just added a file.
                if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                    raise


class Bucket(Storage):
    def __init__(self, url: str) -> None:
        # Other machines write here too, so no listing is remembered.
        self._s3, self._root = fsspec.url_to_fs(
            url,
            use_listings_cache=False,
            default_block_size=_PART_BYTES,
            max_concurrency=1,
            config_kwargs={
                "retries": {"mode": "standard", "total_max_attempts": 4}
            },  # s3fs alone retries no 500 or 503
        )
        self._s3.retries = 2  # Its own tries mend a download that breaks off, and multiply botocore's.

    def create(self, job_id: str) -> None:
        """S3 has no folders."""

    def put(self, job_id: str, name: str, source: Path) -> None:
        path = f"{self._root}/{job_id}/{name}"
        with _as_storage_outage(missing_is_normal=False):
            if in_parts := source.stat().st_size > _PART_BYTES:
                self._s3.pipe_file(path + _UPLOAD_MARKER, b"")
            self._s3.put_file(str(source), path, chunksize=_PART_BYTES)
            if in_parts:
                self._s3.rm_file(path + _UPLOAD_MARKER)

    def open(self, job_id: str, name: str) -> BinaryIO:
        with _as_storage_outage():
            return self._s3.open(f"{self._root}/{job_id}/{name}", "rb")

    def fetch(self, job_id: str, names: Iterable[str], folder: Path) -> None:
        with _as_storage_outage():
            for name in names:
                self._s3.get_file(f"{self._root}/{job_id}/{name}", str(folder / name))

    def remove(self, job_id: str, name: str = "") -> None:
        bucket, prefix, _ = self._s3.split_path(f"{self._root}/{job_id}/")
        prefix = f"{prefix.rstrip('/')}/{name}"
        with contextlib.suppress(FileNotFoundError), _as_storage_outage():
            self._abort_uploads(bucket, prefix)
            truncated = True
            while truncated:
                page = self._s3.call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix)
                for key in (found["Key"] for found in page.get("Contents", [])):
                    if key.endswith(_UPLOAD_MARKER):
                        self._abort_uploads(bucket, key.removesuffix(_UPLOAD_MARKER))
                    self._s3.rm_file(f"{bucket}/{key}")
                truncated = page.get("IsTruncated", False)

    def _abort_uploads(self, bucket: str, prefix: str) -> None:
        """S3 keeps the parts that a killed process had sent, though no listing of files shows them."""
        for upload in self._s3.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=prefix).get("Uploads", []):
            with contextlib.suppress(FileNotFoundError):  # Another process was first.
                self._s3.abort_mpu(bucket, upload["Key"], upload["UploadId"])


def open_storage(settings: Settings) -> Storage:
    scheme, path = split_protocol(settings.storage_url or str(settings.private_folder("jobs")))
    if scheme not in (None, "file", "s3"):
        raise ValueError(f"the storage is a folder or s3://BUCKET, not {scheme}://")
    return Bucket(settings.storage_url) if scheme == "s3" else Folder(Path(path).resolve())


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _as_storage_outage(missing_is_normal: bool = True) -> Iterator[None]:
    """s3fs passes on the errors of three libraries, which share no base."""
    try:
        yield
    except Exception as error:
        if is_disk_full(error) or (missing_is_normal and isinstance(error, FileNotFoundError)):
            raise
        log.warning("The storage does not work: %r", error)
        raise StorageAwayError from error
