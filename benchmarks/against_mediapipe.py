"""CPU time of whole processes on ordinary clips, with start-up and decoding, beside MediaPipe's.

python benchmarks/against_mediapipe.py MEDIAPIPE_PYTHON VIDEO...
"""

import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from speed import PEER, Job, by_command, lines_of


def main(peer: Path, *videos: Path) -> None:
    ratios = []
    print("| Clip | CPU seconds | MediaPipe's | Its time over ours |")
    with tempfile.TemporaryDirectory() as folder:
        for video in videos:
            ours_s, theirs_s = (
                by_command(Job([video], None, {}, []), Path(folder))["cpu"],
                lines_of(peer, PEER, video)[1],
            )
            ratios.append(theirs_s / ours_s)
            print(f"| {video.parent.name} | {ours_s:.1f} | {theirs_s:.1f} | {ratios[-1]:.2f} |", flush=True)
    print(f"Geometric mean: {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
