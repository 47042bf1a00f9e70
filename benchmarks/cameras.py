"""Several cameras, as filmed, with late starts and with no calibration: `python benchmarks/cameras.py CLIP...`.

A clip is a folder with `cam*.mp4`, `cameras.toml`, `options.json` and `truth.json`. Needs ffmpeg.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from limbwise import Result, estimate
from limbwise.media import open_media
from limbwise.resampling import usual_step_s

LATE_S = (0.23, 0.57, 1.0)


def run(clip: Path, media: list[Path], calibrated: bool, **options: object) -> Result:
    options |= json.loads((clip / "options.json").read_text())
    calibration = clip / "cameras.toml" if calibrated else None
    return estimate(media, calibration=calibration, reference=clip / "truth.json", **options)


def show(clip: Path, case: str, result: Result, note: str = "") -> None:
    scores = result.metrics["reference"]
    print(f"| {clip.name} | {case} | {scores['world_mm']} | {scores['rooted_mm']} | {note} |", flush=True)


def measure(clip: Path, folder: Path) -> None:
    media = sorted(clip.glob("cam?.mp4"))
    show(clip, "calibrated", run(clip, media, True))
    show(clip, "no calibration", run(clip, media, False))
    show(clip, "amdmc", run(clip, media, True, method="amdmc", stride=2))
    step_s, cut = usual_step_s(open_media(media[-1]).time_s), folder / media[-1].name
    for frames in (round(late_s / step_s) for late_s in LATE_S):
        trim = f"trim=start_frame={frames},setpts=PTS-STARTPTS"
        subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", media[-1], "-vf", trim, "-crf", "16", cut], check=True)
        result = run(clip, [*media[:-1], cut], True)
        error_frames = result.views[-1].time_offset_s / step_s + frames
        show(clip, f"{frames} frames cut", result, f"offset {error_frames:+.2f} frames off")


if __name__ == "__main__":
    print("| Clip | Case | world_mm | rooted_mm | |")
    with tempfile.TemporaryDirectory() as scratch:
        for argument in sys.argv[1:]:
            measure(Path(argument), Path(scratch))
