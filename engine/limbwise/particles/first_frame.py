"""The first frame: fit, learn the person's colours and size from the fit, and fit again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from limbwise.arrays import Array
from limbwise.body.parts import KINDS, Shape
from limbwise.body.skeleton import NECK, PELVIS, SHOULDERS
from limbwise.geometry.camera import Camera
from limbwise.particles.appearance import Observation, Patch
from limbwise.particles.fitter import (
    CLICK_CEILING,
    EXACT_CLICK,
    FREE_DEPTH,
    GOOD_CLICK,
    PIN_CEILING,
    ROUGH_CLICK,
    Fit,
    Fitter,
)
from limbwise.particles.lift import ImagePoints, depths_behind_pelvis_m
from limbwise.particles.part_colours import NO_COLOURS
from limbwise.particles.rivals import cheapest_distinct, fresh_bodies
from limbwise.particles.samplers.amdmc import Posterior
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.samplers.search import best, slide

_ROUNDS = 4
_ROUGH_PRIOR_SHARE = 0.4  # With no colours to trust yet, the whole prior would straighten a lunge.
_RIVALS, _FINALISTS, _DRAWS_PER_SAMPLE = 12, 3, 4
# The picture places a part well, but is far too sure of which fit is right. So in the last choice rough clicks get this
# share of their sigma, and fits within about this energy of the best one count too.
_CHOOSING_SHARE, _BLENDING_ENERGY = 0.4, 7
_HELD_SIGMA = 0.003  # in body heights
_OTHER_DEPTH_M = 0.12
_MOST_DROP = 0.12  # of the spine's length

# How far the capsules' ends may move from the average, in body heights: x, y, z, radius.
_FLESH_SIGMA = np.tile([0, 0.006, 0, 0.003], (len(KINDS), 2, 1))
_FLESH_SIGMA[KINDS.index("torso"), :, 0] = 0.004
_FLESH_SIGMA[[KINDS.index("torso"), KINDS.index("head")], :, 1] = 0.015
_FLESH_SIGMA[KINDS.index("upper_arm"), 0, 1] = 0.015


def fit_first(
    fitter: Fitter,
    observations: Sequence[Observation],
    start: Array,
    clicks_px: Array | None,
    schedule: Schedule,
    exact: bool = False,
) -> Fit:
    """`fitter.shape` comes with the proportions of the given points, and leaves with all that was learned.

    The clicks are in the first observation. Unless they are `exact`, each round trusts them
    as far as the last fit agreed with them.
    """
    height_m, pointed_lengths = fitter.shape.height_m, fitter.shape.lengths
    fitter.shape, body, click_sigma = Shape(height_m), start, EXACT_CLICK if exact else ROUGH_CLICK
    camera = observations[0].appearance.camera
    searching, fits = not observations[0].tracked, list[Array]()

    def posterior_with(clicks_sigma: float) -> Posterior:
        anchor_sets = fitter.keypoint_anchors(observations, body)
        if clicks_px is not None:
            ceiling = PIN_CEILING if exact else CLICK_CEILING * (click_sigma / clicks_sigma) ** 2
            anchor_sets.append(
                fitter.anchors_at(ImagePoints(camera, clicks_px, clicks_sigma), body, FREE_DEPTH, ceiling)
            )
        posterior, share = fitter.posterior(patches, *anchor_sets), _ROUGH_PRIOR_SHARE if rough else 1
        return replace(posterior, pose_prior=fitter.pose_prior.lightened(share))

    for number in range(_ROUNDS):
        rough = searching and click_sigma > GOOD_CLICK
        patches = fitter.cut(observations, body, learning=True)
        if number:
            patches = [patch.with_colours_of(body, fitter.shape) for patch in patches]
        posterior = posterior_with(click_sigma)
        found = [fitter.anneal(slide(body, posterior, height_m, 0.03), posterior, schedule)]
        if rough or (searching and number < 2):
            found += _rivals(fitter, camera, found[0], None if number % 2 else clicks_px, posterior, schedule)
        fits += found
        body = best(posterior, body, *found)
        exactness = 0.5
        if clicks_px is not None:
            joints_m = fitter.shape.joints_m(body)
            errors_m = np.linalg.norm(camera.unproject(clicks_px, camera.depths_m(joints_m)) - joints_m, axis=1)
            click_sigma = max(EXACT_CLICK, 0.8 * (not exact) * float(np.nanmedian(errors_m)) / height_m)
            exactness = min(1, (GOOD_CLICK / click_sigma) ** 2)
        fitter.shape = replace(fitter.shape, lengths=1 + exactness * (pointed_lengths - 1))
        if clicks_px is not None and exactness > 0.5:
            body = _on_clicks(fitter, camera, body, clicks_px, exactness)
        if number:
            _fit_flesh(fitter, body, patches, exactness)
    patches = [patch.with_colours_of(body, fitter.shape) for patch in patches]
    if searching and click_sigma > GOOD_CLICK:
        energies = posterior_with(_CHOOSING_SHARE * click_sigma).energy(np.array(fits))
        body = _mean_of(fitter, camera, np.array(fits), softmax(-energies / _BLENDING_ENERGY))
    elif searching and clicks_px is not None:
        unclicked = fitter.refine(body, fitter.posterior(patches), schedule.fine)
        fitter.shoulder_drop = exactness * _shoulder_drop(camera, fitter.shape.joints_m(unclicked), clicks_px)
    return fitter.scored(body, patches)


def _rivals(
    fitter: Fitter, camera: Camera, body: Array, clicks_px: Array | None, posterior: Posterior, schedule: Schedule
) -> list[Array]:
    """One outline suits many depths, such as a lunge toward the camera and a shorter person who stands upright."""
    fresh = fresh_bodies(fitter, camera, body, _DRAWS_PER_SAMPLE * schedule.samples, clicks_px)
    effort = min(schedule.samples / Schedule.samples, 1)

    def distinct(bodies: Array, count: int) -> Array:
        joints_m, count = fitter.shape.joints_m(bodies), max(1, round(effort * count))
        return bodies[cheapest_distinct(joints_m, posterior.energy(bodies), count, _OTHER_DEPTH_M)]

    rivals = np.array([fitter.try_briefly(each, posterior, schedule) for each in distinct(fresh, _RIVALS)])
    return [fitter.finish(each, posterior, schedule) for each in distinct(rivals, _FINALISTS)]


def _mean_of(fitter: Fitter, camera: Camera, bodies: Array, weights: Array) -> Array:
    """Where the picture leaves several fits open, their mean is nearer the truth than the best one is."""
    joints_m = fitter.shape.joints_m(bodies)
    points = ImagePoints(camera, np.average(camera.project(joints_m), 0, weights), _HELD_SIGMA)
    depths_m = depths_behind_pelvis_m(camera, np.average(joints_m, 0, weights))
    return fitter.lift([points], depths_m, 0.02).near(bodies[weights.argmax()], fitter.shape)


def _on_clicks(fitter: Fitter, camera: Camera, body: Array, clicks_px: Array, exactness: float) -> Array:
    """The body drawn toward the clicks. Good ones say where this user takes the joints to lie in the flesh."""
    joints_m = fitter.shape.joints_m(body)
    fitted_px = camera.project(joints_m)
    points = ImagePoints(camera, fitted_px + exactness * np.nan_to_num(clicks_px - fitted_px), _HELD_SIGMA)
    return fitter.lift([points], depths_behind_pelvis_m(camera, joints_m), 0.02).near(body, fitter.shape)


def _shoulder_drop(camera: Camera, joints_m: Array, clicks_px: Array) -> float:
    """How far down the spine the clicked shoulders lie from the fitted ones, as a share of its length."""
    spine_px = camera.project(joints_m[PELVIS]) - camera.project(joints_m[NECK])
    length_px = camera.focal_px * np.linalg.norm(joints_m[NECK] - joints_m[PELVIS]) / camera.depths_m(joints_m[NECK])
    errors_px = np.nan_to_num(clicks_px[SHOULDERS] - camera.project(joints_m[SHOULDERS])).mean(0)
    return float(np.clip(errors_px @ spine_px / length_px**2, -_MOST_DROP, _MOST_DROP))


def _fit_flesh(fitter: Fitter, body: Array, patches: Sequence[Patch], exactness: float) -> None:
    """With the bones held, move and swell the ends of each kind of capsule. Uncertain bones allow less change."""
    views = [(patch.window.camera, patch.evidence.maps._replace(colours=NO_COLOURS)) for patch in patches]
    free = _FLESH_SIGMA > 0

    def energy(flesh: Array) -> float:
        fitter.scorer.set_views(views, replace(fitter.shape, flesh=flesh))
        prior = ((flesh[free] / _FLESH_SIGMA[free]) ** 2).sum() / 2 / max(exactness, 0.05)
        return float(fitter.scorer.score_bodies(body[None])[0] + prior)

    for index in np.flatnonzero(free):
        change = _FLESH_SIGMA * (np.arange(free.size) == index).reshape(free.shape)
        flesh = min((fitter.shape.flesh + step * change for step in (0, -1, -0.4, 0.4, 1)), key=energy)
        fitter.shape = replace(fitter.shape, flesh=flesh)
