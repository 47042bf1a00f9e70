"""New samples of one part, drawn from its own weighted samples and its neighbours'."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import PART_ORIGINS, PART_PARENTS
from limbwise.compiled import (
    HALF,
    ONE,
    ZERO,
    add,
    dot,
    inlined,
    kernel,
    orientation,
    placed,
    position,
    rotate,
    scale,
    subtract,
    turned,
    vector,
)
from limbwise.particles.samplers.potentials import adjacent

_WIDTHS = np.array([1, 0.4, 1, 0.15, 0.5], np.float32)  # Several step sizes at once suit more kinds of evidence.
_LOG_WIDTHS = np.log(_WIDTHS)
_FAR_EVERY = 7
_FAR_TURN_RAD = np.float32(0.9)
_NEIGHBOUR_STEP = np.float32(0.4)


@kernel
def propose(
    body: Array,
    part: int,
    sets: Array,
    noise: Array,
    step_m: float,
    turn_rad: float,
    offsets_m: Array,
    capsules_m: Array,
) -> tuple[Array, Array]:
    """Samples [7, n] and the log density [n] with which each was drawn, up to a constant.

    `sets` [part, 7, n] are equally weighted, and `noise` is [6, n] standard normal. Half of the samples
    turn about a point on their own axis. The others hang on the joint of a neighbour's sample, and a
    few of those turn far, to find a limb that is lost. The first is the present estimate.
    """
    count = sets.shape[2]
    neighbours = [other for other in range(len(PART_PARENTS)) if adjacent(part, other)]
    # Per sample: the point that it turns about, in its own frame and in the world; its step; its turn.
    plan = np.empty((8, count), np.float32)
    log_density = np.empty(count, np.float32)
    own, tip = sets[part], vector(capsules_m[part + 1, 1])
    log_far = np.float32(np.log(_FAR_TURN_RAD / turn_rad))
    for n in range(count):
        width, log_width = _WIDTHS[n % len(_WIDTHS)], _LOG_WIDTHS[n % len(_WIDTHS)]
        step, turn, log_density[n] = np.float32(step_m) * width, np.float32(turn_rad) * width, -6 * log_width
        if n % 2:
            pivot = scale((ZERO, tip[1], tip[2]), HALF * np.float32(n // 2 % 3))
            anchor = placed(own, n, pivot)
        else:
            neighbour = neighbours[n // 2 % len(neighbours)]
            if neighbour == PART_PARENTS[part]:
                pivot, anchor = (ZERO, ZERO, ZERO), placed(sets[neighbour], n, vector(offsets_m[PART_ORIGINS[part]]))
            else:
                pivot, anchor = vector(offsets_m[PART_ORIGINS[neighbour]]), position(sets[neighbour], n)
            step *= _NEIGHBOUR_STEP
            log_density[n] -= 3 * np.log(_NEIGHBOUR_STEP)
            if part and n % _FAR_EVERY == 0:
                turn = _FAR_TURN_RAD
                log_density[n] += 3 * (log_width - log_far)
        plan[0, n], plan[1, n], plan[2, n] = pivot
        plan[3, n], plan[4, n], plan[5, n] = anchor
        plan[6, n], plan[7, n] = step, turn
    samples = _perturbed(own, plan, noise, log_density)
    samples[:, 0] = body[:, part]
    return samples, log_density


@inlined
def _perturbed(own: Array, plan: Array, noise: Array, log_density: Array) -> Array:
    samples = np.empty_like(own)
    for n in range(own.shape[1]):
        twist = noise[3, n], noise[4, n], noise[5, n]
        samples[3, n], samples[4, n], samples[5, n], samples[6, n] = turned(
            orientation(own, n), scale(twist, plan[7, n])
        )
    for n in range(own.shape[1]):
        anchor = add((plan[3, n], plan[4, n], plan[5, n]), scale(position(noise, n), plan[6, n]))
        samples[0, n], samples[1, n], samples[2, n] = subtract(
            anchor, rotate(orientation(samples, n), position(plan, n))
        )
    for n in range(own.shape[1]):
        step, twist = position(noise, n), (noise[3, n], noise[4, n], noise[5, n])
        log_density[n] -= HALF * (dot(step, step) + dot(twist, twist))
    return samples


@kernel
def systematic_picks(log_weights: Array, uniform: float) -> Array:
    """[n] indices that turn weighted samples into equally weighted ones."""
    count, peak = len(log_weights), log_weights.max()
    weights = np.empty(count, np.float32)
    for n in range(count):
        weights[n] = np.exp(log_weights[n] - peak) if log_weights[n] - peak > -12 else ZERO
    stride = weights.sum() / count
    picks = np.empty(count, np.int64)
    source, passed = 0, weights[0] * ONE
    for n in range(count):
        while passed <= (n + uniform) * stride and source < count - 1:
            source += 1
            passed += weights[source]
        picks[n] = source
    return picks


@kernel
def reweigh(
    body: Array,
    part: int,
    sets: Array,
    samples: Array,
    energy: Array,
    log_density: Array,
    sharpness: float,
    uniform: float,
) -> None:
    """Make the best sample the part's estimate, and resample its set by exp(-sharpness * energy) / density."""
    body[:, part] = samples[:, energy.argmin()]
    picks = systematic_picks(-np.float32(sharpness) * energy - log_density, uniform)
    for row in range(7):
        for n in range(len(picks)):
            sets[part, row, n] = samples[row, picks[n]]
