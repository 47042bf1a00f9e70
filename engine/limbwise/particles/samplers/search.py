"""Moves that one part at a time cannot make. Each is kept only if the whole body's energy falls."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import LIMBS, TORSO, Shape, shifted
from limbwise.particles.samplers.amdmc import ALL_PARTS, Posterior, Sampler
from limbwise.particles.samplers.postures import drawn_limbs
from limbwise.particles.samplers.schedule import Schedule

_DRAWS_PER_SAMPLE, _MOST_DRAWS, _LIMB_GUESSES = 7, 2000, 16
_OUT_OF_SIGHT_HEIGHTS = 100
_STEPS = np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)])
_DEPTH_PER_SIDEWAYS = 1.2  # times the distance in body heights: a step in depth changes the picture far less


def final(estimates: Iterator[Array]) -> Array:
    return deque(estimates, maxlen=1)[0]


def best(posterior: Posterior, *bodies: Array) -> Array:
    return bodies[int(posterior.energy(np.array(bodies)).argmin())]


def slide(body: Array, posterior: Posterior, height_m: float, reach_heights: float) -> Array:
    """The body moved as one piece, by a pattern search whose steps halve."""
    distance_m = np.linalg.norm(body[:3, TORSO])
    axes = np.array([(1, 0, 0), (0, 1, 0), body[:3, TORSO] * _DEPTH_PER_SIDEWAYS / height_m])
    step_m = reach_heights * height_m
    for _ in range(16):
        candidates = shifted(body, _STEPS @ axes * step_m)
        energy = posterior.energy(candidates)
        energy[np.linalg.norm(candidates[:, :3, TORSO], axis=1) < min(distance_m, 0.4 * height_m)] = np.inf
        body = candidates[energy.argmin()]
        step_m /= 1 if energy.argmin() else 2
        if step_m < 0.003 * height_m:
            break
    return body


def anneal(
    start: Array, posterior: Posterior, shape: Shape, sampler: Sampler, schedule: Schedule, random: np.random.Generator
) -> Array:
    """One whole fit."""
    body = final(sampler(start, posterior, schedule, random, ALL_PARTS))
    return best(posterior, start, finish(body, posterior, shape, sampler, schedule, random))


def finish(
    body: Array, posterior: Posterior, shape: Shape, sampler: Sampler, schedule: Schedule, random: np.random.Generator
) -> Array:
    """Look for lost limbs, and polish."""
    body = recover_limbs(slide(body, posterior, shape.height_m, 0.008), posterior, shape, sampler, schedule, random)
    return best(posterior, body, final(sampler(body, posterior, schedule.fine, random, ALL_PARTS)))


def recover_limbs(
    body: Array, posterior: Posterior, shape: Shape, sampler: Sampler, schedule: Schedule, random: np.random.Generator
) -> Array:
    """Anneal each limb afresh from the best of many guesses."""
    for limb in LIMBS:
        guess = best(posterior, *_guesses(body, limb, posterior, shape, schedule, random))
        body = best(posterior, body, final(sampler(guess, posterior, schedule.brief, random, limb)))
    return body


def _guesses(
    body: Array,
    limb: tuple[int, ...],
    posterior: Posterior,
    shape: Shape,
    schedule: Schedule,
    random: np.random.Generator,
) -> Array:
    """Bodies whose limb is one of many drawn from the prior. Parts are scored far faster than bodies, so they pick."""
    count = min(_DRAWS_PER_SAMPLE * schedule.samples, _MOST_DRAWS)
    states = drawn_limbs(posterior.pose_prior.model, body, limb, shape, count, random)
    without = body.copy()
    without[0, limb] += _OUT_OF_SIGHT_HEIGHTS * shape.height_m
    energy = sum(
        posterior.scorer.score_parts(without, [part], [samples])[0] for part, samples in zip(limb, states, strict=True)
    )
    chosen = np.argsort(energy)[:_LIMB_GUESSES]
    guesses = np.repeat(body[None], len(chosen), 0)
    guesses[:, :, limb] = states[..., chosen].T
    return guesses
