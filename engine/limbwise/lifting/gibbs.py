"""Annealed Gibbs sampling in a mixture of linear-Gaussian networks."""

from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.compiled import kernel
from limbwise.inputs.options import GIBBS_ITERATIONS
from limbwise.priors.em import invert_block
from limbwise.priors.mixture import Mixture


@dataclass(frozen=True)
class GibbsSchedule:
    """The temperature is 1 when the burn-in ends and changes by `cooling` each iteration; 1 is plain Gibbs."""

    iterations: int = GIBBS_ITERATIONS
    burn_in: int = 12
    cooling: float = 0.9
    class_temperature: float = 1.0  # Above 1, the evidence is trusted less in choosing the class.

    @property
    def temperatures(self) -> Array:
        return np.clip(self.cooling ** (np.arange(self.iterations, dtype=float) - self.burn_in), 1e-6, 1e3)


class GibbsSampler:
    """Infers a network's first `wanted` dimensions from the others, any of which may be missing."""

    def __init__(self, network: Mixture, wanted: int) -> None:
        evidence = network.marginal(np.arange(wanted, network.means.shape[1]))
        self._wanted = wanted
        self._evidence = evidence.log_peaks, evidence.means.astype(np.float32), evidence.precisions.astype(np.float32)
        self._means, self._precisions = network.means, network.precisions
        # Two variables are in each other's Markov blanket exactly where the precision is not zero.
        scales = np.sqrt(np.diagonal(self._precisions, axis1=1, axis2=2))
        self._blankets = np.zeros(self._precisions.shape[1:], bool)
        for precision, scale in zip(self._precisions, scales, strict=True):
            self._blankets |= np.abs(precision) > 1e-6 * np.outer(scale, scale)

    def chain(self, values: Array, schedule: GibbsSchedule, random: np.random.Generator) -> Array:
        """[iteration, wanted]: the state after each sweep. In `values` [dimension], NaN marks the missing."""
        unknown = np.isnan(values)
        unknown[: self._wanted] = True
        values, hidden = np.where(unknown, 0, values).astype(float), np.flatnonzero(unknown)
        log_posterior = _class_posterior(values[self._wanted :], unknown[self._wanted :], *self._evidence)
        temperatures = schedule.temperatures
        # Gumbel noise draws a class for every iteration at once; classes far down the list never win.
        likely = np.flatnonzero(log_posterior > log_posterior.max() - 20 * schedule.class_temperature)
        tempered = log_posterior[likely] / (schedule.class_temperature * np.sqrt(temperatures)[:, None])
        classes = likely[(tempered + random.gumbel(size=tempered.shape)).argmax(1)]
        noise = random.standard_normal((len(temperatures), len(hidden)))
        states = _sweeps(values, hidden, classes, temperatures, noise, self._means, self._precisions, self._blankets)
        return states[:, : self._wanted]

    def estimate(self, values: Array, schedule: GibbsSchedule, random: np.random.Generator) -> Array:
        return self.chain(values, schedule, random)[schedule.burn_in :].mean(0)


@kernel
def _class_posterior(values: Array, missing: Array, log_peaks: Array, means: Array, precisions: Array) -> Array:
    """[class]: log p(class, known values), up to a constant."""
    gaps, size = np.flatnonzero(missing), len(values)
    result, inverse = np.empty(len(means)), np.empty((size, size))
    offsets, pulls = np.empty(size, np.float32), np.empty(size, np.float32)
    for label in range(len(means)):
        for row in range(size):
            offsets[row] = 0 if missing[row] else values[row] - means[label, row]
        distance = 0.0
        for row in range(size):
            pull = np.float32(0)
            for column in range(size):
                pull += precisions[label, row, column] * offsets[column]
            pulls[row] = pull
            distance += pull * offsets[row]
        distance += invert_block(precisions[label], gaps, inverse)
        for row in range(len(gaps)):
            for column in range(len(gaps)):
                distance -= pulls[gaps[row]] * inverse[row, column] * pulls[gaps[column]]
        result[label] = log_peaks[label] - 0.5 * distance
    return result


@kernel
def _sweeps(
    values: Array, hidden: Array, classes: Array, temperatures: Array, noise: Array,
    means: Array, precisions: Array, blankets: Array,
) -> Array:  # fmt: skip
    """Each iteration moves to its class, then redraws every hidden variable given its Markov blanket.

    Given all the joints, a class would never change. So it is drawn given the evidence alone, and the
    joints go with it, keeping their standardised offset from the mode: a move that is always accepted.
    """
    count = len(hidden)
    visited = np.unique(classes)
    factors, modes = np.empty((len(visited), count, count)), np.empty((len(visited), count))
    for slot, label in enumerate(visited):
        _condition(values, hidden, means[label], precisions[label], factors[slot], modes[slot])
    states, offset, last = np.empty((len(classes), count)), np.zeros(count), -1
    for iteration, label in enumerate(classes):
        slot, precision = np.searchsorted(visited, label), precisions[label]
        if last >= 0 and slot != last:
            for row in range(count):
                offset[row] = (factors[last, row:, row] * offset[row:]).sum()
            _solve_transposed(factors[slot], offset)
        for row in range(count):
            own, pull = hidden[row], 0.0
            for column in range(count):
                if column != row and blankets[own, hidden[column]]:
                    pull += precision[own, hidden[column]] * offset[column]
            sigma = np.sqrt(temperatures[iteration] / precision[own, own])
            offset[row] = sigma * noise[iteration, row] - pull / precision[own, own]
        states[iteration], last = modes[slot] + offset, slot
    return states


@kernel
def _condition(values: Array, hidden: Array, mean: Array, precision: Array, factor: Array, mode: Array) -> None:
    """Write the Cholesky factor of the hidden variables' precision, and their mode given the known ones."""
    offsets = values - mean
    offsets[hidden] = 0
    for row in range(len(hidden)):
        for column in range(row + 1):
            rest = precision[hidden[row], hidden[column]]
            for inner in range(column):
                rest -= factor[row, inner] * factor[column, inner]
            factor[row, column] = np.sqrt(rest) if row == column else rest / factor[column, column]
        rest = 0.0
        for column in range(len(offsets)):
            rest -= precision[hidden[row], column] * offsets[column]
        for inner in range(row):
            rest -= factor[row, inner] * mode[inner]
        mode[row] = rest / factor[row, row]
    _solve_transposed(factor, mode)
    mode += mean[hidden]


@kernel
def _solve_transposed(factor: Array, vector: Array) -> None:
    for row in range(len(vector) - 1, -1, -1):
        vector[row] /= factor[row, row]
        for column in range(row):
            vector[column] -= factor[row, column] * vector[row]
