"""Real Redis, PostgreSQL and S3 servers on loopback, the first two as the compose file sets them up."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
from functools import cache
from pathlib import Path

import psutil
import s3fs

from service.support import clean_environment, eventually, require

ROOT = Path(__file__).parents[2]
BUCKET, S3_USER, S3_SECRET = "videos", "tester", "testers-secret"


def program(name, *folders):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    require(path, name)
    return path


@cache
def compose(**variables):
    """The services as Docker Compose itself reads them. It refuses a file that is at fault."""
    command = [program("docker-compose"), "--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"]
    printed = subprocess.check_output(command, cwd=ROOT, env=clean_environment(**variables))
    return json.loads(printed)["services"]


def free_ports(count):
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def is_healthy(service, translate):
    kind, *words = map(translate, compose()[service]["healthcheck"]["test"])
    return subprocess.run(words, shell=kind == "CMD-SHELL", capture_output=True).returncode == 0


def kill_tree(pid):
    """All at once, as a power cut does."""
    doomed = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in doomed:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)


class Server:
    user = None

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (self.port,) = free_ports(1)

    def start(self):
        with (self.folder.with_suffix(".log")).open("a") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=log, stderr=log, user=self.user)

    def wait(self):
        def up():
            assert self.process.poll() is None, self.folder.with_suffix(".log").read_text()
            return self.healthy()

        eventually(up)

    def kill(self):
        if self.process.poll() is None:
            kill_tree(self.process.pid)
        self.process.wait()


class Redis(Server):
    def command(self):
        name, *flags = compose()["redis"]["command"]
        return [program(name), *flags, "--bind", "127.0.0.1", "--port", str(self.port)]

    def healthy(self):
        return is_healthy("redis", lambda word: word.replace("6379", str(self.port)))


class Postgres(Server):
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    def __init__(self, folder):
        super().__init__(folder)
        self._programs = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
        settings = compose()["postgres"]["environment"]
        (folder / "password").write_text(settings["POSTGRES_PASSWORD"])
        shutil.chown(folder, self.user or os.geteuid())
        # What the image does with these variables at its first start.
        owner = ["--username", settings["POSTGRES_USER"], "--pwfile", "password", "--auth", "scram-sha-256"]
        quietly = {"cwd": folder, "user": self.user, "check": True, "capture_output": True}
        subprocess.run([self._programs / "initdb", "data", "--no-sync", "--encoding", "UTF8", *owner], **quietly)
        creation = f"CREATE DATABASE {settings['POSTGRES_DB']}\n".encode()
        subprocess.run([self._programs / "postgres", "--single", "-D", "data", "postgres"], input=creation, **quietly)

    def command(self):
        name, *flags = compose()["postgres"]["command"]
        return [self._programs / name, *flags, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def healthy(self):
        ours = {"pg_isready": str(self._programs / "pg_isready"), "5432": str(self.port)}
        return is_healthy("postgres", lambda word: ours.get(word, word))

    def kill(self):
        """Its immediate shutdown is a crash too, but one that gives back the shared memory."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()


class S3(Server):
    """SeaweedFS."""

    def __init__(self, folder):
        super().__init__(folder)
        self._ports = free_ports(8)
        self.url = f"http://127.0.0.1:{self._ports[0]}"
        keys = [{"accessKey": S3_USER, "secretKey": S3_SECRET}]
        users = {"identities": [{"name": S3_USER, "credentials": keys, "actions": ["Admin"]}]}
        (folder / "users.json").write_text(json.dumps(users))
        self.variables = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": S3_USER,
            "AWS_SECRET_ACCESS_KEY": S3_SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.files = s3fs.S3FileSystem(
            endpoint_url=self.url,
            key=S3_USER,
            secret=S3_SECRET,
            use_listings_cache=False,
            client_kwargs={"region_name": "us-east-1"},
        )

    def command(self):
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        return [
            *(program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-s3", "-s3.config=users.json", "-s3.port.iceberg=0", "-master.peers=none"),
            *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
            *("-master.volumeSizeLimitMB=1024", "-volume.max=32", "-volume.minFreeSpace=100MiB"),
            *(f"-{name}={port}" for name, port in zip(names, self._ports, strict=True)),
        ]

    def healthy(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self._ports[0])):
            self.files.makedirs(BUCKET, exist_ok=True)
            self.files.pipe_file(f"{BUCKET}/ready", b"ready")
            return True
