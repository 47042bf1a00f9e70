"""What the temporal network is shown: keypoints as a camera aimed at the person would see them, in body heights."""

from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import REST_MARKERS
from limbwise.detection.keypoints import apparent_height
from limbwise.geometry.rotations import unit
from limbwise.missing import known_mean
from limbwise.priors.temporal_network import INPUTS, RATE_HZ

_POINTS = sk.markers(
    "nose", "eye", "ear", "shoulder", "elbow", "wrist", "index_knuckle", "pinky_knuckle",
    "hip", "knee", "ankle", "heel", "toe",
)  # fmt: skip
_SIDED_LINES = (
    ("shoulder", "elbow"), ("elbow", "wrist"), ("wrist", "hand"), ("hip", "shoulder"), ("hip", "knee"),
    ("knee", "ankle"), ("heel", "toe"),
)  # fmt: skip
_LINES = np.array([
    *(pair for start, end in _SIDED_LINES for pair in zip(sk.markers(start), sk.markers(end), strict=True)),
    *(sk.markers(name) for name in ("shoulder", "hip", "ear")),
    sk.markers("head", "nose"),
    sk.markers("neck", "head"),
])  # fmt: skip
_LINE_LENGTHS = np.linalg.norm(np.diff(REST_MARKERS[_LINES], axis=1), axis=-1)
_PER_HEIGHT, _PER_DEPTH = 4, 8  # These bring the inputs near unit size.


class Keypoints(NamedTuple):
    """Windows at `RATE_HZ`. NaN marks what is unknown."""

    rays: Array  # [window, frame, marker, 2]: x/z and y/z in the camera's frame
    quality: Array  # [window, frame, marker]: a plainly seen keypoint's sigma over this one's
    depths: Array  # [window, frame, result joint] by the detector, from the pelvis in body heights
    up: Array  # [window, 3] in the camera's frame, where the scene gives it


def network_inputs(keypoints: Keypoints) -> tuple[Array, Array]:
    """[window, frame, INPUTS], and the rotation [window, frame, 3, 3] from the camera to the one that is aimed."""
    rays, quality, depths, up = keypoints
    centre = known_mean(rays[..., sk.SHOULDERS + sk.HIPS, :], -2)
    centre = np.where(np.isnan(centre), known_mean(rays, -2), centre)
    forward = unit(np.concatenate([np.nan_to_num(centre), np.ones_like(centre[..., :1])], -1))
    right = unit(forward[..., ::-1] * (1, 0, -1))
    aim = np.stack([right, np.cross(forward, right), forward], -2)
    seen = rays @ aim.mT[..., :2, :] + aim[..., None, :, 2]
    points = seen[..., :2] / np.maximum(seen[..., 2:], 0.1)
    height = np.maximum(apparent_height(points), 1e-3)[..., None]
    points = (points / height[..., None]).clip(-2, 2)
    known = np.isfinite(points[..., 0])
    lines = ((points[..., _LINES[:, 1], :] - points[..., _LINES[:, 0], :]) / _LINE_LENGTHS).clip(-3, 3)
    place = np.concatenate([centre, np.log(height)], -1)
    pace = np.gradient(place, axis=1) * RATE_HZ if place.shape[1] > 1 else 0 * place
    pace[..., :2] /= height
    level = np.isnan(up[:, None, :1]) + 0 * aim[..., 0, :1]
    blocks = [
        _PER_HEIGHT * points[..., _POINTS, :],
        known[..., _POINTS],
        (known * quality)[..., _POINTS],
        lines,
        2 * np.linalg.norm(lines, axis=-1) - 1.5,
        _PER_DEPTH * depths * known[..., : depths.shape[-1]],
        np.isfinite(depths[..., :1]),
        3 * (aim @ np.where(np.isnan(up), (0, -1, 0), up)[:, None, :, None])[..., ::2, 0],
        level,
        3 * height.clip(0, 1.5),
        pace.clip(-3, 3),
    ]
    inputs = np.concatenate([block.reshape(*aim.shape[:2], -1) for block in blocks], -1, dtype=np.float32)
    return np.nan_to_num(np.pad(inputs, ((0, 0), (0, 0), (0, INPUTS - inputs.shape[-1])))), aim
