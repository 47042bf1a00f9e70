"""Learning the temporal network, with PyTorch from the extra `train`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body.skeleton import without_side
from limbwise.errors import LimbwiseError
from limbwise.priors.temporal_network import INPUTS, SHAPES, UNITS, WINDOW_FRAMES, forward, split_outputs
from limbwise.progress import Stages
from limbwise.training.keypoint_simulation import simulate
from limbwise.training.mocap.library import MotionLibrary

# The lengths of windows, taken in turn: mostly whole ones, and some of photos and of short clips.
_LENGTHS = (WINDOW_FRAMES, 1, WINDOW_FRAMES, WINDOW_FRAMES, 12, *[WINDOW_FRAMES] * 4)
_BATCH_FRAMES, _CHUNK_FRAMES = 2048, 4096
# Simulating a frame costs more than learning from it, so each is used a few times, far apart.
_USES, _CHUNKS_KEPT = 4, 150
_RATE, _WARM_UP_STEPS = 1.5e-3, 100
_FINE_TUNING_SHARE = 0.2  # of that rate
_SEGMENT_WEIGHTS = {"hand": 0.2, "head": 0.5, "neck": 0.4, "clavicle": 0.5, "trunk": 2, "thigh": 2, "shin": 2}


def learn_temporal_network(
    library: MotionLibrary, steps: int, start: dict[str, Array] | None, random: np.random.Generator, stages: Stages
) -> dict[str, Array]:
    """AdamW, from `start` or else from random weights. It keeps to float32, since many CPUs only emulate bfloat16.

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

    def rate(step: int) -> float:
        return (_FINE_TUNING_SHARE if start else 1) * min((step + 1) / _WARM_UP_STEPS, 1, 1.4 * (1.01 - step / steps))

    optimiser, importance = torch.optim.AdamW(weights.values(), _RATE, (0.9, 0.98)), torch.tensor(_importance())
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, rate)
    for batch in stages.counting("learning temporal", _batches(library, steps, random), steps):
        means, log_scales = forward(weights, batch[..., :INPUTS], torch)
        scales = log_scales.exp() + 1e-3
        losses = ((means - batch[..., INPUTS:]).abs() / scales + scales.log()) * scales.detach().sqrt()
        (losses @ importance).mean().backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return {name: each.detach().half().numpy() for name, each in weights.items()}


@dataclass(frozen=True)
class _Chunks:
    """Simulated windows [window, frame, input and output]. Each has its own seed, so any process may make it."""

    library: MotionLibrary
    seed: int

    def __getitem__(self, index: int) -> Array:
        frames, random = _LENGTHS[index % len(_LENGTHS)], np.random.default_rng([self.seed, index])
        return np.concatenate(simulate(self.library, _CHUNK_FRAMES // frames, frames, random), -1, dtype=np.float16)


def _batches(library: MotionLibrary, steps: int, random: np.random.Generator) -> Iterator[Any]:
    """Windows of one length a step, drawn from a replay buffer that a second process refills."""
    import torch

    def chunks_by(step: int) -> int:
        return len(_LENGTHS) + (step + 1) * _BATCH_FRAMES // (_USES * _CHUNK_FRAMES)

    simulated: Any = _Chunks(library, int(random.integers(2**63)))
    chunks = iter(torch.utils.data.DataLoader(simulated, None, sampler=range(chunks_by(steps)), num_workers=1))
    counts = dict.fromkeys(_LENGTHS, 0)
    buffers = {
        length: torch.empty((_CHUNKS_KEPT, _CHUNK_FRAMES // length, length, INPUTS + len(UNITS)), dtype=torch.half)
        for length in counts
    }
    for step in range(steps):
        while sum(counts.values()) < chunks_by(step):
            length = (chunk := next(chunks)).shape[1]
            buffers[length][counts[length] % _CHUNKS_KEPT] = chunk
            counts[length] += 1
        length = _LENGTHS[step % len(_LENGTHS)]
        windows = buffers[length][: counts[length]].flatten(0, 1)
        yield windows[random.integers(len(windows), size=_BATCH_FRAMES // length)].float()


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
