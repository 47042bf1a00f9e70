"""`limbwise train`: gather examples, then learn every mixture of a model by EM."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.priors.em import em, first_guess
from limbwise.priors.mixture import Graph, Mixture
from limbwise.priors.model import Model, bundled
from limbwise.priors.networks import NETWORKS, Layout
from limbwise.priors.posture import GROUPS, directions
from limbwise.priors.temporal_network import bundled_weights
from limbwise.progress import Progress, Stages
from limbwise.training.clips import TRUTH, clip_examples
from limbwise.training.examples import Examples
from limbwise.training.mocap.files import JOINTS_FILE, File, motion_files
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.rendering import render_examples
from limbwise.training.temporal import learn_temporal_network

_MOST_CLASSES = {"plane": 128, "space": 400, "direct": 96, "arms": 96, "legs": 96, "body": 96}
_MIN_EXAMPLES, _MOST_EXAMPLES_A_CLASS = 20, 700
_STEPS, _PRIOR_POINTS = 12, 15
_SAME_FOCAL = 0.1
# Noise that is granted to each block, so that no class trusts a coincidence.
_BLUR = {
    "joints": 0.004, "placement": 0.005, "contour": 0.015, "centre": 0.01, "skin": 0.025, "corners": 0.03,
    "keypoints": 0.003, "depths": 0.01, "plane": 0.003, "extent": 0.04,
}  # fmt: skip
_DIRECTION_BLUR = 0.025


def train(
    folders: Sequence[Path], *, renders: int, temporal_steps: int = 0, amc_hz: float = 120, seed: int = 0,
    credits: str = "", progress: Progress | None = None,
) -> Model:  # fmt: skip
    """Learn from every labelled clip and motion file under `folders`. The same input and seed give the same model.

    With `temporal_steps`, the bundled temporal network also goes on learning from the motion.
    """
    stages, random, clips, motions = Stages(progress), np.random.default_rng(seed), list[Path](), list[File]()
    for folder in folders:
        if not folder.is_dir():
            raise LimbwiseError("invalid_training_data", f"{folder} is not a folder.")
        own_clips = [path.parent for path in sorted(folder.rglob(TRUTH))]
        # A marker file or an export beside a clip is that clip's own, and no motion to draw views of.
        own_motions = [
            file for file in motion_files(folder) if file.parent not in own_clips or file.name == JOINTS_FILE
        ]
        if not own_clips + own_motions:
            detail = f"{folder} holds no clip with a {TRUTH}, and no motion.npz, BVH, AMC or C3D."
            raise LimbwiseError("invalid_training_data", detail)
        clips, motions = clips + own_clips, motions + own_motions
    if temporal_steps and not motions:
        raise LimbwiseError(
            "invalid_training_data", "The temporal network learns from motion files, and there is none."
        )
    cv2.setNumThreads(0)
    with threadpool_limits(1):  # The sums' order, and so the model, would otherwise depend on the machine's cores.
        views = [view for clip in clips for view in clip_examples(clip, partial(stages.report, "reading"))]
        parts, focals, temporal = [examples for examples, _ in views], np.array([focal for _, focal in views]), {}
        if motions:
            library = MotionLibrary.load(motions, amc_hz)
            if temporal_steps:
                temporal = learn_temporal_network(library, temporal_steps, bundled_weights(), random, stages)
            parts.append(
                render_examples(library, renders, random, lambda done: stages.report("rendering", done, renders))
            )
        one_camera = not motions and np.ptp(focals) < _SAME_FOCAL * focals.mean()
        model = learn(Examples.joined(parts), float(focals.mean()) if one_camera else 0.0, credits, random, stages)
        return model.with_temporal(temporal)


def learn(
    examples: Examples, focal_per_long_side: float, credits: str, random: np.random.Generator, stages: Stages
) -> Model:
    if len(examples.joints) < _MIN_EXAMPLES:
        detail = f"Only {len(examples.joints)} examples were found, and a model needs {_MIN_EXAMPLES} or more."
        raise LimbwiseError("invalid_training_data", detail)
    examples = examples.only(random.permutation(len(examples.joints)))
    values, mixtures = examples.values(random), {}
    for name, layout in NETWORKS.items():
        table = examples.table(name, values)
        blur = np.concatenate([np.full(len(columns), _BLUR[block]) for block, columns in layout.slices.items()])
        mixtures[name] = _learn_mixture(
            name, table, table[:, layout.slices["joints"]], layout.graph, blur, random, stages
        )
    lines = directions(examples.joints, examples.up)
    for name, group in GROUPS.items():
        table = lines[:, group].reshape(len(lines), -1)
        if np.isnan(table).all(0).any():  # The labels have no toes.
            mixtures[name] = bundled().mixture(name)
        else:
            mixtures[name] = _learn_mixture(name, table, table, None, _DIRECTION_BLUR, random, stages)
    return Model.of(mixtures, _plane_error(mixtures["plane"], NETWORKS["plane"]), focal_per_long_side, credits)


def _learn_mixture(
    name: str,
    table: Array,
    keys: Array,
    graph: Graph | None,
    blur: Array | float,
    random: np.random.Generator,
    stages: Stages,
) -> Mixture:
    classes = min(_MOST_CLASSES[name], max(1, int(1.5 * np.sqrt(len(table)))), len(table) // 10)
    rows = slice(classes * _MOST_EXAMPLES_A_CLASS)
    start, candidates = first_guess(table[rows], keys[rows], classes, graph, random)
    steps = islice(em(table[rows], start, graph, blur, _PRIOR_POINTS, candidates), _STEPS)
    return [mixture for mixture, _ in stages.counting(f"learning {name}", steps, _STEPS)][-1]


def _plane_error(network: Mixture, layout: Layout) -> float:
    """The joints' deviation given the features and the class."""
    network = network.marginal(np.arange(layout.slices["keypoints"][0]))
    joints = len(layout.slices["joints"])
    variances = np.diagonal(np.linalg.inv(network.precisions[:, :joints, :joints]), axis1=1, axis2=2)
    return float(np.sqrt(np.exp(network.log_weights) @ variances.mean(1)))
