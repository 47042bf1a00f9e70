"""Other bodies that show much the same picture as a fit. No small step leads to them, so they are made outright."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.frames import body_through
from limbwise.body.parts import LIMBS
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.particles.fitter import Fitter
from limbwise.particles.samplers.amdmc import Posterior
from limbwise.particles.samplers.postures import lookalikes, reaching
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.samplers.search import best

_LABELLINGS = sk.SIDE_SWAPS[:, : len(sk.JOINTS)]
ARMS, LEGS = (*LIMBS[0], *LIMBS[1]), (*LIMBS[2], *LIMBS[3])
_EXCHANGED = {LEGS: _LABELLINGS[1], ARMS: _LABELLINGS[2]}
_DISTANCE_FIRMNESS = 0.3
_WORTH_POLISHING = 25  # the energy by which a rival may trail
_OTHER_HEADING_RAD = np.radians(25)
_TRUNK_AND_LEGS, _OTHER_DEPTH_M = [sk.NECK, *range(sk.LEFT_HIP, sk.LEFT_TOE)], 0.3


def lefts(joints_m: Array) -> Array:
    """[..., 3]: the direction of the trunk's left."""
    return unit(
        (joints_m[..., [sk.LEFT_SHOULDER, sk.LEFT_HIP], :] - joints_m[..., [sk.RIGHT_SHOULDER, sk.RIGHT_HIP], :]).sum(
            -2
        )
    )


def turn_between_rad(one_m: Array, other_m: Array) -> Array:
    return np.arccos((lefts(one_m) * lefts(other_m)).sum(-1).clip(-1, 1))


def fresh_bodies(fitter: Fitter, camera: Camera, body: Array, count: int, clicks_px: Array | None = None) -> Array:
    """[body, 7, part]: about `count` likely postures that face every way.

    Their limbs reach for the clicks, or else for where this body has them, with its sides taken either way.
    """
    joints_m = fitter.shape.joints_m(body)
    points_px, distance_m = camera.project(joints_m)[_LABELLINGS], float(camera.depths_m(joints_m).mean())
    if clicks_px is not None:
        points_px = np.where(np.isnan(clicks_px), points_px[0], clicks_px)[None]
    drawn_m, labellings = lookalikes(
        fitter.pose_prior.model, camera, points_px, fitter.shape, distance_m, _DISTANCE_FIRMNESS, count
    )
    return body_through(reaching(drawn_m, camera, points_px[labellings], fitter.shape))


def cheapest_distinct(joints_m: Array, costs: Array, count: int, other_depth_m: float = _OTHER_DEPTH_M) -> list[int]:
    """The cheapest few of [body, joint, 3], of which no two both face the same way and lie at the same depths."""
    costs, chosen = costs.astype(float), list[int]()
    while len(chosen) < count and np.isfinite(costs).any():
        chosen.append(int(costs.argmin()))
        best_m = joints_m[chosen[-1]]
        apart_m = np.linalg.norm((joints_m - best_m)[:, _TRUNK_AND_LEGS], axis=-1).mean(1)
        costs[(turn_between_rad(joints_m, best_m) < _OTHER_HEADING_RAD) & (apart_m < other_depth_m)] = np.inf
    return chosen


def exchanged(
    fitter: Fitter, camera: Camera, body: Array, parts: tuple[int, ...], posterior: Posterior, schedule: Schedule
) -> Array:
    """The body with each of its `ARMS`, or of its `LEGS`, fitted to where the picture shows the other."""
    joints_m, order = fitter.shape.joints_m(body), _EXCHANGED[parts]
    bones_m, starts_m = (joints_m - joints_m[list(sk.PARENTS)])[order], joints_m.copy()
    for joint in np.flatnonzero(order != _LABELLINGS[0]):
        starts_m[joint] = starts_m[sk.PARENTS[joint]] + bones_m[joint]
    starts_m = reaching(np.array([joints_m, starts_m]), camera, camera.project(joints_m[None, order]), fitter.shape)
    starts = np.where(np.isin(range(body.shape[1]), parts), body_through(starts_m), body)
    rival = fitter.refine(best(posterior, *starts), posterior, schedule.brief, parts)
    close = np.diff(posterior.energy(np.array([body, rival]))) < _WORTH_POLISHING
    return fitter.refine(rival, posterior, schedule.fine, parts) if close else rival
