"""Two whole installations with the same handles, so that each fault is tried on both."""

import contextlib
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import psutil

from cluster.servers import BUCKET, S3, Postgres, Redis, compose, free_ports, kill_tree
from limbwise_worker.broker import Broker
from limbwise_worker.settings import Settings
from service.support import Command


class Site:
    """`data_dirs` are those of its nodes, with the API's first and the worker's last."""

    key = ""

    def __init__(self, folder, cleanup, **variables):
        self.folder, self._cleanup, self._variables = folder, cleanup, variables
        self.nodes, self.past_nodes, self.data_dirs = [], [], []
        (self.port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{self.port}"
        self.disks_are_small = False

    def _data_dir(self, name, size):
        """On a disk of its own that a test can fill, where this user may mount one."""
        folder = self.folder / name
        folder.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
        if size and subprocess.run(mount, capture_output=True).returncode == 0:
            self._cleanup.callback(subprocess.run, ["umount", "--lazy", folder])
            self.disks_are_small = True
        self.data_dirs.append(folder)
        return folder

    def start(self):
        """Starts each node that is not running."""
        for number, (arguments, variables) in enumerate(self._commands()):
            if number < len(self.nodes) and self.nodes[number].process.poll() is None:
                continue
            self.nodes[number : number + 1] = [node := Command(self.folder, *arguments, **variables | self._variables)]
            self.past_nodes.append(node)
            self._cleanup.callback(node.stop)

    def worker_processes(self, node=-1):
        """The process that forks the others, and those, which run jobs."""
        children = psutil.Process(self.nodes[node].process.pid).children()
        consumers = [child for child in children if "limbwise_worker.consumer" in child.cmdline()]
        return consumers, [process for consumer in consumers for process in consumer.children()]

    def kill_everything(self):
        for node in self.nodes:
            kill_tree(node.process.pid)
            node.process.wait()

    def traces(self, job_id):
        """Of a job, or of any upload that is in a scratch folder."""
        patterns = (f"jobs/{job_id}", "scratch/*/media-*", "scratch/*/output-*")
        return [path for folder in self.data_dirs for pattern in patterns for path in folder.glob(pattern)]

    def outputs(self, job_id):
        return [path for folder in self.data_dirs for path in folder.glob(f"jobs/{job_id}/output-*")]

    @property
    def log(self):
        return "".join(node.output for node in self.past_nodes)


class Embedded(Site):
    def __init__(self, folder, cleanup, disk_size=None, workers=1, **variables):
        super().__init__(folder, cleanup, **variables)
        self._command = ["serve", "--workers", str(workers)] if workers else ["api"]
        self.broker = Broker(Settings(data_dir=self._data_dir("data", disk_size), broker_url=""))

    def _commands(self):
        yield [*self._command, "--port", str(self.port), "--data-dir", self.data_dirs[0]], {}

    def empty_broker(self):
        for message in (self.data_dirs[0] / "queue").iterdir():
            message.unlink()

    @contextlib.contextmanager
    def database_away(self):
        with contextlib.closing(sqlite3.connect(self.data_dirs[0] / "records" / "jobs.db", 30)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield


class Cluster(Site):
    """The compose file's commands and settings, with only hosts, ports and paths changed. S3 replaces the volume."""

    def __init__(self, folder, cleanup, disk_size=None, workers=1, with_s3=True, **variables):
        super().__init__(folder, cleanup, **variables)
        self._workers = workers
        self.s3 = self._serve(S3) if with_s3 else None
        self.redis, self.postgres = self._serve(Redis), self._serve(Postgres)
        for server in filter(None, [self.redis, self.postgres, self.s3]):
            server.wait()
        for name in ["api", *(f"worker{number}" for number in range(workers))] if with_s3 else ["data"]:
            self._data_dir(name, disk_size)
        (folder / "keys").mkdir()
        broker_url = self.variables_of("api")["LIMBWISE_BROKER_URL"]
        self.broker = Broker(Settings(data_dir=self.data_dirs[0], broker_url=broker_url))

    def _serve(self, kind):
        server = kind(self.folder / kind.__name__)
        server.start()
        self._cleanup.callback(server.kill)
        return server

    def translate(self, text):
        for theirs, ours in {
            "8000": str(self.port),
            "0.0.0.0": "127.0.0.1",
            "redis:6379": f"127.0.0.1:{self.redis.port}",
            "postgres:5432": f"127.0.0.1:{self.postgres.port}",
            "/tmp/alive": f"{self.folder}/alive",
            "/keys/": f"{self.folder}/keys/",
        }.items():
            text = text.replace(theirs, ours)
        return text

    def variables_of(self, service, node=0):
        services = compose(LIMBWISE_STORAGE_URL=f"s3://{BUCKET}/jobs") if self.s3 else compose()
        variables = {name: self.translate(value) for name, value in services[service]["environment"].items()}
        data_dir = self.data_dirs[node if self.s3 else 0]
        return variables | (self.s3.variables if self.s3 else {}) | {"LIMBWISE_DATA_DIR": str(data_dir)}

    def _commands(self):
        yield list(map(self.translate, compose()["api"]["command"])), self.variables_of("api")
        for number in range(self._workers):
            command = [*map(self.translate, compose()["worker"]["command"]), "--workers", "1"]
            yield command, self.variables_of("worker", number + 1)

    @property
    def key(self):
        self.nodes[0].says("Serving at")
        return (self.folder / "keys" / "api-keys").read_text().strip()

    def kill_everything(self):
        super().kill_everything()
        with self.database_away():
            self.redis.kill()
            self.redis.start()

    def empty_broker(self):
        self.redis.kill()
        shutil.rmtree(self.redis.folder / "appendonlydir")
        self.redis.start()
        self.redis.wait()

    @contextlib.contextmanager
    def database_away(self):
        self.postgres.kill()
        try:
            yield
        finally:
            self.postgres.start()
            self.postgres.wait()

    def traces(self, job_id):
        return super().traces(job_id) + (self.s3.files.find(f"{BUCKET}/jobs/{job_id}") if self.s3 else [])

    def outputs(self, job_id):
        return self.s3.files.glob(f"{BUCKET}/jobs/{job_id}/output-*") if self.s3 else super().outputs(job_id)


@contextlib.contextmanager
def running(kind, **settings):
    with contextlib.ExitStack() as cleanup:
        # pytest's own folders are closed to PostgreSQL's user.
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="limbwise-site-")))
        folder.chmod(0o755)
        site = kind(folder, cleanup, **settings)
        site.start()
        site.nodes[0].says("Serving at")
        yield site
