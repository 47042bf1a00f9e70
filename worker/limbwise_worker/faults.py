"""Failures that are the installation's and not the input's."""

import errno
import sqlite3

STORAGE_FULL = "The server has no room left. Delete old jobs, then try again."
_POSTGRESQL_DISK_FULL = "53100"


class ServiceFaultError(Exception):
    """`code` and `detail` are fit for a client; the cause is for the log."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail


class StorageAwayError(ServiceFaultError):
    def __init__(self) -> None:
        super().__init__("not_ready", "The storage does not answer; the server's log has the cause. Try again soon.")


def is_disk_full(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's error.
    return (
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL
    )
