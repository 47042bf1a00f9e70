"""Whole `amdmc` jobs with a background, a first pose and no detector.

`python benchmarks/sampler_jobs.py videos CLIPS_FOLDER...` tracks at 7.5 frames a second from the true first pose.
`python benchmarks/sampler_jobs.py photos CLIPS_FOLDER...` sends single frames with every joint clicked 20 pixels off.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from example import Clip, clips_in
from limbwise import estimate
from limbwise.body.skeleton import MIRRORED

_CLEARLY_BETTER_PCT = 3
_ARMS, _LEGS = slice(2, 6), slice(8, 12)  # among the limb joints


def videos(clips: list[Clip], seeds: int) -> None:
    print(f"{'':12} e2d_pct swapped_pct aligned_mm CPU s")
    rows = []
    for clip, seed in [(each, seed) for seed in range(seeds) for each in clips]:
        (inputs, options), start_s = clip.job(clip.true_px[0], method="amdmc", seed=seed), time.process_time()
        result = estimate(clip.video, reference=clip.truth, stride=clip.stride, **inputs, **options)
        points_px = result.views[0].xy_px
        errors, mirrored = clip.errors_pct(points_px), clip.errors_pct(points_px[:, MIRRORED])
        swapped = np.any([(errors - mirrored)[:, limbs].mean(1) > _CLEARLY_BETTER_PCT for limbs in (_ARMS, _LEGS)], 0)
        aligned_mm = result.metrics["reference"]["aligned_mm"]
        # A frame with no estimate counts as wholly wrong.
        rows.append((np.fmin(errors, 100).mean(), 100 * swapped.mean(), aligned_mm, time.process_time() - start_s))
        print(f"{clip.name:12}", *(f"{value:8.1f}" for value in rows[-1]), flush=True)
    print(f"{'mean':12}", *(f"{value:8.2f}" for value in np.mean(rows, 0)))


def photos(clips: list[Clip], frames_each: int) -> None:
    random, errors_px = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        for clip in clips:
            for frame, picture in clip.recording.source.read(clip.open_frames(frames_each)):
                Image.fromarray(picture.whole()).save(path := Path(folder) / "frame.png")
                inputs, options = clip.job(clip.twenty_px_off(frame, random), method="amdmc")
                errors_px.append(clip.error_px(estimate(path, **inputs, **options).views[0].xy_px[0], frame))
    near_pct = 100 * np.mean(np.less(errors_px, 5))
    print(f"{len(errors_px)} photos: median {np.median(errors_px):.1f} px; {near_pct:.0f}% under 5 px")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["videos", "photos"])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--each", type=int, default=1, help="seeds, or photos, for each clip")
    arguments = parser.parse_args()
    {"videos": videos, "photos": photos}[arguments.kind](clips_in(*arguments.folders), arguments.each)
