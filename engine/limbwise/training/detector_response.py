"""How BlazePose answers a pose: a small network, learned from its detections on lifelike renders.

Its errors depend on the pose. It draws a limb toward the usual place, and loses confidence in one that the body hides.
A temporal network that has been shown the same can undo the first, and read depth from the second.
"""

from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.detection.noise_model import NoiseModel
from limbwise.geometry.rotations import cross

PATH = Path(__file__).with_name("detector_response.npz")
_MARKERS, _JOINTS = len(sk.MARKERS), len(sk.RESULT_JOINTS)
# Each output's size and unit, in the order of `Response`.
_SIZES, _UNITS = (2 * _MARKERS, _JOINTS, _MARKERS), (0.01, 0.03, 1.5)
_WIDTHS = (3 * _MARKERS, 256, 256, 2 * sum(_SIZES))
_STEPS, _BATCH, _RATE, _DECAY = 6000, 256, 3e-3, 0.2
_LOST_HEIGHTS = 0.06  # With a greater mean error, a detection has failed as a whole.
_SUREST = 0.998


class Response(NamedTuple):
    """What the noise model's linear terms leave. Lengths are in body heights."""

    shifts: Array  # [..., marker, 2] of each keypoint in the picture
    depths: Array  # [..., result joint]
    log_odds: Array  # [..., marker] of the confidence


def response_to(rotations: Array) -> tuple[Response, Response]:
    """The medians, and the scales of Laplace distributions about them.

    `rotations` [..., marker, 3, 3] are those of each marker's segment, as a camera aimed at the pelvis sees them.
    """
    medians, log_scales = _forward(_weights(), _inputs(rotations), np)
    return _response(medians), _response(np.exp(log_scales))


def learn_response(table: Array, noise: NoiseModel) -> None:
    """From [render, marker, 15] of `detector_noise.detections`, and their mirror images. Needs PyTorch."""
    import torch

    table = table[np.linalg.norm(table[:, sk.LIMB_JOINTS, 3:5], axis=-1).mean(1) < _LOST_HEIGHTS]
    across = table[..., 9:].reshape(len(table), -1, 2, 3)
    rotations = np.concatenate([across, cross(across[..., :1, :], across[..., 1:, :])], -2)
    confidence, true_depths = table[..., 5].clip(1 - _SUREST, _SUREST), table[:, :_JOINTS, 2] - table[:, :1, 2]
    seen = Response(
        table[..., 3:5] - np.matvec(across, noise.offsets),
        noise.depths(table[..., 6:9])[:, :_JOINTS] - true_depths @ noise.depth_response,
        np.log(confidence / (1 - confidence)),
    )
    flip, other = np.array([-1, 1, 1]), sk.MIRRORED_MARKERS
    mirrored = Response(seen.shifts[:, other] * flip[:2], seen.depths[:, other[:_JOINTS]], seen.log_odds[:, other])
    inputs = torch.tensor(_inputs(np.concatenate([rotations, rotations[:, other] * flip * flip[:, None]])))
    targets = torch.tensor(np.concatenate([_outputs(seen), _outputs(mirrored)]))

    random, weights = np.random.default_rng(0), {}
    for layer, shape in enumerate(pairwise(_WIDTHS)):
        start = random.normal(0, 0.5 / np.sqrt(shape[0]), shape).astype(np.float32)
        weights[f"{layer}"] = torch.tensor(start, requires_grad=True)
        weights[f"{layer}_bias"] = torch.zeros(shape[1], requires_grad=True)
    optimiser = torch.optim.AdamW(weights.values(), _RATE, weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=_STEPS)
    for rows in random.integers(len(inputs), size=(_STEPS, _BATCH)):
        medians, log_scales = _forward(weights, inputs[rows], torch)
        scales = log_scales.exp() + 0.02
        (((medians - targets[rows]).abs() / scales + scales.log()) * scales.detach().sqrt()).mean().backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    np.savez(PATH, allow_pickle=False, **{name: each.detach().half().numpy() for name, each in weights.items()})
    _weights.cache_clear()


def _inputs(rotations: Array) -> Array:
    """An average body's markers, so that proportions do not matter."""
    markers = model.CHAINS @ np.matvec(rotations, model.OFFSETS)
    return 5 * markers.reshape(*markers.shape[:-2], -1).astype(np.float32)


def _forward(weights: Mapping[str, Any], values: Any, xp: ModuleType) -> tuple[Any, Any]:
    for layer in range(len(_WIDTHS) - 1):
        values = (values * (1 + xp.tanh(values)) / 2 if layer else values) @ weights[f"{layer}"] + weights[
            f"{layer}_bias"
        ]
    return values[..., : sum(_SIZES)], values[..., sum(_SIZES) :]


def _outputs(response: Response) -> Array:
    columns = [each.reshape(len(each), -1) / unit for each, unit in zip(response, _UNITS, strict=True)]
    return np.nan_to_num(np.hstack(columns, dtype=np.float32))


def _response(outputs: Array) -> Response:
    shifts, depths, log_odds = np.split(
        outputs * np.repeat(_UNITS, _SIZES).astype(np.float32), np.cumsum(_SIZES)[:-1], -1
    )
    return Response(shifts.reshape(*shifts.shape[:-1], -1, 2), depths, log_odds)


@cache
def _weights() -> dict[str, Array]:
    with np.load(PATH, allow_pickle=False) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays}
