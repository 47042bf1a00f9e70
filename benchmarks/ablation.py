"""What each stage of `auto` earns and costs: `python benchmarks/ablation.py CLIPS_FOLDER...`."""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from limbwise.inputs.request import prepare
from limbwise.methods.auto import auto
from limbwise.methods.following import Recipe
from limbwise.progress import Stages
from limbwise.report import report

STEPS = {
    "clip_fit": "Whole-clip fit",
    "perspective": "Distortion and up from the scene's lines",
    "contact": "Planted feet and floor",
    "second_opinions": "Second opinions",
    "hard_frames": "AMDMC on hard frames",
}


def measure(clip: Path, recipe: Recipe) -> tuple[float, float, float]:
    """`aligned_mm`, `rooted_mm`, and CPU seconds per second of true time."""
    request, stages = prepare(clip / "cam1.mp4", options=clip / "options.json", reference=clip / "truth.json"), Stages()
    start = time.process_time()
    scores = report(request, auto(request, stages, recipe), stages).metrics["reference"]
    return scores["aligned_mm"], scores["rooted_mm"], (time.process_time() - start) / request.time_s[-1]


def main(folders: list[Path]) -> None:
    sets = [[truth.parent for truth in sorted(folder.rglob("truth.json"))] for folder in folders]
    measure(sets[0][-1], Recipe())  # loads the networks and the kernels
    print("| Stage |", " | ".join(f"`{folder.name}`" for folder in folders), "|")
    for count, name in enumerate(["Network and two-stage model", *(f"+ {name}" for name in STEPS.values())]):
        recipe = Recipe(**{step: index < count for index, step in enumerate(STEPS)})
        cells = [
            "{:.1f} / {:.1f} / {:.1f}".format(*np.mean([measure(clip, recipe) for clip in clips], 0)) for clips in sets
        ]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    cv2.setNumThreads(0)
    with threadpool_limits(1):
        main([Path(folder) for folder in sys.argv[1:]])
