"""Examples for the temporal network: varied motion on varied bodies, as a detector would see it from any camera."""

import numpy as np

from limbwise.arrays import Array, sigmoid
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.bones import bones_of
from limbwise.detection.keypoints import DERIVED, completed
from limbwise.detection.noise_model import CONFIDENCES, HIDDEN_BELOW, blazepose_noise
from limbwise.geometry.rotations import rotation_by, swing, unit
from limbwise.lifting.network_inputs import Keypoints, network_inputs
from limbwise.priors.temporal_network import RATE_HZ, UNITS
from limbwise.training.augmentation import smooth_noise, unfamiliar_motion
from limbwise.training.detector_response import Response, response_to
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.viewpoints import random_views

_CHANCES = {
    "child": 0.07, "panning": 0.2, "scene_up": 0.5, "no_depths": 0.25, "no_face": 0.25, "no_feet_or_hands": 0.5,
    "cropped": 0.12, "gap": 0.08, "unlike_renders": 0.15,
}  # fmt: skip
_SIZE_SIGMAS = np.array([0.045, 0.06, 0.07, 0.045, 0.04, 0.08, 0.12, 0.035, 0.03, 0.07])  # of the logs, in `SIZES`
# A keypoint's error, in sigmas of the noise model: what stays with a person, what drifts, and what is new each frame.
_LASTING, _DRIFTING, _WHITE = 0.75, 0.75, 0.45
_LIMBS = np.array(
    [
        np.isin(model.CARRIERS, [index for index in model.segments(*names) if index % 2 == side])
        for names in (("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot"))
        for side in (0, 1)
    ]
)
_FACE = model.SIZES.index("head") == model.MARKER_SIZES
_FEET_AND_HANDS = np.isin(model.CARRIERS, model.segments("foot", "hand"))
_NEAREST_HEIGHTS = 0.7
_EXPLAINED_SHARE = 0.3  # of the error of the detector's depths, by the pose


def simulate(library: MotionLibrary, windows: int, frames: int, random: np.random.Generator) -> tuple[Array, Array]:
    """The network's inputs and its true outputs, each as [window, frame, value]."""
    time_s, noise = np.arange(frames) / RATE_HZ, blazepose_noise()

    def chosen(name: str) -> Array:
        return random.random(windows) < _CHANCES[name]

    def by_window(values: Array) -> Array:
        return values.reshape(windows, frames, *values.shape[1:])

    pose = unfamiliar_motion(library, windows, time_s, random)
    sizes = np.where(chosen("child")[:, None], model.average_sizes_m(1.15) / 1.15, 1)
    sizes = np.repeat(sizes * random.lognormal(0, _SIZE_SIGMAS, sizes.shape), frames, 0)
    markers, root = by_window(pose.markers_m(sizes)), by_window(pose.root_m)
    followed = root.mean(1, keepdims=True) + chosen("panning")[:, None, None] * (root - root.mean(1, keepdims=True)) * (
        1,
        0,
        1,
    ) * random.uniform(0.6, 1, (windows, 1, 1))
    turns, distances = random_views(windows, random)
    off_axis = rotation_by(random.normal(0, (0.1, 0.17, 0), (windows, 3)))
    turns = off_axis @ rotation_by(np.outer(np.arcsin(off_axis[:, 1, 2]) * random.random(windows), (1, 0, 0))) @ turns
    seen = (markers - followed[:, :, None]) @ turns.mT[:, None] + (distances[:, None] * off_axis[..., 2])[:, None, None]
    seen[..., 2] += np.maximum(_NEAREST_HEIGHTS - seen[..., 2].min((1, 2), keepdims=True), 0)

    foreign, level = chosen("no_depths"), random.lognormal(0, 0.35, (windows, 1, 1, 1))
    sigmas = np.nan_to_num(noise.sigmas)[:, None] * np.where(
        (_FACE | np.isin(model.CARRIERS, model.segments("hand")))[:, None], 0.5, 1
    )
    lasting = random.standard_normal((windows, *model.OFFSETS.shape))
    lasting = 0.7 * lasting + 0.5 * (lasting + lasting[:, sk.MIRRORED_MARKERS] * (-1, 1, 1)) * 0.7
    lasting = _LASTING * sigmas * lasting + noise.offsets * ~foreign[:, None, None] * random.uniform(
        0, 1.8, (windows, 1, 1)
    )
    riding = by_window(pose.offsets_m(sizes, np.repeat(lasting, frames, 0))) @ turns.mT[:, None]
    # How far each window's detector is like BlazePose on renders: real people and clothes mislead it otherwise.
    like = np.where(foreign | chosen("unlike_renders"), 0, random.uniform(0.5, 1.15, windows))[:, None, None]
    aimed = swing(seen[:, :, sk.PELVIS], np.array([0.0, 0, 1])) @ turns[:, None]
    usual, scales = response_to((aimed[:, :, None] @ by_window(pose.rotations))[:, :, model.CARRIERS])
    errors, quality = _errors(windows, time_s, like > 0, random)
    quality = quality * np.where(like > 0, _quality(usual, scales, time_s, random), 1)
    by_pose = np.where(like > 0, np.maximum(scales.shifts.mean(-1) / np.maximum(noise.sigmas, 1e-3), 0.8), 1)
    points = seen + riding
    shifts = like[..., None] * usual.shifts + level * sigmas * np.nan_to_num(by_pose, nan=1)[..., None] * errors
    rays = (points[..., :2] + shifts) / points[..., 2:]

    missing = np.isnan(noise.sigmas) | np.isin(range(len(sk.MARKERS)), DERIVED) | (quality == 0)
    missing |= (foreign & chosen("no_face"))[:, None, None] & _FACE
    missing |= (foreign & chosen("no_feet_or_hands"))[:, None, None] & _FEET_AND_HANDS
    low, high = rays[..., 1].min((1, 2)), rays[..., 1].max((1, 2))
    missing |= chosen("cropped")[:, None, None] & (
        rays[..., 1] > (low + (high - low) * random.uniform(0.4, 1, windows))[:, None, None]
    )
    missing |= chosen("gap")[:, None, None] & (smooth_noise((windows, 1), time_s, 0.4, random) > 0.9) & (frames > 1)
    rays[missing] = np.nan

    joints = (seen - seen[:, :, :1])[:, :, : len(sk.RESULT_JOINTS)]
    depths = _detector_depths((joints * unit(seen[:, :, :1])).sum(-1), like, usual, time_s, random)
    depths[foreign], depths[missing.all(-1)] = np.nan, np.nan
    up = unit(turns[..., 1] + random.normal(0, 0.02, (windows, 3))) * np.where(chosen("scene_up"), 1, np.nan)[:, None]
    inputs, aim = network_inputs(Keypoints(completed(rays), quality, depths, up))
    joints, pelvis = joints @ aim.mT, aim @ turns[:, None] @ by_window(pose.pelvis)
    outputs = [joints, bones_of(joints)[..., 2], pelvis.mT[..., :2, :], by_window(pose.free_angles_rad)]
    return inputs, np.concatenate([each.reshape(windows, frames, -1) for each in outputs], -1) / UNITS


def _errors(windows: int, time_s: Array, posed: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """[window, frame, marker, 2] in sigmas, and each keypoint's quality. At times a limb is hidden, or wrong.

    In windows that are `posed` [window, 1, 1] the body's own hiding is added elsewhere, so less of it is left here.
    """
    shape = (windows, len(sk.MARKERS), 2)
    errors = _DRIFTING * smooth_noise(shape, time_s, 0.4, random)
    errors += _WHITE * random.standard_normal(errors.shape, np.float32)
    hidden = (
        smooth_noise((windows, len(_LIMBS)), time_s, 0.8, random)
        + random.normal(-0.9, 0.6, (windows, 1, len(_LIMBS)))
        - 0.6 * posed
    ).clip(0) @ _LIMBS
    hidden = hidden * random.uniform(0.3, 1.5, (windows, 1, len(sk.MARKERS)))
    quality = np.where(
        hidden > 1.3, 0, 1 / (1 + 1.6 * hidden) * random.uniform(0.75, 1.1, (windows, 1, len(sk.MARKERS)))
    ).clip(0, 1)
    wrong = (smooth_noise((windows, len(_LIMBS)), time_s, 0.2, random) - 2 + 0.5 * random.random((windows, 1, 1))).clip(
        0
    ) @ _LIMBS
    astray = smooth_noise((windows, len(_LIMBS), 2), time_s, 0.3, random).swapaxes(2, 3) @ _LIMBS
    return errors * (1 + 1.6 * hidden)[..., None] + astray.swapaxes(2, 3) * (12 * wrong + 1.5 * hidden)[
        ..., None
    ], quality


def _quality(usual: Response, scales: Response, time_s: Array, random: np.random.Generator) -> Array:
    """[window, frame, marker] from the confidences that the pose calls for. Those of a limb change together."""
    windows, noise = len(usual.log_odds), blazepose_noise()
    by_limb = smooth_noise((windows, len(_LIMBS)), time_s, 0.5, random) + random.normal(
        0, 0.8, (windows, 1, len(_LIMBS))
    )
    log_odds = usual.log_odds + scales.log_odds * (by_limb @ _LIMBS) + random.normal(0, 0.6, (windows, 1, 1))
    confidence = sigmoid(log_odds)
    return (confidence > HIDDEN_BELOW) * np.minimum(1 / np.interp(confidence, CONFIDENCES, noise.factors), 1)


def _detector_depths(true: Array, like: Array, usual: Response, time_s: Array, random: np.random.Generator) -> Array:
    """Real people surprise the detector more than rendered ones do, and its error on one person lasts."""
    noise, shape = blazepose_noise(), (len(true), true.shape[-1])
    values, vectors = np.linalg.eigh(noise.depth_covariance)
    errors = 0.7 * random.standard_normal(shape)[:, None] + 0.6 * smooth_noise(shape, time_s, 0.6, random)
    errors += 0.35 * random.standard_normal(true.shape)
    gain, level = (random.uniform(*bounds, (len(true), 1, 1)) for bounds in ((0.7, 1.2), (0.6, 1.6)))
    errors = level * (1 - _EXPLAINED_SHARE * like) * errors @ (vectors * np.sqrt(values.clip(0))).T
    return gain * true @ noise.depth_response + like * usual.depths + errors
