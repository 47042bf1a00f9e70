"""Every method, export and overlay, through Python, HTTP and the command line, beside MediaPipe. Needs ffmpeg.

    python benchmarks/speed.py MEDIAPIPE_PYTHON VIDEO CAMERAS_FOLDER [--only INPUT...] [--methods METHOD...]

VIDEO shows one person for ten seconds or more; the other inputs are made from it. The folder holds `cam*.mp4` and
`cameras.toml`. Python and the server are warm, and the command line starts anew each time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, get_args

from fixtures import served, there_and_back
from limbwise import estimate
from limbwise.exports import EXPORTS
from limbwise.inputs.options import BAYESIAN_METHODS, Method
from limbwise_service.client import Client

INPUTS = ("photo", "clip", "4K", "cameras", "minute", "ten-minutes")
BRIEF_S = 1  # of each video, for the methods that take a tenth of a second a frame
PEER = Path(__file__).with_name("mediapipe_peer.py")
# A child's peak memory starts from its parent's, so a small process stands between.
_USAGE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)"""
Seconds = dict[str, float]


@dataclass(frozen=True)
class Job:
    media: list[Path]
    calibration: Path | None
    options: dict[str, Any]
    exports: list[str]


def make_input(name: str, video: Path, cameras: Path, folder: Path) -> list[Path]:
    def converted(target: str, *flags: str) -> Path:
        subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", video, "-an", *flags, folder / target], check=True)
        return folder / target

    if name == "photo":
        return [converted("photo.jpg", "-frames:v", "1", "-q:v", "3")]
    if name == "4K":
        return [converted("4k.mp4", "-t", "3", "-vf", "fps=30,scale=-2:3840", "-preset", "superfast")]
    if name in ("minute", "ten-minutes"):
        return [there_and_back(video, folder, 3 if name == "minute" else 30)]
    return sorted(cameras.glob("cam?.mp4")) if name == "cameras" else [video]


def timed(seconds: Seconds, step: str, work: Callable[[], Any]) -> Any:
    start = time.perf_counter()
    answer = work()
    seconds[step] = time.perf_counter() - start
    return answer


def in_python(job: Job, folder: Path) -> Seconds:
    seconds: Seconds = {}
    result = timed(seconds, "job", partial(estimate, job.media, calibration=job.calibration, **job.options))
    for name in job.exports:
        timed(seconds, name, partial(result.save, folder / name, media=job.media[0]))
    return seconds


def over_http(client: Client, job: Job, folder: Path) -> Seconds:
    seconds: Seconds = {}
    start = time.perf_counter()
    job_id = client.submit(job.media, calibration=job.calibration, options=job.options).id
    client.wait(job_id)
    seconds["job"] = time.perf_counter() - start
    for name in job.exports:
        timed(seconds, name, partial(client.export, job_id, name, folder / name))
    client.delete(job_id)
    return seconds


def lines_of(*command: object) -> tuple[list[tuple[float, str]], float, float]:
    """What a command prints and when, its CPU seconds, and its peak memory in MB."""
    start, measured = time.perf_counter(), [sys.executable, "-c", _USAGE, *map(str, command)]
    with subprocess.Popen(measured, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        *lines, (_, usage) = [(time.perf_counter() - start, line) for line in process.stdout]
    cpu_s, peak_kb = map(float, usage.split())
    return lines, cpu_s, peak_kb / 1024


def by_command(job: Job, folder: Path) -> Seconds:
    flags = ["--options", json.dumps(job.options), *(["--calibration", job.calibration] if job.calibration else [])]
    outputs = [each for name in ("result.json", *job.exports) for each in ("-o", folder / name)]
    lines, cpu_s, peak_mb = lines_of(sys.executable, "-m", "limbwise_service", "run", *job.media, *flags, *outputs)
    ends_s = [at_s for at_s, line in lines if line.startswith(("Wrote", "Replaced"))]
    steps = zip(("job", *job.exports), [0, *ends_s], ends_s, strict=False)
    return {step: end_s - start_s for step, start_s, end_s in steps} | {"cpu": cpu_s, "peak": peak_mb}


def measure(name: str, media: list[Path], peer: Path, methods: list[str], client: Client, folder: Path) -> None:
    calibration = media[0].with_name("cameras.toml") if name == "cameras" else None
    overlay = "overlay.jpg" if name == "photo" else "overlay.mp4"
    exports = [*(each for each, export in EXPORTS.items() if not export.needs_footage), overlay]
    exports = [each for each in exports if name != "photo" or each not in ("measures.csv", "report.pdf")]
    interfaces = in_python, partial(over_http, client), by_command
    for method in methods if "minute" not in name else ["auto"]:
        if calibration and method in BAYESIAN_METHODS:
            continue
        whole = method == "auto"
        job = Job(media, calibration, {"method": method} | ({} if whole else {"end_s": BRIEF_S}), exports * whole)
        columns = [interface(job, folder) for interface in interfaces]
        for step in ("job", *job.exports):
            cells = " | ".join(f"{column[step]:.2f}" for column in columns)
            print(f"| {name} | {method if step == 'job' else step} | {cells} |", flush=True)
    ours = by_command(Job(media, calibration, {}, []), folder)
    theirs_s = sum(lines_of(peer, PEER, path)[1] for path in media)
    print(
        f"| {name} | CPU s: {ours['cpu']:.1f}, MediaPipe {theirs_s:.1f} ({theirs_s / ours['cpu']:.2f} times) |", end=""
    )
    print(f" {ours['job']:.1f} s | {ours['peak']:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("mediapipe_python", "video", "cameras"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", choices=INPUTS, default=INPUTS)
    parser.add_argument("--methods", nargs="+", choices=get_args(Method), default=get_args(Method))
    given = parser.parse_args()
    with served() as (url, _), Client(url) as client, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for method in ("amdmc", "auto"):
            warming = Job([given.video], None, {"method": method, "end_s": 0.1}, ["motion.glb"])
            in_python(warming, folder), over_http(client, warming, folder)
        print("| Input | Step | Python, s | HTTP, s | Command line, s |")
        for name in given.only:
            measure(
                name,
                make_input(name, given.video, given.cameras, folder),
                given.mediapipe_python,
                given.methods,
                client,
                folder,
            )


if __name__ == "__main__":
    main()
