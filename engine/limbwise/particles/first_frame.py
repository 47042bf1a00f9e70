"""The first frame: fit, learn the person's colours and size from the fit, and fit again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import KINDS, Shape
from limbwise.body.skeleton import PELVIS
from limbwise.geometry.camera import Camera
from limbwise.particles.appearance import Observation, Patch
from limbwise.particles.fitter import FREE_DEPTH, PIN_CEILING, Fit, Fitter
from limbwise.particles.lift import ImagePoints, depths_behind_pelvis_m
from limbwise.particles.part_colours import NO_COLOURS
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.samplers.search import best, slide

_ROUNDS, _TRIES = 4, 4
_ROUGH_CLICK, _GOOD_CLICK, _EXACT_CLICK = 0.07, 0.018, 0.008  # in body heights
_CLICK_CEILING = 12

# How far the capsules' ends may move from the average, in body heights: x, y, z, radius.
_FLESH_SIGMA = np.tile([0, 0.006, 0, 0.003], (len(KINDS), 2, 1))
_FLESH_SIGMA[KINDS.index("torso"), :, 0] = 0.004
_FLESH_SIGMA[[KINDS.index("torso"), KINDS.index("head")], :, 1] = 0.01

# For trying other depths: which limb each joint swings with (0 is the spine), and how far.
_SWINGS_WITH = np.array([0, 0, 0, 1, 2, 1, 2, 1, 2, 3, 4, 3, 4, 3, 4, 3, 4])
_SWING_HEIGHTS = 0.17 * np.array([0, 0.3, 0.3, 0.4, 0.4, 0.7, 0.7, 1, 1, 0.2, 0.2, 1, 1, 1.2, 1.2, 1.2, 1.2])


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
    fitter.shape, body, click_sigma = Shape(height_m), start, _EXACT_CLICK if exact else _ROUGH_CLICK
    camera = observations[0].appearance.camera
    for number in range(_ROUNDS):
        patches = fitter.cut(observations, body, learning=True)
        if number:
            patches = [patch.with_colours_of(body, fitter.shape) for patch in patches]
        anchor_sets = fitter.keypoint_anchors(observations, body)
        if clicks_px is not None:
            anchor_sets.append(
                fitter.anchors_at(
                    ImagePoints(camera, clicks_px, click_sigma),
                    body,
                    FREE_DEPTH,
                    PIN_CEILING if exact else _CLICK_CEILING,
                )
            )
        posterior = fitter.posterior(patches, *anchor_sets)
        for attempt in range(1 if observations[0].tracked else _TRIES):
            guess = _with_other_depths(fitter, camera, body if number or attempt % 2 else start) if attempt else body
            body = best(posterior, body, fitter.anneal(slide(guess, posterior, height_m, 0.03), posterior, schedule))
        exactness = 0.5
        if clicks_px is not None:
            joints_m = fitter.shape.joints_m(body)
            errors_m = np.linalg.norm(camera.unproject(clicks_px, camera.depths_m(joints_m)) - joints_m, axis=1)
            click_sigma = max(_EXACT_CLICK, 0.8 * (not exact) * float(np.nanmedian(errors_m)) / height_m)
            exactness = min(1, (_GOOD_CLICK / click_sigma) ** 2)
        fitter.shape = replace(fitter.shape, lengths=1 + exactness * (pointed_lengths - 1))
        if number:
            _fit_flesh(fitter, body, patches, exactness)
    return fitter.scored(body, [patch.with_colours_of(body, fitter.shape) for patch in patches])


def _with_other_depths(fitter: Fitter, camera: Camera, body: Array) -> Array:
    """Much the same picture: a way between poses that look alike."""
    joints_m, random = fitter.shape.joints_m(body), fitter.random
    swings_m = random.standard_normal(5)[_SWINGS_WITH] * _SWING_HEIGHTS * fitter.shape.height_m
    depths_m = depths_behind_pelvis_m(camera, joints_m) * random.choice([0, 1]) + swings_m
    depths_m[PELVIS] = np.nan
    lift = fitter.lift([ImagePoints(camera, camera.project(joints_m), 0.035)], depths_m, 0.03)
    return lift.near(lift.near(body, fitter.shape), fitter.shape)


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
