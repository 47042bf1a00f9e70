"""`limbwise move-jobs`: handing one API key's jobs to another."""

import getpass
import sys

from limbwise_service.cli.environment import open_backend, read_settings
from limbwise_service.cli.serve import DataDir
from limbwise_service.problems import ServiceError


def move_jobs(data_dir: DataDir = None) -> None:
    """Give all jobs of an old API key to a new one.

    It asks for both keys, or reads them as two lines from standard input. An empty old key means the jobs from before
    the server had keys. Run it with the server's settings; the server may be running.
    """
    from limbwise_service.keys import ANYONE, keys, owner_of

    known = keys(read_settings())
    old_key, new_key = _ask("Old key (empty for jobs that have none): "), _ask("New key: ")
    if new_key not in known:  # After a typing error, no key would open the jobs.
        detail = "The new key is not in LIMBWISE_API_KEYS or LIMBWISE_API_KEYS_FILE. Add it there first."
        raise ServiceError("invalid_setting", detail)
    if new_key == old_key:
        raise ServiceError("invalid_setting", "The two keys are the same.")
    moved = open_backend(data_dir).jobs.change_owner(owner_of(old_key) if old_key else ANYONE, owner_of(new_key))
    if not moved:
        raise ServiceError("job_not_found", "The old key has no jobs. Check it, and --data-dir or the database's URL.")
    print(f"Moved {moved:,} job{'s' * (moved > 1)} to the new key.")


def _ask(prompt: str) -> str:
    """Keys are no arguments, which the process list and the shell's history would show."""
    return (getpass.getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline()).strip()
