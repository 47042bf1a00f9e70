"""Writes the files in `0.1.0/` with that release's own code. They are committed, and never written again.

    PYTHONPATH=OLD/engine:OLD/worker:OLD/service python tests/released/write_fixtures.py tests/released/0.1.0

OLD is a checkout of commit b01e01c.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import httpx

from limbwise.exports import EXPORTS
from limbwise_service.cli.demo import EXAMPLE, EXAMPLE_FIELDS, EXAMPLE_MEDIA
from limbwise_service.client import Client

LIMBWISE = [sys.executable, "-P", "-m", "limbwise_service"]
KEY, SHORT_KEY = "key-of-the-released-fixtures", "gait-lab"
OPTIONS = {"detector": False, "height_m": 1.78, "end_s": 0.4, "stride": 3}


@contextlib.contextmanager
def serving(folder, *command):
    variables = {"LIMBWISE_API_KEYS": f"{KEY},{SHORT_KEY}", "LIMBWISE_WARM_UP": "false"}
    arguments = [*LIMBWISE, *command, "--port", "0", "--data-dir", folder / "data"]
    with subprocess.Popen(arguments, env=os.environ | variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"Serving at (\S+)", server.stdout.readline())[1]
        finally:
            server.terminate()


def main(folder):
    folder.mkdir()
    subprocess.run([*LIMBWISE, "train", EXAMPLE, "-o", folder / "model.npz"], check=True)
    pose = {"initial_pose": EXAMPLE_FIELDS["initial_pose"]}
    with serving(folder, "serve", "--workers", "1") as url, Client(url, KEY) as client:
        ids = {name: client.submit(EXAMPLE_MEDIA, options=OPTIONS, **pose).id for name in ("exported", "finished")}
        client.wait(ids["exported"]).save(folder / "result.json")
        client.wait(ids["finished"])
        exports = {}
        for name in EXPORTS:
            client.export(ids["exported"], name, folder / "export")
            exports[name] = hashlib.sha256((folder / "export").read_bytes()).hexdigest()
        (folder / "export").unlink()
    with serving(folder, "api") as url, Client(url, KEY) as client, Client(url, SHORT_KEY) as other:
        ids["queued"] = client.submit(EXAMPLE_MEDIA, options=OPTIONS, idempotency_key="visit-1", **pose).id
        ids["of_short_key"] = other.cancel(other.submit(EXAMPLE_MEDIA).id).id
        jobs = {}
        for name, job_id in ids.items():
            headers = {"authorization": f"Bearer {SHORT_KEY if name == 'of_short_key' else KEY}"}
            jobs[name] = httpx.get(f"{url}/v1/jobs/{job_id}", headers=headers, trust_env=False).json()
    manifest = {"key": KEY, "short_key": SHORT_KEY, "options": OPTIONS, "jobs": jobs, "export_sha256": exports}
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")
    with contextlib.closing(sqlite3.connect(folder / "data/records/jobs.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.rmtree(folder / "data/scratch")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
