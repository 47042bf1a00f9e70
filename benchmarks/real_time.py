"""Upload to result on a warm server, against each clip's true duration: `python benchmarks/real_time.py FOLDER...`."""

import sys
import time
from pathlib import Path

import numpy as np

from fixtures import served
from limbwise_service.client import Client

REPEATS = 3


def share_of_duration(client: Client, clip: Path) -> float:
    start = time.perf_counter()
    result = client.wait(client.submit(clip / "cam1.mp4", options=clip / "options.json").id)
    return (time.perf_counter() - start) / (len(result.time_s) * np.median(np.diff(result.time_s)))


if __name__ == "__main__":
    with served() as (url, _), Client(url) as client:
        for clip in (truth.parent for folder in sys.argv[1:] for truth in sorted(Path(folder).rglob("truth.json"))):
            shares = [share_of_duration(client, clip) for _ in range(REPEATS)]
            print(f"{clip.parent.name}/{clip.name}: {np.median(shares):.2f} of its duration", flush=True)
