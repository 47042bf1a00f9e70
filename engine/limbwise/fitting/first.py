"""The first frame: fit, learn the person's colours and size from the fit, and fit again."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import KINDS, Shape
from limbwise.body.skeleton import PELVIS
from limbwise.evidence.appearance import NO_COLOURS, PartColours, learn_palette
from limbwise.evidence.cost_maps import Evidence
from limbwise.evidence.detector import Sighting
from limbwise.evidence.window import Window
from limbwise.fitting.fitter import Fit, Fitter, depths_behind_pelvis_m
from limbwise.media.picture import Picture
from limbwise.samplers.schedule import Schedule
from limbwise.samplers.search import best, slide
from limbwise.scoring.outlines import silhouette_of

_ROUNDS, _TRIES = 4, 4
_ROUGH_CLICK, _GOOD_CLICK, _EXACT_CLICK = 0.07, 0.018, 0.008  # in body heights
_CLICK_CEILING, _FREE_DEPTH = 12, 1e3

# How far the capsules' ends may move from the average, in body heights: x, y, z, radius.
_FLESH_SPREAD = np.tile([0, 0.006, 0, 0.003], (len(KINDS), 2, 1))
_FLESH_SPREAD[KINDS.index("torso"), :, 0] = 0.004
_FLESH_SPREAD[[KINDS.index("torso"), KINDS.index("head")], :, 1] = 0.01

# For trying other depths: which limb each joint swings with (0 is the spine), and how far.
_SWINGS_WITH = np.array([0, 0, 0, 1, 2, 1, 2, 1, 2, 3, 4, 3, 4, 3, 4, 3, 4])
_SWING_HEIGHTS = 0.17 * np.array([0, 0.3, 0.3, 0.4, 0.4, 0.7, 0.7, 1, 1, 0.2, 0.2, 1, 1, 1.2, 1.2, 1.2, 1.2])


def fit_first(
    fitter: Fitter,
    picture: Picture,
    start: Array,
    clicks_px: Array | None,
    sighting: Sighting | None,
    schedule: Schedule,
) -> Fit:
    """`fitter.shape` comes with the proportions of the given points, and leaves with all that was learned.

    How exact a user's clicks are is unknown, so each round trusts them as far as the last fit agreed with them.
    """
    height_m, pointed_lengths = fitter.shape.height_m, fitter.shape.lengths
    fitter.shape, body, click_spread = Shape(height_m), start, _ROUGH_CLICK
    for number in range(_ROUNDS):
        window = fitter.window(picture, body, sighting)
        fitter.palette = learn_palette(window, silhouette_of(body, fitter.shape, window.camera), fitter.palette)
        if number:
            _learn_colours(fitter, body, window)
        evidence = fitter.evidence(window)
        pulls = [fitter.keypoint_pulls(sighting, body)] if sighting else []
        if clicks_px is not None:
            pulls.append(fitter.pulls(clicks_px, body, click_spread, _FREE_DEPTH, _CLICK_CEILING))
        posterior = fitter.posterior(window, evidence, *pulls)
        for attempt in range(1 if sighting else _TRIES):
            guess = _with_other_depths(fitter, body if number or attempt % 2 else start) if attempt else body
            body = best(posterior, body, fitter.anneal(slide(guess, posterior, height_m, 0.03), posterior, schedule))
        exactness = 0.5
        if clicks_px is not None:
            joints_m = fitter.shape.joints_m(body)
            misses_m = np.linalg.norm(fitter.camera.unproject(clicks_px, joints_m[:, 2]) - joints_m, axis=1)
            click_spread = max(_EXACT_CLICK, 0.8 * float(np.nanmedian(misses_m)) / height_m)
            exactness = min(1, (_GOOD_CLICK / click_spread) ** 2)
        fitter.shape = replace(fitter.shape, lengths=1 + exactness * (pointed_lengths - 1))
        if number:
            _fit_flesh(fitter, body, window, evidence, exactness)
    _learn_colours(fitter, body, window)
    return fitter.judged(body, window, evidence)


def _learn_colours(fitter: Fitter, body: Array, window: Window) -> None:
    fitter.colours = PartColours.learn(window, fitter.evidence(window).maps.clusters, body, fitter.shape).costs()


def _with_other_depths(fitter: Fitter, body: Array) -> Array:
    """Much the same picture: a way between poses that look alike."""
    joints_m, random = fitter.shape.joints_m(body), fitter.random
    swings_m = random.standard_normal(5)[_SWINGS_WITH] * _SWING_HEIGHTS * fitter.shape.height_m
    depths_m = depths_behind_pelvis_m(joints_m) * random.choice([0, 1]) + swings_m
    depths_m[PELVIS] = np.nan
    lift = fitter.lift(fitter.camera.project(joints_m), 0.035, depths_m, 0.03)
    return lift.near(lift.near(body, fitter.shape), fitter.shape)


def _fit_flesh(fitter: Fitter, body: Array, window: Window, evidence: Evidence, exactness: float) -> None:
    """With the bones held, move and swell the ends of each kind of capsule. Doubtful bones allow less change."""
    maps, free = evidence.maps._replace(colours=NO_COLOURS), _FLESH_SPREAD > 0

    def energy(flesh: Array) -> float:
        fitter.scorer.look(window.camera, maps, replace(fitter.shape, flesh=flesh))
        prior = ((flesh[free] / _FLESH_SPREAD[free]) ** 2).sum() / 2 / max(exactness, 0.05)
        return float(fitter.scorer.score_bodies(body[None])[0] + prior)

    for index in np.flatnonzero(free):
        change = _FLESH_SPREAD * (np.arange(free.size) == index).reshape(free.shape)
        flesh = min((fitter.shape.flesh + step * change for step in (0, -1, -0.4, 0.4, 1)), key=energy)
        fitter.shape = replace(fitter.shape, flesh=flesh)
