"""CPU time of whole processes, with start-up and decoding, beside MediaPipe's.

    python benchmarks/against_mediapipe.py [--repeats N] MEDIAPIPE_PYTHON PHOTO_OR_VIDEO...

An options.json beside a file gives its job's options. The two programs take turns, and each time is a median.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from speed import PEER, Job, by_command, lines_of


def cpu_seconds(path: Path, peer: Path, folder: Path) -> tuple[float, float]:
    beside = path.with_name("options.json")
    job = Job([path], None, json.loads(beside.read_text()) if beside.exists() else {}, [])
    return by_command(job, folder)["cpu"], lines_of(peer, PEER, path)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mediapipe_python", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--repeats", type=int, default=3)
    given, ratios = parser.parse_args(), []
    print("| File | CPU seconds | MediaPipe's | Its time over ours |")
    with tempfile.TemporaryDirectory() as folder:
        for path in given.files:
            runs = [cpu_seconds(path, given.mediapipe_python, Path(folder)) for _ in range(given.repeats)]
            ours_s, theirs_s = np.median(runs, 0)
            ratios.append(theirs_s / ours_s)
            print(f"| {path.parent.name}/{path.name} | {ours_s:.2f} | {theirs_s:.2f} | {ratios[-1]:.2f} |", flush=True)
    print(f"Geometric mean: {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
