"""The `faults` case of load.py: many clients send photos while processes are killed."""

import contextlib
import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil

from cluster.sites import Cluster
from limbwise_service.client import Client, ServiceError

KILL_EVERY_S, PATIENCE_S = 3, 600
VICTIMS = {"job process": 16, "forking process": 1, "worker": 1, "api": 1, "redis": 1}  # with their odds


def kill(site: Cluster, victim: str, chance: random.Random) -> bool:
    """False where there is none just now. What Docker would start again is started again."""
    node = 0 if victim == "api" else chance.choice([1, 2])
    if victim == "redis":
        site.empty_broker()
    elif victim in ("api", "worker"):
        site.nodes[node].process.kill()
        site.nodes[node].process.wait()
        site.start()
    elif processes := site.worker_processes(node)[victim == "job process"]:
        chance.choice(processes).kill()
    else:
        return False
    return True


def faults(site: Cluster, photo: bytes, jobs: int = 1000, clients: int = 32) -> None:
    def keep_killing() -> None:
        chance = random.Random(0)
        while not done.wait(KILL_EVERY_S):
            (victim,) = chance.choices(list(VICTIMS), list(VICTIMS.values()))
            with contextlib.suppress(psutil.NoSuchProcess):
                kills[victim] += kill(site, victim, chance)

    def run_one(_number: int) -> str:
        try:
            result = client.wait(client.submit(path).id, timeout_s=PATIENCE_S)
        except ServiceError as error:
            return error.code
        results.add(result.xyz_m.tobytes())
        return "succeeded"

    path = site.folder / "photo.jpg"
    path.write_bytes(photo)
    done, kills, results = threading.Event(), Counter[str](), set[bytes]()
    started_s = time.perf_counter()
    with Client(site.url, site.key) as client, ThreadPoolExecutor(clients + 1) as threads:
        killer = threads.submit(keep_killing)
        try:
            ends = Counter(threads.map(run_one, range(jobs)))
        finally:
            done.set()
        killer.result()
        listed = list(client.jobs())
    successes = Counter(re.findall(r"job=(\w+) The job succeeded", site.log))
    print(f"faults: {jobs} uploads in {time.perf_counter() - started_s:.0f} s; killed {dict(kills)}")
    print(f"  clients saw {dict(ends)} and {len(results)} distinct result; the server lists {len(listed)} jobs")
    print(f"  jobs by attempts: {dict(Counter(job.attempts for job in listed))}")
    stuck, twice = sum(not job.ended for job in listed), sum(count > 1 for count in successes.values())
    print(f"  lost: {jobs - len(listed)}, with two results: {twice}, stuck: {stuck}")
