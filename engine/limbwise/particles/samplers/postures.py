"""Whole bodies that look like given points: draws from the learned postures, facing every way."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.bones import TIPS
from limbwise.body.frames import part_axes
from limbwise.body.parts import AVERAGE_OFFSETS, PART_PARENTS, TORSO, Shape
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import axes, unit
from limbwise.priors.model import Model

_DRAWS, _HEADINGS, _MOST_EACH_HEADING = 3000, 16, 60
_CLASS_POWER, _SPREAD = 0.5, 0.8  # Rare classes are drawn more often than they occur, and each nearer to its mean.
_TRUNK = [sk.NECK, *sk.SHOULDERS, *sk.HIPS]
_MATCHED = np.array([sk.HEAD, *sk.LIMB_JOINTS])
_TURNS = Rotation.from_euler("yx", np.column_stack([np.arange(_HEADINGS) * 2 / _HEADINGS, np.ones(_HEADINGS)]) * np.pi)


@cache
def _draws(model: Model) -> Array:
    """[draw, joint, 3] in body heights from the pelvis, with y up and facing along z."""
    mixture, random = model.mixture("body", blur=0.01), np.random.default_rng(0)
    chances, drawn = np.exp(_CLASS_POWER * mixture.log_weights), []
    for mean, covariance, count in zip(
        mixture.means, mixture.covariances, random.multinomial(_DRAWS, chances / chances.sum()), strict=True
    ):
        drawn.append(random.multivariate_normal(mean, _SPREAD**2 * covariance, count, method="cholesky"))
    lines = unit(random.permutation(np.concatenate(drawn)).reshape(_DRAWS, -1, 3))
    limbs, shins, up = lines[:, :8], lines[:, 6:8], lines[:, -1:]
    ahead = unit(np.cross((1, 0, 0), up))
    feet = unit(ahead - (ahead * shins).sum(-1, keepdims=True) * shins / 2 - 0.4 * up)
    bones = np.concatenate([unit(up + np.array([0, 1, 0])), limbs, feet], 1)
    joints = np.zeros((_DRAWS, len(sk.JOINTS), 3))
    joints[:, _TRUNK] = AVERAGE_OFFSETS[_TRUNK]
    for bone, tip in enumerate(TIPS):
        joints[:, tip] = joints[:, sk.PARENTS[tip]] + bones[:, bone] * np.linalg.norm(AVERAGE_OFFSETS[tip])
    return (joints @ axes(up[:, 0], np.array([1.0, 0, 0]))).astype(np.float32)


@cache
def _turns_on_torso(model: Model) -> tuple[Array, Array]:
    """Of each part in each draw: quaternions [part, 4, draw], and matrices [part, draw, 3, 3]."""
    frames = part_axes(_draws(model).astype(float))
    matrices = (frames[:, [TORSO]].mT @ frames).swapaxes(0, 1)
    return Rotation.from_matrix(matrices, assume_valid=True).as_quat().mT.astype(np.float32), matrices.astype(
        np.float32
    )


def drawn_limbs(
    model: Model, body: Array, limb: tuple[int, ...], shape: Shape, count: int, random: np.random.Generator
) -> Array:
    """[part of the limb, 7, draw]: one limb of `count` draws, hung on this body's torso."""
    (quaternions, matrices), first = _turns_on_torso(model), int(random.integers(_DRAWS - count + 1))
    chosen, (x, y, z, w) = slice(first, first + count), body[3:, TORSO]
    after_torso = np.array([(w, -z, y, x), (z, w, -x, y), (-y, x, w, z), (-x, -y, -z, w)])
    torso, states = Rotation.from_quat(body[3:, TORSO]).as_matrix(), np.empty((len(limb), 7, count), np.float32)
    origins_m = np.zeros((count, 3), np.float32)
    for state, part in zip(states, limb, strict=True):
        origins_m += (matrices[PART_PARENTS[part], chosen].reshape(-1, 3) @ shape.sockets_m[part]).reshape(-1, 3)
        state[:3], state[3:] = body[:3, [TORSO]] + torso @ origins_m.T, after_torso @ quaternions[part, :, chosen]
    return states


def lookalikes(
    model: Model, camera: Camera, points_px: Array, shape: Shape, distance_m: float, firmness: float, count: int
) -> tuple[Array, Array]:
    """The draws that best match any of some labellings [labelling, joint, 2] of a picture, in which NaN is unknown.

    Gives joints [body, joint, 3] in the world, and the labelling that each matches. `firmness` is how much `distance_m`
    counts beside the points' own extent.
    """
    matched = _MATCHED[np.isfinite(points_px[:, _MATCHED]).all((0, 2))]
    aimed = camera.aimed_at(camera.unproject(points_px[0, matched].mean(0), distance_m), (1, 1), 1 / shape.height_m)
    seen = aimed.project(camera.unproject(points_px[:, matched], distance_m))
    middles = seen.mean(1)
    seen = (seen - middles[:, None]).reshape(len(seen), -1).astype(np.float32)
    draws, each_heading = _draws(model), int(np.clip(count // _HEADINGS, 1, _MOST_EACH_HEADING))
    centred = draws[:, matched] - draws[:, matched].mean(1, keepdims=True)
    weight, joints_m, labellings = firmness * (seen[0] ** 2).sum(), [], []
    for turn in aimed.rotation @ camera.rotation.T @ _TURNS.as_matrix():
        flat = (centred.reshape(-1, 3) @ turn[:2].T.astype(np.float32)).reshape(_DRAWS, -1)
        products, powers = flat @ seen.T + weight, np.einsum("ij,ij->i", flat, flat) + weight
        # With each draw at the scale that suits it best, the squared distance falls as this rises.
        likeness = products.max(1) / np.sqrt(powers)
        chosen = np.argpartition(-likeness, each_heading)[:each_heading]
        labellings.append(products[chosen].argmax(1))
        scales = products[chosen].max(1) / powers[chosen]
        centres_m = aimed.unproject(middles[labellings[-1]], aimed.focal_px * shape.height_m / scales.clip(0.3, 3))
        offsets = (draws[chosen] - draws[chosen][:, matched].mean(1, keepdims=True)) @ turn.T @ aimed.rotation
        joints_m.append(centres_m[:, None] + shape.height_m * offsets)
    return np.concatenate(joints_m), np.concatenate(labellings)


def reaching(joints_m: Array, camera: Camera, points_px: Array, shape: Shape) -> Array:
    """Joints [body, joint, 3] whose trunks stay, while each limb and the head reach for points [body, joint, 2].

    A bone's length allows two depths for its tip (Taylor, 2000), and it keeps to the side on which it was. Since a
    small error in a point changes that depth much, the bone goes only halfway to it.
    """
    moved_m, rays = joints_m.copy(), unit(camera.unproject(points_px, 1.0) - camera.position_m)
    for tip in TIPS:
        start_m, ray = moved_m[:, sk.PARENTS[tip]] - camera.position_m, rays[:, tip]
        bone_m, length_m = joints_m[:, tip] - joints_m[:, sk.PARENTS[tip]], np.linalg.norm(shape.offsets_m[tip])
        across_m = ray * (start_m * ray).sum(1, keepdims=True) - start_m
        along_m = (bone_m * ray).sum(1, keepdims=True)
        along_m += np.sign(along_m) * np.sqrt(np.maximum(length_m**2 - (across_m**2).sum(1, keepdims=True), 0))
        direction = unit(np.where(np.isnan(ray), bone_m, across_m + along_m / 2 * ray))
        moved_m[:, tip] = moved_m[:, sk.PARENTS[tip]] + length_m * direction
    return moved_m
