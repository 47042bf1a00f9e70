"""Annealed marginal distribution Monte Carlo (Wang and Leow).

Each part keeps its own set of samples. A sample is weighed by the image of the whole body with only
that part changed, so self-occlusion needs no model of its own.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import PARTS
from limbwise.samplers.habits import Habits
from limbwise.samplers.potentials import Potentials, body_energy, part_energy
from limbwise.samplers.proposals import propose, reweigh
from limbwise.samplers.schedule import Schedule
from limbwise.scoring.scorer import Scorer

ALL_PARTS = tuple(range(len(PARTS)))


@dataclass(frozen=True)
class Posterior:
    """One frame's evidence and the body's potentials."""

    scorer: Scorer
    potentials: Potentials
    habits: Habits

    def energy(self, bodies: Array) -> Array:
        """[body] of [body, 7, part]."""
        return self.scorer.score_bodies(bodies) + body_energy(bodies, *self.potentials) + self.habits.energy(bodies)


Sampler = Callable[[Array, Posterior, Schedule, np.random.Generator, Sequence[int]], Iterator[Array]]
"""Yields the estimate [7, part] after each iteration, given the start and the parts that may move."""

Marginal = Callable[[Posterior, Array, Array, int, Array, float, float], Array]
"""Energy [sample] of a part's samples, given the estimate, all sets, the part, the stiffness and the sharpness."""


def _given_the_estimate(
    posterior: Posterior, body: Array, sets: Array, part: int, samples: Array, stiffness: float, sharpness: float
) -> Array:
    energy = posterior.scorer.score_part(body, part, samples)
    energy += part_energy(body, part, samples, stiffness, True, *posterior.potentials)
    posterior.habits.add(body, part, samples, energy)
    return energy


def amdmc(
    start: Array,
    posterior: Posterior,
    schedule: Schedule,
    random: np.random.Generator,
    parts: Sequence[int] = ALL_PARTS,
    marginal: Marginal = _given_the_estimate,
) -> Iterator[Array]:
    body = start.copy()
    sets = np.repeat(body.T[:, :, None], schedule.samples, axis=2)
    offsets_m, capsules_m = posterior.potentials[:2]
    for sharpness, stiffness, step_m, turn_rad in schedule:
        noises = random.standard_normal((len(parts), 6, schedule.samples), np.float32)
        for part, noise, uniform in zip(parts, noises, random.random(len(parts)), strict=True):
            samples, log_density = propose(body, part, sets, noise, step_m, turn_rad, offsets_m, capsules_m)
            energy = marginal(posterior, body, sets, part, samples, stiffness, sharpness)
            reweigh(body, part, sets, samples, energy, log_density, sharpness, uniform)
        yield body.copy()
