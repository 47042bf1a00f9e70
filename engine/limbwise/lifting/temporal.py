"""Lifting a track to 3D with the temporal network, in overlapping windows, as it is and in a mirror."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.bones import BONES, TIPS
from limbwise.detection.noise_model import blazepose_noise
from limbwise.geometry.camera import Camera
from limbwise.lifting.network_inputs import Keypoints, network_inputs
from limbwise.priors.temporal_network import RATE_HZ, UNITS, WINDOW_FRAMES, forward, split_outputs
from limbwise.resampling import interpolate
from limbwise.tracking.track import Track

_PHASES = 2  # Interleaved runs at the network's rate give poses at twice that.
_HOP_FRAMES, _BATCH_WINDOWS = 20, 16
_SIGMAS_PER_SCALE = np.sqrt(2)  # of a Laplace distribution
_JOINTS = len(sk.RESULT_JOINTS)


@dataclass(frozen=True)
class Lifts:
    """Each array is [keyframe, view, ...], along that view's axes, in body heights and radians."""

    joints: Array  # [..., result joint, 3] from the pelvis
    pelvis: Array  # [..., 6]: its left and its up
    angles: Array  # [..., free angle]
    depth_sigmas: Array  # [..., result joint]
    bone_sigmas: Array  # [..., bone] in depth
    angle_sigmas: Array

    def only(self, keyframes: Array | slice) -> "Lifts":
        return Lifts(*(getattr(self, field.name)[keyframes] for field in fields(self)))


def lift(track: Track, cameras: Sequence[Camera], ups: Sequence[Array | None], weights: Mapping[str, Array]) -> Lifts:
    """NaN where a view does not see the person. `ups` are [3] or [keyframe, 3] in each camera's frame, where known."""
    values = np.full((*track.seen.shape, 2, len(UNITS)), np.nan)
    for view, (camera, known_up) in enumerate(zip(cameras, ups, strict=True)):
        observed = np.where(track.observed[:, view], 1, np.nan)
        rays = camera.rays(track.keypoints_px[:, view]) * observed[..., None]
        quality = np.minimum(blazepose_noise().sigmas / track.sigmas[:, view], 1)
        columns = np.dstack([rays, np.nan_to_num(quality, nan=1), track.depths[:, view]])
        up = np.broadcast_to(np.nan if known_up is None else known_up, (len(track.time_s), 3))
        for rows in np.split(np.arange(len(track.time_s)), np.flatnonzero(~track.joined)[1:]):
            if len(rows := rows[track.seen[rows, view]]):
                ends_s = track.time_s[rows[[0, -1]]]
                time_s = np.linspace(ends_s[0], ends_s[1], 1 + int(np.ceil(np.ptp(ends_s) * _PHASES * RATE_HZ - 1e-3)))
                outputs = _in_windows(track.between(columns, time_s), interpolate(time_s, track.time_s, up), weights)
                values[rows, view] = interpolate(track.time_s[rows], time_s, outputs)
    means, sigmas = split_outputs(values[:, :, 0]), split_outputs(values[:, :, 1])
    joints = means["joints"].reshape(*track.seen.shape, _JOINTS, 3)
    return Lifts(
        joints - joints[:, :, :1],
        means["pelvis"],
        means["angles"],
        sigmas["joints"][..., 2::3],
        sigmas["bone_depths"],
        sigmas["angles"],
    )


def _in_windows(columns: Array, up: Array, weights: Mapping[str, Array]) -> Array:
    """[time, (mean, sigma), output] from [time, marker, (x, y, quality, depth)]. A window counts most in its middle."""
    sums, totals = np.zeros((len(columns), 2, len(UNITS))), np.zeros((len(columns), 1, 1))
    for phase in range(min(_PHASES, len(columns))):
        rows = np.arange(phase, len(columns), _PHASES)
        length = min(WINDOW_FRAMES, len(rows))
        firsts = np.linspace(0, len(rows) - length, 1 + int(np.ceil((len(rows) - length) / _HOP_FRAMES))).astype(int)
        taper = np.hanning(length + 2)[1:-1, None, None]
        for batch in np.array_split(rows[firsts[:, None] + np.arange(length)], -(-len(firsts) // _BATCH_WINDOWS)):
            np.add.at(sums, batch, taper * _both_ways(columns[batch], up[batch].mean(1), weights))
            np.add.at(totals, batch, np.broadcast_to(taper, (*batch.shape, 1, 1)))
    return sums / totals


def _both_ways(columns: Array, up: Array, weights: Mapping[str, Array]) -> Array:
    """The mean of the network's outputs for the windows and their mirror image. The difference adds to the sigma."""
    means, sigmas = _outputs(columns, up, weights)
    mirrored = _outputs(columns[:, :, sk.MIRRORED_MARKERS] * (-1, 1, 1, 1), up * (-1, 1, 1), weights)
    other_means, other_sigmas = mirrored[0][..., _MIRROR_ORDER] * _MIRROR_SIGNS, mirrored[1][..., _MIRROR_ORDER]
    return np.stack([(means + other_means) / 2, np.hypot((sigmas + other_sigmas) / 2, (means - other_means) / 2)], -2)


def _outputs(columns: Array, up: Array, weights: Mapping[str, Array]) -> tuple[Array, Array]:
    keypoints = Keypoints(columns[..., :2], columns[..., 2], columns[..., :_JOINTS, 3], up)
    inputs, aim = network_inputs(keypoints)
    means, log_scales = forward(weights, inputs)
    means = means * UNITS
    for name in ("joints", "pelvis"):
        vectors = split_outputs(means)[name]
        vectors[:] = (vectors.reshape(*aim.shape[:2], -1, 3) @ aim).reshape(vectors.shape)
    return means, _SIGMAS_PER_SCALE * np.exp(log_scales) * UNITS


def _mirror() -> tuple[Array, Array]:
    """For each output, the one that it is in a mirror, and with what sign."""
    order, signs = np.arange(len(UNITS)), np.ones(len(UNITS))
    places, sign = split_outputs(order), split_outputs(signs)
    places["joints"][:] = places["joints"].reshape(-1, 3)[sk.MIRRORED_MARKERS[:_JOINTS]].ravel()
    places["bone_depths"][: len(TIPS)] = places["bone_depths"][np.searchsorted(TIPS, sk.MIRRORED[TIPS])]
    by_axis, free = (
        np.zeros(model.FREE_AXES.shape, int),
        model.FREE_AXES & (np.arange(len(model.SEGMENTS)) > 0)[:, None],
    )
    by_axis[free] = places["angles"]
    places["angles"][:] = by_axis[model.MIRRORED_SEGMENTS][free]
    sign["joints"][::3], sign["bone_depths"][len(TIPS) : BONES - 1], sign["pelvis"][:] = -1, -1, (1, -1, -1, -1, 1, 1)
    sign["angles"][:] = np.where(np.nonzero(free)[1], -1, 1)
    return order, signs


_MIRROR_ORDER, _MIRROR_SIGNS = _mirror()
