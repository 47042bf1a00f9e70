"""Wang and Cheng's experiments: `python benchmarks/second_paper.py MOTION_FOLDER SCRATCH_FOLDER`.

They use rendered circular walking, and so need the `lifelike` extra.
"""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

import circular_walk
from limbwise import Result, estimate
from limbwise.arrays import Array
from limbwise.lifting.gibbs import GibbsSchedule
from limbwise.lifting.two_stage import OneStage, TwoStage
from limbwise.methods.bayesian import SCHEDULE
from limbwise.priors.model import Model
from limbwise.progress import Stages
from limbwise.training.clips import clip_examples
from limbwise.training.examples import Examples
from limbwise.training.mocap.files import motion_files
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.mocap.take import RATE_HZ
from limbwise.training.rendering import render_examples
from limbwise.training.train import learn, train

HELD_OUT = ("accad_male1", "cmu02", "cmu13", "cmu16", "cmu49", "cmu86", "cmu135")


def inferred(
    network: TwoStage | OneStage, examples: Examples, schedule: GibbsSchedule, height_m: float
) -> tuple[float, float]:
    """The paper's equation 11 from the pelvis, in millimetres, and the milliseconds that a frame takes."""
    random = np.random.default_rng(0)
    values, start = examples.values(random), time.process_time()
    rows = range(len(examples.joints))
    poses = [
        network.infer({name: block[row] for name, block in values.items()}, schedule, random).space for row in rows
    ]
    took_s = time.process_time() - start
    errors = np.array(poses) - (examples.joints - examples.joints[:, :1])[:, :15]
    return 1e3 * height_m * np.linalg.norm(errors, axis=-1).mean(), 1e3 * took_s / len(rows)


def job_errors_mm(result: Result, true_m: Array) -> str:
    """In the camera's frame, which needs no alignment."""
    camera = result.views[0].camera
    errors_m = Rotation.from_rotvec(camera["rotation"]).apply(result.xyz_m[:, :15]) + camera["translation"] - true_m
    rooted, absolute = (
        1e3 * np.nanmean(np.linalg.norm(each, axis=-1)) for each in (errors_m - errors_m[:, :1], errors_m)
    )
    found_pct = 100 * np.isfinite(errors_m[:, 0, 0]).mean()
    return f"{rooted:.1f} mm from the pelvis, {absolute:.0f} mm absolute, {found_pct:.0f}% found"


def jobs(test: Path, model_path: Path, height_m: float) -> None:
    truth = json.loads((test / "truth.json").read_text())
    true_m = circular_walk.CAMERA.from_world(np.array(truth["xyz_m"]))
    pose = {"xy_px": dict(zip(truth["joints"], truth["views"][0]["xy_px"][0], strict=True))}
    plain = {"background": test / "cam1_background.png", "detector": False, "height_m": height_m, "model": model_path}
    for method, fields in (("two_stage", {}), ("one_stage", {}), ("apf", {"initial_pose": pose})):
        print(f"job, {method}: {job_errors_mm(estimate(test / 'cam1.mp4', method=method, **plain, **fields), true_m)}")


def unseen_subjects(motion_folder: Path) -> None:
    """The bundled model's recipe, with some subjects left out, on silhouettes and simulated keypoints of those."""
    motion, random = MotionLibrary.load(motion_files(motion_folder), RATE_HZ), np.random.default_rng(0)
    held = np.isin(motion.subjects, HELD_OUT)
    model = learn(render_examples(motion.only(~held), 150_000, random, bool), 0, "", random, Stages())
    for name, subjects in (("seen", ~held), ("unseen", held)):
        examples = render_examples(motion.only(subjects), 1000, random, bool)
        with_keypoints, without = (
            inferred(TwoStage(model, detector), examples, SCHEDULE, 1.7)[0] for detector in (True, False)
        )
        print(f"{name} subjects: {with_keypoints:.0f} mm with keypoints, {without:.0f} mm without")


def run(motion_folder: Path, scratch: Path, figure_path: Path) -> None:
    if not (scratch / "test" / "truth.json").exists():
        circular_walk.render(motion_folder, scratch)
    model: Model = train([scratch / "train"], renders=0)
    model.save(scratch / "model.npz")
    height_m = json.loads((scratch / "test" / "options.json").read_text())["height_m"]
    jobs(scratch / "test", scratch / "model.npz", height_m)

    examples = next(clip_examples(scratch / "test", max))[0]
    two, one = TwoStage(model, detector=False), OneStage(model, detector=False)
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained", sharey=True)
    for sampler, cooling in (("annealed", SCHEDULE.cooling), ("plain", 1)):
        schedule = replace(SCHEDULE, cooling=cooling)
        for name, network in (("two stages", two), ("one stage", one)):
            print(
                "{}, {} Gibbs: {:.1f} mm, {:.2f} ms a frame".format(
                    name, sampler, *inferred(network, examples, schedule, height_m)
                )
            )
        sweeps = (
            {count: replace(schedule, iterations=count, burn_in=int(0.3 * count)) for count in (2, 5, 10, 20, 40, 80)},
            {count: replace(schedule, burn_in=count) for count in (0, 4, 12, 20, 30, 38)},
        )
        for axis, sweep in zip(axes, sweeps, strict=True):
            axis.plot(
                list(sweep),
                [inferred(two, examples, each, height_m)[0] for each in sweep.values()],
                "o-",
                label=f"{sampler} Gibbs",
            )
    axes[0].set(xlabel="Iterations, 30% of them burn-in", ylabel="Error from the pelvis (mm)", ylim=0)
    axes[1].set(xlabel="Burn-in, of 40 iterations")
    axes[0].legend()
    figure.savefig(figure_path, dpi=90)
    unseen_subjects(motion_folder)


if __name__ == "__main__":
    with threadpool_limits(1):
        run(Path(sys.argv[1]), Path(sys.argv[2]), Path(__file__).parents[1] / "docs" / "figures" / "second-paper.png")
