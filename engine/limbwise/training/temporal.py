"""Learning the temporal network, with PyTorch from the extra `train`."""

from collections import deque

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body.skeleton import without_side
from limbwise.errors import LimbwiseError
from limbwise.priors.temporal_network import SHAPES, UNITS, WINDOW_FRAMES, forward, split_outputs
from limbwise.progress import Stages
from limbwise.training.keypoint_simulation import simulate
from limbwise.training.mocap.library import MotionLibrary

_LENGTHS, _LENGTH_CHANCES = (1, 12, WINDOW_FRAMES), (0.1, 0.12, 0.78)  # photos, short clips, and the rest
_BATCH_FRAMES, _CHUNK_FRAMES = 2048, 8192
# Simulating a frame costs more than learning from it, so each is used a few times, far apart.
_STEPS_A_CHUNK, _CHUNKS_KEPT = 14, 160
_MATRIX_RATE, _OTHER_RATE, _DECAY, _WARM_UP_STEPS = 3e-3, 2e-3, 0.03, 60
_FINE_TUNING_SHARE = 0.3  # of those rates
_SEGMENT_WEIGHTS = {"hand": 0.2, "head": 0.5, "neck": 0.4, "clavicle": 0.5, "trunk": 2, "thigh": 2, "shin": 2}


def learn_temporal_network(
    library: MotionLibrary, steps: int, start: dict[str, Array] | None, random: np.random.Generator, stages: Stages
) -> dict[str, Array]:
    """Muon on the inner matrices and AdamW on the rest, in bfloat16, from `start` or else from random weights.

    The loss is Laplace's negative log-likelihood, weighted by the root of its own scale (Seitzer et al., 2022).
    """
    try:
        import torch
    except ImportError:
        raise LimbwiseError(
            "invalid_options", "Learning the temporal network needs PyTorch: install the extra `train`."
        ) from None
    torch.set_num_threads(1)
    weights = {
        name: torch.tensor(array, requires_grad=True) for name, array in (start or _random_weights(random)).items()
    }
    inner = [name for name in SHAPES if name not in ("input", "output")]
    optimisers = (
        torch.optim.Muon([weights[name] for name in inner], _MATRIX_RATE, _DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([each for name, each in weights.items() if name not in inner], _OTHER_RATE, (0.9, 0.98)),
    )

    def rate(step: int) -> float:
        return (_FINE_TUNING_SHARE if start else 1) * min((step + 1) / _WARM_UP_STEPS, 1, 1.4 * (1.01 - step / steps))

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, rate) for optimiser in optimisers]
    importance, chunks = torch.tensor(_importance()), deque[tuple[Array, Array]](maxlen=_CHUNKS_KEPT)
    for step in stages.counting("learning temporal", range(steps), steps):
        if step % _STEPS_A_CHUNK == 0:
            frames = int(random.choice(_LENGTHS, p=_LENGTH_CHANCES)) if step else WINDOW_FRAMES
            examples = simulate(library, _CHUNK_FRAMES // frames, frames, random)
            chunks.append((examples[0].astype(np.float16), examples[1].astype(np.float16)))
        inputs, targets = (torch.from_numpy(each) for each in _batch(chunks, random))
        halves = {name: each.bfloat16() for name, each in weights.items()}
        means, log_scales = (each.float() for each in forward(halves, inputs.bfloat16(), torch))
        scales = log_scales.exp() + 1e-3
        losses = ((means - targets).abs() / scales + scales.log()) * scales.detach().sqrt()
        (losses @ importance).mean().backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    return {name: each.detach().numpy().astype(np.float16) for name, each in weights.items()}


def _random_weights(random: np.random.Generator) -> dict[str, Array]:
    weights = {}
    for name, (rows, columns) in SHAPES.items():
        gain = 1 if name.startswith(("input", "expand")) else 0.2
        weights[name] = random.normal(0, gain / np.sqrt(rows), (rows, columns)).astype(np.float32)
        weights[f"{name}_bias"] = np.zeros(columns, np.float32)
    weights["output_bias"][len(UNITS) :] = -1
    return weights


def _importance() -> Array:
    """[output], summing to 1. The picture shows where a joint is across it, so depth matters most."""
    importance = np.ones(len(UNITS), np.float32)
    parts = split_outputs(importance)
    parts["joints"] *= np.resize((0.4, 0.4, 2), len(parts["joints"]))
    parts["pelvis"] *= 3
    parts["angles"] *= [
        _SEGMENT_WEIGHTS.get(without_side(model.SEGMENTS[each]), 1) for each in np.nonzero(model.FREE_AXES)[0][3:]
    ]
    return importance / importance.sum()


def _batch(chunks: deque[tuple[Array, Array]], random: np.random.Generator) -> list[Array]:
    """Windows of one length, from several chunks."""
    frames = chunks[int(random.integers(len(chunks)))][0].shape[1]
    alike = [chunk for chunk in chunks if chunk[0].shape[1] == frames]
    picks = zip(
        *(random.integers(size, size=_BATCH_FRAMES // frames) for size in (len(alike), len(alike[0][0]))), strict=True
    )
    return [
        np.stack(each)
        for each in zip(*((alike[chunk][0][row], alike[chunk][1][row]) for chunk, row in picks), strict=True)
    ]
