"""Expectation maximisation for a mixture of linear-Gaussian networks, from data with missing values."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from limbwise.arrays import Array
from limbwise.compiled import kernel
from limbwise.priors.mixture import Graph, Mixture, constrained

_NEGLIGIBLE = 1e-6  # responsibility below which a point is left out of a class's statistics
_CLUSTER_ROUNDS, _CANDIDATES = 8, 8


def em(
    data: Array,
    start: Mixture,
    graph: Graph | None,
    blur: Array | float,
    prior_points: float = 0.0,
    candidates: Array | None = None,
) -> Iterator[tuple[Mixture, float]]:
    """Each step's mixture with its objective per point, which never falls. NaN in `data` [point, d] is missing.

    With no extras the objective is the log-likelihood. With `blur`, each class's density has the factor
    exp(-trace(precision blur^2) / 2), as if the data were jittered by that much, so no variance collapses.
    `prior_points` draws small classes toward the start's mean covariance, with the weight of that many points.
    `candidates` [point, few] are the only classes that a point may belong to, which saves most of the work.
    """
    classes, size = start.means.shape
    missing = np.isnan(data)
    order = np.lexsort(np.packbits(missing, axis=1).T)  # Runs of one pattern share a factorisation.
    missing, data = missing[order], np.nan_to_num(data[order]).astype(np.float32)
    candidates = np.tile(np.arange(classes), (len(data), 1)) if candidates is None else candidates[order]
    members = [np.nonzero(candidates == label) for label in range(classes)]
    jitter = np.eye(size) * np.square(blur)
    typical = np.average(start.covariances, 0, np.exp(start.log_weights)) + jitter
    mixture = Mixture(start.log_weights, start.means, start.covariances + (0 if graph else jitter))
    while True:
        precisions = mixture.precisions
        log_peaks = mixture.log_peaks - 0.5 * np.einsum("cij,ij->c", precisions, jitter)
        log_joint = np.empty(candidates.shape)
        for label, (points, slots) in enumerate(members):
            offsets, precision = (data[points] - mixture.means[label]) * ~missing[points], precisions[label]
            log_joint[points, slots] = log_peaks[label] + _log_marginals(
                offsets, offsets @ precision, missing[points], precision
            )
        log_likelihoods = logsumexp(log_joint, axis=1, keepdims=True)
        log_prior = mixture.log_peaks - mixture.log_weights - 0.5 * np.einsum("cij,ij->c", precisions, typical)
        yield mixture, float((log_likelihoods.sum() + prior_points * log_prior.sum()) / len(data))

        responsibilities = np.exp(log_joint - log_likelihoods)
        totals, means, scatters = np.empty(classes), mixture.means.copy(), np.empty_like(mixture.covariances)
        for label, (points, slots) in enumerate(members):
            weights = responsibilities[points, slots]
            points, weights = points[weights > _NEGLIGIBLE], weights[weights > _NEGLIGIBLE]
            offsets, totals[label] = (data[points] - means[label]) * ~missing[points], weights.sum() + _NEGLIGIBLE
            covariance = _complete(offsets, offsets @ precisions[label], missing[points], precisions[label], weights)
            shift = weights @ offsets / totals[label]
            means[label] += shift
            scatters[label] = (weights * (offsets - shift).T) @ (offsets - shift) + covariance + totals[label] * jitter
        covariances = (scatters + (prior_points + _NEGLIGIBLE) * typical) / (totals + prior_points)[:, None, None]
        mixture = Mixture(
            np.log(totals / totals.sum()), means, constrained(covariances, graph) if graph else covariances
        )


def first_guess(
    data: Array, keys: Array, classes: int, graph: Graph | None, random: np.random.Generator
) -> tuple[Mixture, Array]:
    """A class for each k-means cluster of `keys`, all with one covariance; and each point's nearest classes."""
    data, keys = (np.where(np.isnan(values), _means(values), values).astype(np.float32) for values in (data, keys))
    centres = keys[random.choice(len(keys), classes, replace=False)]
    for _ in range(_CLUSTER_ROUNDS):
        labels = np.unique((2 * keys @ centres.T - (centres**2).sum(1)).argmax(1), return_inverse=True)[1]
        counts = np.bincount(labels)
        averaging = sparse.csr_array((1 / counts[labels], (labels, np.arange(len(keys)))))
        centres = (averaging @ keys).astype(np.float32)
    means = averaging @ data
    within = data - means[labels]
    covariances = np.tile(within.T @ within / len(data) + np.diag(1e-2 * data.var(0) + 1e-5), (len(means), 1, 1))
    few = min(_CANDIDATES, len(means))
    nearest = [
        np.argpartition((centres**2).sum(1) - 2 * rows @ centres.T, few - 1)[:, :few].copy()
        for rows in np.array_split(keys, 32)
    ]
    mixture = Mixture(np.log(counts / len(data)), means, constrained(covariances, graph) if graph else covariances)
    return mixture, np.concatenate(nearest)


def _means(values: Array) -> Array:
    return np.nansum(values, 0) / np.maximum(np.isfinite(values).sum(0), 1)


@kernel
def invert_block(precision: Array, dimensions: Array, inverse: Array) -> float:
    """Invert a precision's block on `dimensions` into the corner of `inverse`. Returns its log determinant."""
    count, log_determinant = len(dimensions), 0.0
    for row in range(count):
        for column in range(count):
            inverse[row, column] = precision[dimensions[row], dimensions[column]]
    for pivot in range(count):  # Gauss-Jordan, which a positive definite matrix allows without exchanges
        scale = 1 / inverse[pivot, pivot]
        log_determinant -= np.log(scale)
        inverse[pivot, pivot] = 1
        for column in range(count):
            inverse[pivot, column] *= scale
        for row in range(count):
            if row != pivot:
                factor, inverse[row, pivot] = inverse[row, pivot], 0
                for column in range(count):
                    inverse[row, column] -= factor * inverse[pivot, column]
    return log_determinant


@kernel
def _differs(missing: Array, point: int) -> bool:
    changes = 0 if point else 1
    for dimension in range(missing.shape[1]):
        changes += missing[point, dimension] != missing[max(point - 1, 0), dimension]
    return changes > 0


@kernel
def _log_marginals(offsets: Array, pulls: Array, missing: Array, precision: Array) -> Array:
    """[point]: log density of the known values, less that at the mean. `pulls` is offsets @ precision."""
    result, inverse = np.empty(len(offsets)), np.empty_like(precision)
    gaps, log_volume = np.empty(0, np.int64), 0.0
    for point in range(len(offsets)):
        if _differs(missing, point):
            gaps = np.flatnonzero(missing[point])
            log_volume = 0.5 * (len(gaps) * np.log(2 * np.pi) - invert_block(precision, gaps, inverse))
        distance = 0.0
        for dimension in range(offsets.shape[1]):
            distance += offsets[point, dimension] * pulls[point, dimension]
        for row in range(len(gaps)):
            for column in range(len(gaps)):
                distance -= pulls[point, gaps[row]] * inverse[row, column] * pulls[point, gaps[column]]
        result[point] = log_volume - 0.5 * distance
    return result


@kernel
def _complete(offsets: Array, pulls: Array, missing: Array, precision: Array, weights: Array) -> Array:
    """Fill the missing offsets with their expectations. Returns the weighted sum of their covariances."""
    covariance, inverse = np.zeros_like(precision), np.empty_like(precision)
    gaps = np.empty(0, np.int64)
    for point in range(len(offsets)):
        if _differs(missing, point):
            gaps = np.flatnonzero(missing[point])
            invert_block(precision, gaps, inverse)
        for row in range(len(gaps)):
            for column in range(len(gaps)):
                offsets[point, gaps[row]] -= inverse[row, column] * pulls[point, gaps[column]]
                covariance[gaps[row], gaps[column]] += weights[point] * inverse[row, column]
    return covariance
