"""The samplers that the papers compare with. They get the same evidence, priors, proposals and schedule as AMDMC."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body.assembly import assemble, relative_turns
from limbwise.body.parts import PART_ORIGINS, PART_PARENTS, TORSO
from limbwise.compiled import kernel
from limbwise.particles.joint_preferences import STANCE_SIGMAS
from limbwise.particles.samplers.amdmc import ALL_PARTS, Posterior, amdmc
from limbwise.particles.samplers.potentials import add_joint, part_energy
from limbwise.particles.samplers.proposals import systematic_picks
from limbwise.particles.samplers.schedule import Schedule, Stage

_MESSAGE_SAMPLES = 12
_MAX_CORRECTION = 5.0  # nats by which dividing out a message may favour one sample
_TURN_SHARE = np.minimum(STANCE_SIGMAS, 0.7) / 0.7
_TURN_SHARE[TORSO] = 0.3


def _belief(
    posterior: Posterior, body: Array, sets: Array, part: int, samples: Array, stage: Stage, energy: Array
) -> None:
    """A tree has no place for non-penetration, and its parts hear their neighbours' whole sets."""
    offsets_m, _, gaps_m, _ = posterior.potentials
    sharpness, stiffness, _, _ = stage
    energy += part_energy(body, part, samples, stiffness, False, *posterior.potentials)
    posterior.add_priors(body, part, samples, energy)
    for neighbour in ALL_PARTS:
        if PART_PARENTS[part] == neighbour or PART_PARENTS[neighbour] == part:
            energy += _message(part, samples, neighbour, sets, stiffness, sharpness, offsets_m, gaps_m)


bpmc = partial(amdmc, marginal=_belief, alone=True)
"""Belief propagation Monte Carlo: each part explains the image as if it were alone in it."""
mnbp = partial(amdmc, marginal=_belief)
"""Modified nonparametric belief propagation: the same messages, with the image of the whole body."""


@kernel
def _message(
    part: int,
    samples: Array,
    neighbour: int,
    sets: Array,
    stiffness: float,
    sharpness: float,
    offsets_m: Array,
    gaps_m: Array,
) -> Array:
    """[sample] as energy. The neighbour's belief already holds this part's last message, which is divided out."""
    stride = max(1, sets.shape[2] // _MESSAGE_SAMPLES)
    senders, own = np.ascontiguousarray(sets[neighbour, :, ::stride]), np.ascontiguousarray(sets[part, :, ::stride])
    heard = sharpness * _mixed(
        neighbour, senders, part, own, np.zeros(own.shape[1]), stiffness, sharpness, offsets_m, gaps_m
    )
    log_weights = np.minimum(heard - heard.min(), _MAX_CORRECTION)
    return _mixed(part, samples, neighbour, senders, log_weights, stiffness, sharpness, offsets_m, gaps_m)


@kernel
def _mixed(
    part: int, samples: Array, neighbour: int, senders: Array, log_weights: Array, stiffness: float, sharpness: float,
    offsets_m: Array, gaps_m: Array,
) -> Array:  # fmt: skip
    """[sample]: -log of the weighted sum of the joint's potential over the senders, over the sharpness."""
    costs = np.zeros((senders.shape[1], samples.shape[1]), np.float32)
    for sender in range(len(costs)):
        add_joint(part, samples, neighbour, senders, sender, np.float32(stiffness), offsets_m, gaps_m, costs[sender])
        costs[sender] -= log_weights[sender] / sharpness
    energy = np.empty(samples.shape[1], np.float32)
    for n in range(len(energy)):
        least, total = costs[:, n].min(), 0.0
        for sender in range(len(costs)):
            excess = sharpness * (costs[sender, n] - least)
            total += np.exp(-excess) if excess < 10 else 0.0
        energy[n] = least - np.log(total) / sharpness
    return energy


def apf(
    start: Array,
    posterior: Posterior,
    schedule: Schedule,
    random: np.random.Generator,
    parts: Sequence[int] = ALL_PARTS,
) -> Iterator[Array]:
    """The annealed particle filter: each particle is a whole connected body, so an iteration draws as many parts."""
    count, moving = schedule.samples, np.isin(ALL_PARTS, parts)[:, None]
    sockets_m = posterior.potentials.offsets_m[PART_ORIGINS]
    roots_m, turns = np.tile(start[:3, TORSO], (count, 1)), np.tile(relative_turns(start).as_quat(), (count, 1, 1))
    for sharpness, _, step_m, turn_rad in schedule:
        # Moving a few joints at a time, by steps of several sizes, suits 39 dimensions far better than moving all.
        widths = (
            np.exp(random.uniform(np.log(0.2), np.log(1.5), (count, 1, 1)))
            * (random.random((count, len(moving), 1)) < 0.3)
            * moving
        )
        widths[0] = 0
        roots_m = roots_m + 0.4 * step_m * widths[:, TORSO] * random.standard_normal((count, 3))
        nudged = Rotation.from_quat(turns) * Rotation.from_rotvec(
            turn_rad * widths * _TURN_SHARE * random.standard_normal((count, *STANCE_SIGMAS.shape))
        )
        bodies = assemble(roots_m, nudged, sockets_m).astype(np.float32)
        energy = posterior.energy(bodies)
        picks = systematic_picks((-sharpness * energy).astype(np.float32), random.random())
        picks[0] = energy.argmin()
        roots_m, turns = roots_m[picks], nudged.as_quat()[picks]
        yield bodies[picks[0]]
