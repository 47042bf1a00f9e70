"""Wang and Leow's experiments: `python benchmarks/first_paper.py CLIPS_FOLDER...`, with the bundled clip beside them.

They measure the samplers themselves, without the whole-clip fit that ends a job.
"""

import sys
import time
from pathlib import Path

import cv2
import matplotlib.pyplot as plt
import numpy as np
from threadpoolctl import threadpool_limits

from example import EXAMPLE, Clip, clips_in
from limbwise.inputs.request import prepare
from limbwise.methods.samplers import track_parts
from limbwise.missing import known_mean
from limbwise.particles.lift import ImagePoints, depths_behind_pelvis_m
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.particles.samplers.baselines import apf, bpmc, mnbp
from limbwise.particles.samplers.schedule import Schedule
from limbwise.progress import Stages

SAMPLERS = {"amdmc": amdmc, "mnbp": mnbp, "bpmc": bpmc, "apf": apf}
FRAMES_EACH = 6
FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "first-paper.png"


def convergence(clips: list[Clip], axis: plt.Axes) -> None:
    """One anneal from a far start. As in the paper, the body's size, colours and rough depths are known."""
    random = np.random.default_rng(0)
    errors_px: dict[str, list[list[float]]] = {name: [] for name in SAMPLERS}
    for clip, frame in [(each, frame) for each in clips for frame in each.open_frames(FRAMES_EACH)]:
        (fitter, fit), camera = clip.learned_fitter(frame), clip.camera
        clicks = ImagePoints(camera, clip.twenty_px_off(frame, random), 0.06)
        start = fitter.lift([clicks], depths_behind_pelvis_m(camera, fit.joints_m), 0.2).near(fit.body, fitter.shape)
        posterior = fitter.posterior(fit.patches)
        for name, sampler in SAMPLERS.items():
            joints_m = fitter.shape.joints_m(
                np.array([start, *sampler(start, posterior, Schedule(clip.height_m), random)])
            )
            errors_px[name].append([clip.error_px(camera.project(fitter.as_clicked(each)), frame) for each in joints_m])
    for name, errors in errors_px.items():
        curves = np.array(errors)
        print(
            f"one anneal, {name}: from {curves[:, 0].mean():.1f} px to {curves[:, -1].mean():.1f}; "
            f"{100 * (curves[:, -1] < 5).mean():.0f}% of {len(curves)} under 5 px"
        )
        axis.plot(curves.mean(0), label=name)
    axis.set(title="Single frames, from far starts", xlabel="Iteration", ylabel="Mean error (px)", ylim=0)
    axis.legend()


def tracking(clips: list[Clip], axis: plt.Axes) -> None:
    for name, sampler in SAMPLERS.items():
        errors, start_s = [], time.process_time()
        for clip in clips:
            inputs, options = clip.job(clip.true_px[0], method=name, stride=clip.stride)
            motion = track_parts(prepare(clip.video, options=options, **inputs), Stages(), sampler)
            errors.append(clip.errors_pct(motion.cameras.cameras[0].project(motion.xyz_m)).mean(1))
        each = ", ".join(f"{clip.name} {known_mean(own):.1f}" for clip, own in zip(clips, errors, strict=True))
        frames, seconds = np.concatenate(errors), time.process_time() - start_s
        print(
            f"tracking, {name}: E2D {np.mean([known_mean(own) for own in errors]):.1f}% ({each}); "
            f"{np.isnan(frames).sum()} of {len(frames)} frames unfitted; {1e3 * seconds / len(frames):.0f} ms a frame"
        )
        curve = known_mean(np.array([own[: min(map(len, errors))] for own in errors]), 0)
        axis.plot(np.arange(len(curve)) * 4 / 30, curve, label=name)
    axis.set(title="Tracking on every fourth frame", xlabel="Time (s)", ylabel="E2D (% of height)", ylim=0)


if __name__ == "__main__":
    chosen = clips_in(EXAMPLE, *map(Path, sys.argv[1:]))
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    cv2.setNumThreads(0)
    with threadpool_limits(1):
        convergence(chosen, axes[0])
        tracking(chosen, axes[1])
    figure.savefig(FIGURE, dpi=90)
