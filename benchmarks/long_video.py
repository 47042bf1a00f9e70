"""How time and memory grow with a hand-held video's length: `python benchmarks/long_video.py CLIP [LOOPS]`.

CLIP is a folder with cam1.mp4 and options.json. Its video is shaken, and played there and back LOOPS times, and ten
times as often. Needs ffmpeg.
"""

import json
import sys
import tempfile
from pathlib import Path

from fixtures import there_and_back
from hand_held import write_shaken
from limbwise.geometry.camera import Camera
from limbwise.media import open_media
from speed import Job, by_command


def main(clip: Path, loops: int, folder: Path) -> None:
    video, options = clip / "cam1.mp4", json.loads((clip / "options.json").read_text())
    write_shaken(video, Camera.typical(open_media(video).size), folder / "shaken.mp4")
    print("| Seconds of video | People | CPU seconds | Peak memory, MB |")
    runs = []
    for count in (loops, 10 * loops):
        long = there_and_back(folder / "shaken.mp4", folder, count)
        runs.append(by_command(Job([long], None, options, []), folder))
        result = json.loads((folder / "result.json").read_text())
        length_s, people = result["time_s"][-1], 1 + len(result["others"])
        print(f"| {length_s:.0f} | {people} | {runs[-1]['cpu']:.1f} | {runs[-1]['peak']:.0f} |", flush=True)
    print("{:.1f} times the time, {:.2f} times the memory".format(*(runs[1][n] / runs[0][n] for n in ("cpu", "peak"))))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1, Path(scratch))
