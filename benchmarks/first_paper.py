"""Wang and Leow's experiments, on the bundled clip of crossing arms."""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from example import CAMERA, EXAMPLE, HEIGHT_M, RECORDING, TRUTH, error_px, learned_fitter, twenty_px_off
from limbwise import estimate
from limbwise.particles.lift import ImagePoints, depths_behind_pelvis_m
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.particles.samplers.baselines import apf, bpmc, mnbp
from limbwise.particles.samplers.schedule import Schedule

SAMPLERS = {"amdmc": amdmc, "mnbp": mnbp, "bpmc": bpmc, "apf": apf}
FRAMES = range(2, 120, 4)
PLAIN = {"background": EXAMPLE / "cam1_background.jpg", "detector": False, "height_m": HEIGHT_M}


def convergence(axis: plt.Axes) -> None:
    """One anneal from a far start. As in the paper, the body's size, colours and rough depths are known."""
    random = np.random.default_rng(0)
    errors_px: dict[str, list[list[float]]] = {name: [] for name in SAMPLERS}
    for frame in FRAMES:
        fitter, fit = learned_fitter(frame)
        lift = fitter.lift(
            [ImagePoints(CAMERA, twenty_px_off(frame, random), 0.06)], depths_behind_pelvis_m(CAMERA, fit.joints_m), 0.2
        )
        start, posterior = lift.near(fit.body, fitter.shape), fitter.posterior(fit.patches)
        for name, sampler in SAMPLERS.items():
            bodies = np.array([start, *sampler(start, posterior, Schedule(HEIGHT_M), random)])
            errors_px[name].append(
                [error_px(points, frame) for points in CAMERA.project(fitter.shape.joints_m(bodies))]
            )
    for name, errors in errors_px.items():
        curves = np.array(errors)
        print(
            f"one anneal, {name}: from {curves[:, 0].mean():.1f} px to {curves[:, -1].mean():.1f}; "
            f"{100 * (curves[:, -1] < 5).mean():.0f}% under 5 px"
        )
        axis.plot(curves.mean(0), label=name)
    axis.set(title="Single frames, from far starts", xlabel="Iteration", ylabel="Mean error (px)", ylim=0)
    axis.legend()


def photos() -> None:
    """The same starts as whole jobs, which know nothing of the person beforehand."""
    random, errors_px = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        for frame, picture in RECORDING.source.read(FRAMES):
            Image.fromarray(picture.whole()).save(path := Path(folder) / "frame.png")
            pose = {"xy_px": dict(zip(TRUTH["joints"], twenty_px_off(frame, random).tolist(), strict=False))}
            errors_px.append(
                error_px(estimate(path, initial_pose=pose, method="amdmc", **PLAIN).views[0].xy_px[0], frame)
            )
    print(
        f"photo jobs, amdmc: median {np.median(errors_px):.1f} px; "
        f"{100 * np.mean(np.less(errors_px, 5)):.0f}% under 5 px"
    )


def tracking(axis: plt.Axes) -> None:
    for name in SAMPLERS:
        results = [
            estimate(
                EXAMPLE / "cam1.mp4",
                initial_pose=EXAMPLE / "initial_pose.json",
                reference=TRUTH,
                method=name,
                stride=4,
                seed=seed,
                **PLAIN,
            )
            for seed in range(3)
        ]
        errors = np.array([result.metrics["reference"]["per_frame"]["e2d_pct"] for result in results])
        seconds = np.median([result.run["seconds"]["tracking"] for result in results]) / errors.shape[1]
        print(f"tracking, {name}: E2D {errors.mean(1).round(1)}% by seed, {1e3 * seconds:.0f} ms a frame")
        axis.plot(results[0].time_s, errors.mean(0), label=name)
    axis.set(title="Tracking on every fourth frame", xlabel="Time (s)", ylabel="E2D (% of height)", ylim=0)


def run(figure_path: Path) -> None:
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    convergence(axes[0])
    photos()
    tracking(axes[1])
    figure.savefig(figure_path, dpi=90)
