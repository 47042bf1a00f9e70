"""The scorers and a whole fit beside one pyrender render a sample, in one run: `python benchmarks/scoring_speed.py`."""

import time
from collections.abc import Callable
from functools import partial
from itertools import cycle

import numpy as np
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

from example import CAMERA, EXAMPLE, HEIGHT_M, learned_fitter
from limbwise.arrays import Array
from limbwise.body.mesh import part_meshes
from limbwise.body.parts import PARTS
from limbwise.evidence.blazepose import BlazePose
from limbwise.evidence.figure import FigureFinder
from limbwise.evidence.subject import Choice, choose
from limbwise.fitting.fitter import Fit, Fitter
from limbwise.media import open_media
from limbwise.methods.bayesian import SCHEDULE
from limbwise.methods.inference import TwoStage
from limbwise.priors.model import bundled
from limbwise.samplers.amdmc import amdmc
from limbwise.samplers.proposals import propose
from limbwise.samplers.schedule import Schedule
from limbwise.samplers.search import final
from limbwise.scoring import gl, make_scorer
from limbwise.scoring.scorer import Scorer


def cpu_s(work: Callable[[], object], at_least_s: float = 2) -> float:
    """CPU seconds of all threads for one call, after one that is not counted."""
    work()
    start, calls = time.process_time(), 0
    while (elapsed_s := time.process_time() - start) < at_least_s:
        work()
        calls += 1
    return elapsed_s / calls


def proposals(fitter: Fitter, fit: Fit) -> list[tuple[int, Array]]:
    """For every part, samples as wide as those of the first, the middle and the last iteration."""
    stages, sets = list(Schedule(HEIGHT_M)), np.repeat(fit.body.T[:, :, None], 150, 2)
    noise, shape = fitter.random.standard_normal((6, 150), np.float32), fitter.shape
    return [
        (part, propose(fit.body, part, sets, noise, stage.step_m, stage.turn_rad, shape.offsets_m, shape.capsules_m)[0])
        for part in range(len(PARTS))
        for stage in (stages[0], stages[25], stages[-1])
    ]


def one_render_a_sample(fitter: Fitter, fit: Fit) -> Callable[[], object]:
    """The plain way: move one node, render the body, sum the silhouette's cost. It reads no edges or colours."""
    pyrender, _ = gl.context()
    camera, scene = fit.cutouts[0].window.camera, gl.scene_for(fit.cutouts[0].window.camera, 0.5, 50)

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
    labels, poses = dict.fromkeys(nodes, 1), cycle([pose(state) for state in proposals(fitter, fit)[13][1].T])

    def score() -> object:
        scene.set_pose(nodes[4], next(poses))
        return (
            fit.cutouts[0]
            .evidence.maps.silhouette[gl.draw(scene, camera.size, pyrender.RenderFlags.SEG, labels)[1] > 0]
            .sum()
        )

    return score


def samples_per_s(scorer: Scorer, fitter: Fitter, fit: Fit) -> float:
    scorer.look([(fit.cutouts[0].window.camera, fit.cutouts[0].evidence.maps)], fitter.shape)
    batches = proposals(fitter, fit)
    return 150 * len(batches) / cpu_s(lambda: [scorer.score_part(fit.body, *batch) for batch in batches])


def two_stage_against_blazepose(fitter: Fitter) -> None:
    picture, detector = next(open_media(EXAMPLE / "cam1.mp4").read([96]))[1], BlazePose()
    sighting = choose(detector, picture, Choice())
    values = FigureFinder(CAMERA, None).find(picture, sighting).values
    infer_s = cpu_s(partial(TwoStage(bundled(), detector=True).infer, values, SCHEDULE, fitter.random))
    network_s = cpu_s(partial(detector.look, picture, sighting.crop))
    print(
        f"both stages: {1e3 * infer_s:.2f} ms, "
        f"{infer_s / network_s:.2f} of a BlazePose full pass ({1e3 * network_s:.1f} ms)"
    )


def main() -> None:
    fitter, fit = learned_fitter(96)
    plain = 1 / cpu_s(one_render_a_sample(fitter, fit))
    print(f"pyrender on {gl.device_name()}, one render a sample: {plain:,.0f} samples per CPU-second")
    for name in ("egl", "cpu"):
        rate = samples_per_s(make_scorer(name), fitter, fit)
        print(f"{name} scorer: {rate:,.0f} samples per CPU-second, {rate / plain:,.1f} times that")
    posterior, schedule = fitter.posterior(fit.cutouts), Schedule(HEIGHT_M)
    fit_s = cpu_s(lambda: final(amdmc(fit.body, posterior, schedule, fitter.random)))
    plain_s = schedule.samples * schedule.iterations * len(PARTS) / plain
    print(
        f"a 50 x 150 fit: {1e3 * fit_s:.0f} ms, "
        f"{plain_s / fit_s:,.0f} times faster than the {plain_s:.0f} s of pyrender"
    )
    two_stage_against_blazepose(fitter)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
