"""The scorers and a whole fit beside one pyrender render a sample, in one run: `python benchmarks/scoring_speed.py`."""

import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, product

import numpy as np
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

from example import EXAMPLE, Clip
from limbwise import gl
from limbwise.arrays import Array
from limbwise.body.mesh import part_meshes
from limbwise.detection.blazepose import BlazePose
from limbwise.detection.search import Choice, choose
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_by
from limbwise.inputs.request import prepare
from limbwise.lifting.two_stage import TwoStage
from limbwise.media import open_media
from limbwise.methods.bayesian import SCHEDULE
from limbwise.methods.subject import people_by_view
from limbwise.particles.fitter import Fit, Fitter
from limbwise.particles.samplers.amdmc import ALL_PARTS, Posterior, amdmc
from limbwise.particles.samplers.potentials import Potentials
from limbwise.particles.samplers.proposals import propose
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.samplers.search import final
from limbwise.particles.scoring import make_scorer
from limbwise.particles.scoring.scorer import CostMaps, Scorer
from limbwise.priors.model import bundled
from limbwise.progress import Stages
from limbwise.silhouettes.figure import FigureFinder
from limbwise.tracking.keyframes import EVERY_FRAME

CLIP = Clip(EXAMPLE)


def seconds(work: Callable[[], object], at_least_s: float = 1.5) -> Array:
    """CPU seconds of all threads, and seconds on the clock, for one call after one that is not counted."""
    work()
    start, calls = np.array([time.process_time(), time.perf_counter()]), 0
    while time.perf_counter() - start[1] < at_least_s:
        work()
        calls += 1
    return ((time.process_time(), time.perf_counter()) - start) / calls


def proposals(fitter: Fitter, fit: Fit, count: int) -> Array:
    """[stage, part, 7, sample]: samples as wide as those of the first, the middle and the last iteration."""
    stages, sets = list(Schedule(CLIP.height_m)), np.repeat(fit.body.T[:, :, None], count, 2)
    noise, sizes_m = fitter.random.standard_normal((6, count), np.float32), Potentials.of(fitter.shape)[:2]
    return np.array(
        [
            [propose(fit.body, part, sets, noise, stage.step_m, stage.turn_rad, *sizes_m)[0] for part in ALL_PARTS]
            for stage in (stages[0], stages[25], stages[-1])
        ]
    )


def one_render_a_sample(fitter: Fitter, fit: Fit) -> Callable[[], object]:
    """The plain way: move one node, render the body, sum the silhouette's cost. It reads no edges or colours."""
    pyrender, _ = gl.context()
    camera, scene = fit.patches[0].window.camera, gl.scene_for(fit.patches[0].window.camera, 0.5, 50)

    def pose(state: Array) -> Array:
        matrix = np.eye(4)
        matrix[:3] = np.column_stack(
            [camera.rotation @ Rotation.from_quat(state[3:]).as_matrix(), camera.from_world(state[:3])]
        )
        return matrix

    nodes = [
        scene.add(pyrender.Mesh([pyrender.Primitive(mesh.vertices_m, indices=mesh.faces)]), pose=pose(state))
        for mesh, state in zip(part_meshes(fitter.shape), fit.body.T, strict=True)
    ]
    labels, poses = dict.fromkeys(nodes, 1), cycle([pose(state) for state in proposals(fitter, fit, 150)[1, 4].T])

    def score() -> object:
        scene.set_pose(nodes[4], next(poses))
        return (
            fit.patches[0]
            .evidence.maps.silhouette[gl.draw(scene, camera.size, pyrender.RenderFlags.SEG, labels)[1] > 0]
            .sum()
        )

    return score


def views_around(fit: Fit, count: int) -> list[tuple[Camera, CostMaps]]:
    """Cameras on a ring about the person. All get the one view's evidence, whose content does not affect the time."""
    camera, maps, middle_m = fit.patches[0].window.camera, fit.patches[0].evidence.maps, fit.joints_m.mean(0)
    turns = (rotation_by([0, 2 * np.pi * view / count, 0]) for view in range(count))
    return [(camera.in_world(turn, middle_m - turn @ middle_m), maps) for turn in turns]


def samples_per_s(scorer: Scorer, fit: Fit, samples: Array) -> Array:
    """In the batches that AMDMC would use. A sample counts once, however many views score it."""
    calls = [(batch, list(stage[batch])) for stage in samples for batch in scorer.batches(ALL_PARTS)]
    return samples[:, :, 0].size / seconds(lambda: [scorer.score_parts(fit.body, *call) for call in calls])


def fit_s(scorer: Scorer, fitter: Fitter, fit: Fit, schedule: Schedule) -> Array:
    posterior = Posterior(scorer, Potentials.of(fitter.shape), fitter.pose_prior)
    return seconds(lambda: final(amdmc(fit.body, posterior, schedule, fitter.random)))


def compare_scorers(fitter: Fitter, fit: Fit, plain: float) -> None:
    print("| Views | Samples | Scorer | Samples per CPU-second | Ratio | Samples per second | Iteration |")
    print("|---|---|---|---|---|---|---|")
    for views, count, name in product((1, 4), (150, 2000), ("cpu", "egl")):
        scorer, schedule = make_scorer(name), Schedule(CLIP.height_m, count, iterations=4, cooling=0.2)
        scorer.set_views(views_around(fit, views), fitter.shape)
        per_cpu_s, per_s = samples_per_s(scorer, fit, proposals(fitter, fit, count))
        iteration_ms = 1e3 * fit_s(scorer, fitter, fit, schedule)[1] / schedule.iterations
        print(
            f"| {views} | {count:,} | `{name}` | {per_cpu_s:,.0f} | {per_cpu_s * views / plain:,.0f} | {per_s:,.0f} "
            f"| {iteration_ms:,.1f} ms |"
        )


def two_stage_against_blazepose(fitter: Fitter) -> None:
    picture, detector = next(open_media(EXAMPLE / "cam1.mp4").read([96]))[1], BlazePose()
    detection = choose(detector, picture, Choice())
    request = prepare(EXAMPLE / "cam1.mp4", options={"start_s": 96 / 30, "end_s": 96 / 30})
    tracked = people_by_view(request, EVERY_FRAME, Stages())[0].in_frame(96)
    values = FigureFinder(CLIP.camera, None).find(picture, tracked).values
    infer_s, _ = seconds(partial(TwoStage(bundled(), detector=True).infer, values, SCHEDULE, fitter.random))
    network_s, _ = seconds(partial(detector.detect, picture, detection.crop))
    print(
        f"both stages: {1e3 * infer_s:.2f} ms, "
        f"{infer_s / network_s:.2f} of a BlazePose full pass ({1e3 * network_s:.1f} ms)"
    )


def main() -> None:
    fitter, fit = CLIP.learned_fitter(96)
    plain, plain_per_s = 1 / seconds(one_render_a_sample(fitter, fit))
    print(f"EGL device: {gl.device_name()}")
    print(f"one pyrender render a sample: {plain:,.0f} samples per CPU-second, {plain_per_s:,.0f} per second")
    compare_scorers(fitter, fit, plain)
    schedule = Schedule(CLIP.height_m)
    cpu_s, _ = fit_s(fitter.posterior(fit.patches).scorer, fitter, fit, schedule)
    plain_s = schedule.samples * schedule.iterations * len(ALL_PARTS) / plain
    print(f"a 50 x 150 fit on cpu: {1e3 * cpu_s:.0f} ms, {plain_s / cpu_s:,.0f} times faster than by pyrender")
    two_stage_against_blazepose(fitter)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
