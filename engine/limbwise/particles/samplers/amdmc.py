"""Annealed marginal distribution Monte Carlo (Wang and Leow).

Each part keeps its own set of samples. A sample is weighed by the image of the whole body with only
that part changed, so self-occlusion needs no model of its own.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import PARTS
from limbwise.particles.samplers.ground import Ground
from limbwise.particles.samplers.pose_prior import PosePrior
from limbwise.particles.samplers.potentials import Potentials, body_energy, part_energy
from limbwise.particles.samplers.proposals import propose, reweigh
from limbwise.particles.samplers.schedule import Schedule, Stage
from limbwise.particles.scoring.scorer import Scorer

ALL_PARTS = tuple(range(len(PARTS)))


@dataclass(frozen=True)
class Posterior:
    """One frame's evidence and the body's potentials."""

    scorer: Scorer
    potentials: Potentials
    pose_prior: PosePrior
    ground: Ground | None = None

    def energy(self, bodies: Array) -> Array:
        """[body] of [body, 7, part]."""
        priors = self.pose_prior.energy(bodies) + (self.ground.energy(bodies) if self.ground else 0)
        return self.scorer.score_bodies(bodies) + body_energy(bodies, *self.potentials) + priors

    def add_priors(self, body: Array, part: int, samples: Array, energy: Array) -> None:
        """Add to `energy` [sample] what is known of postures, with the other parts as in `body`."""
        self.pose_prior.add(body, part, samples, energy)
        if self.ground:
            self.ground.add(body, part, samples, energy)


Sampler = Callable[[Array, Posterior, Schedule, np.random.Generator, Sequence[int]], Iterator[Array]]
"""Yields the estimate [7, part] after each iteration, given the start and the parts that may move."""

Marginal = Callable[[Posterior, Array, Array, int, Array, Stage, Array], None]
"""Adds all else to the image's energy [sample], given the estimate, all sets, the part, its samples and the stage."""


def _given_the_estimate(
    posterior: Posterior, body: Array, sets: Array, part: int, samples: Array, stage: Stage, energy: Array
) -> None:
    energy += part_energy(body, part, samples, stage.stiffness, True, *posterior.potentials)
    posterior.add_priors(body, part, samples, energy)


def amdmc(
    start: Array,
    posterior: Posterior,
    schedule: Schedule,
    random: np.random.Generator,
    parts: Sequence[int] = ALL_PARTS,
    marginal: Marginal = _given_the_estimate,
    alone: bool = False,
) -> Iterator[Array]:
    """A part's proposals come from itself and its neighbours, so the parts of a batch need not wait for each other."""
    body = start.copy()
    sets = np.repeat(body.T[:, :, None], schedule.samples, axis=2)
    scorer, sizes_m = posterior.scorer, posterior.potentials[:2]
    batches, rows = scorer.batches(parts), {part: row for row, part in enumerate(parts)}
    for stage in schedule:
        noises = random.standard_normal((len(parts), 6, schedule.samples), np.float32)
        uniforms = random.random(len(parts))
        for batch in batches:
            drawn = [
                propose(body, part, sets, noises[rows[part]], stage.step_m, stage.turn_rad, *sizes_m) for part in batch
            ]
            energies = scorer.score_parts(body, batch, [samples for samples, _ in drawn], alone)
            for part, (samples, log_density), energy in zip(batch, drawn, energies, strict=True):
                marginal(posterior, body, sets, part, samples, stage, energy)
                reweigh(body, part, sets, samples, energy, log_density, stage.sharpness, uniforms[rows[part]])
        yield body.copy()
