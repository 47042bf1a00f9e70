"""A dilated temporal network from 2D keypoints to 3D poses, after Pavllo et al. (2019): its layers and its outputs.

Each block sees a frame's own channels and some of two neighbours'. For every output the network also gives the scale of
a Laplace distribution about it.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import BONES
from limbwise.body.pose import JOINT_ANGLES
from limbwise.body.skeleton import RESULT_JOINTS

BUNDLED = Path(__file__).with_name("temporal.npz")
RATE_HZ, WINDOW_FRAMES = 15, 32
DILATIONS = (1, 2, 4, 8, 1, 3)
INPUTS, WIDTH, HIDDEN, SHIFTED = 208, 256, 384, 64

# Each output's size and unit. They are in body heights, along the axes of a camera aimed at the person, or in radians.
_OUTPUTS = {
    "joints": (3 * len(RESULT_JOINTS), 0.15),
    "bone_depths": (BONES, 0.08),
    "pelvis": (6, 0.6),  # its left and its up
    "angles": (JOINT_ANGLES.stop - JOINT_ANGLES.start, 0.4),
}
UNITS = np.repeat([unit for _, unit in _OUTPUTS.values()], [size for size, _ in _OUTPUTS.values()])
SHAPES = {
    "input": (INPUTS, WIDTH),
    **{f"expand{block}": (WIDTH + 2 * SHIFTED, HIDDEN) for block in range(len(DILATIONS))},
    **{f"project{block}": (HIDDEN, WIDTH) for block in range(len(DILATIONS))},
    "output": (WIDTH, 2 * len(UNITS)),
}
"""Each layer's matrix. A layer also has a vector, under its name and `_bias`."""


def forward(weights: Mapping[str, Any], inputs: Any, xp: ModuleType = np) -> tuple[Any, Any]:
    """Means and log scales [window, frame, output] in `UNITS`. `xp` is NumPy, or PyTorch in training."""

    def layer(name: str, values: Any) -> Any:
        return values @ weights[name] + weights[f"{name}_bias"]

    def normalised(values: Any) -> Any:
        return values * ((values * values).mean(-1)[..., None] + 1e-4) ** -0.5

    state = layer("input", inputs)
    for block, dilation in enumerate(DILATIONS):
        own = normalised(state)
        nothing = xp.zeros_like(own[:, :dilation, :SHIFTED])
        before = xp.concatenate([nothing, own[:, :-dilation, :SHIFTED]], 1)
        after = xp.concatenate([own[:, dilation:, -SHIFTED:], nothing], 1)
        hidden = layer(f"expand{block}", xp.concatenate([own, before, after], -1))
        state = state + layer(f"project{block}", hidden.clip(0) if xp is np else xp.relu(hidden))
    outputs = layer("output", normalised(state))
    return outputs[..., : len(UNITS)], outputs[..., len(UNITS) :]


def split_outputs(values: Array) -> dict[str, Array]:
    ends = np.cumsum([size for size, _ in _OUTPUTS.values()])[:-1]
    return dict(zip(_OUTPUTS, np.split(values, ends, -1), strict=True))


@cache
def bundled_weights() -> dict[str, Array]:
    with np.load(BUNDLED, allow_pickle=False) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays}
