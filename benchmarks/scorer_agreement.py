"""The same jobs on both scorers: `python benchmarks/scorer_agreement.py [SEEDS]`."""

import json
import sys
import time
import tomllib
from pathlib import Path

import numpy as np

from example import EXAMPLE
from limbwise import estimate
from limbwise.geometry.camera import Camera

WALK = Path(__file__).parents[1] / "tests" / "engine" / "fixtures" / "walk_turn"


def walk_pose() -> dict[str, object]:
    truth, camera = json.loads((WALK / "truth.json").read_text()), tomllib.loads((WALK / "cameras.toml").read_text())
    points_px = Camera.from_fields(next(iter(camera.values()))).project(np.array(truth["xyz_m"][0]))
    return {"xy_px": dict(zip(truth["joints"], points_px.tolist(), strict=True))}


JOBS = {
    "e2d_pct": {
        "media": EXAMPLE / "cam1.mp4", "background": EXAMPLE / "cam1_background.jpg", "height_m": 1.78, "end_s": 1.9,
        "initial_pose": EXAMPLE / "initial_pose.json", "reference": EXAMPLE / "truth.json",
    },
    "world_mm": {
        "media": sorted(WALK.glob("*.mp4")), "background": sorted(WALK.glob("*.jpg")), "end_s": 0.7,
        "initial_pose": walk_pose(), "reference": WALK / "truth.json", "calibration": WALK / "cameras.toml",
    },
}  # fmt: skip

if __name__ == "__main__":
    for score, job in JOBS.items():
        for renderer in ("cpu", "egl"):
            for seed in range(int(sys.argv[1]) if sys.argv[1:] else 1):
                start_s = time.process_time()
                result = estimate(**job, method="amdmc", detector=False, stride=4, renderer=renderer, seed=seed)
                print(
                    f"{result.run['device']}, seed {seed}, {len(result.time_s)} frames: {score} "
                    f"{result.metrics['reference'][score]:.2f}, {time.process_time() - start_s:.1f} CPU s",
                    flush=True,
                )
