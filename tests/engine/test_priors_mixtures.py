"""EM and the Gibbs sampler on cases small enough to have exact answers."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from limbwise.lifting.gibbs import GibbsSampler, GibbsSchedule
from limbwise.priors.em import em, first_guess
from limbwise.priors.mixture import Mixture, constrained
from limbwise.priors.networks import NETWORKS

CHAIN = [(np.array([0]), np.array([], int)), (np.array([1]), np.array([0])), (np.array([2]), np.array([1]))]


def chain_covariance(first_slope, second_slope):
    root = np.linalg.inv(np.eye(3) - np.diag([first_slope, second_slope], -1))
    return root @ np.diag([1, 0.3, 0.5]) @ root.T


TRUE = Mixture(
    np.log([0.3, 0.7]),
    np.array([[-3.0, 2, 0], [3, -1, 1]]),
    np.array([chain_covariance(0.8, -1), chain_covariance(-0.5, 0.6)]),
)


def drawn(count, missing_share, random):
    data = np.array(
        [
            random.multivariate_normal(mean, covariance, count)
            for mean, covariance in zip(TRUE.means, TRUE.covariances, strict=True)
        ]
    )
    data = np.where(random.random((count, 1)) < 0.3, data[0], data[1])
    return np.where(random.random(data.shape) < missing_share, np.nan, data)


def test_em_recovers_a_mixture_of_chains_with_a_third_of_the_values_missing():
    random = np.random.default_rng(0)
    data = drawn(20_000, 0.33, random)
    learned, _ = next(islice(em(data, first_guess(data, data, 2, CHAIN, random)[0], CHAIN, 0), 60, None))
    order = np.argsort(learned.log_weights)
    np.testing.assert_allclose(np.exp(learned.log_weights[order]), [0.3, 0.7], atol=0.015)
    np.testing.assert_allclose(learned.means[order], TRUE.means, atol=0.06)
    np.testing.assert_allclose(learned.covariances[order], TRUE.covariances, atol=0.09)
    np.testing.assert_allclose(learned.precisions[:, 0, 2], 0, atol=1e-9)


def test_em_reaches_the_closed_form_where_one_variable_is_often_hidden():
    data = (
        np.random.default_rng(1).multivariate_normal([1, 2], [[1, 0.8], [0.8, 1]], 400).astype(np.float32).astype(float)
    )
    seen = data[:, 0] < 1.2  # Hidden by the other's value, so the mean of what is seen is biased.
    slope, intercept = np.polyfit(*data[seen].T, 1)
    data[~seen, 1] = np.nan
    learned, _ = next(islice(em(data, Mixture(np.zeros(1), np.zeros((1, 2)), np.eye(2)[None]), None, 0), 200, None))
    assert learned.means[0, 1] == pytest.approx(intercept + slope * data[:, 0].mean(), abs=1e-4)


def test_the_objective_is_the_likelihood_of_what_is_known():
    data = drawn(40, 0.3, np.random.default_rng(2))
    data = data[np.isfinite(data).any(1)]

    def log_density(point):
        known = np.isfinite(point)
        parts = zip(TRUE.means[:, known], TRUE.covariances[:, known][:, :, known], strict=True)
        return logsumexp(TRUE.log_weights + [multivariate_normal(*part).logpdf(point[known]) for part in parts])

    assert next(em(data, TRUE, CHAIN, 0))[1] == pytest.approx(np.mean([log_density(point) for point in data]), abs=1e-5)


@given(seed=st.integers(0, 999), classes=st.integers(1, 12), missing=st.floats(0, 0.5), extras=st.booleans())
def test_the_objective_never_falls(seed, classes, missing, extras):
    random = np.random.default_rng(seed)
    data = drawn(600, missing, random)
    start, candidates = first_guess(data, data, classes if extras else min(classes, 3), CHAIN, random)
    steps = em(data, start, CHAIN, 0.05, 5, candidates) if extras else em(data, start, CHAIN, 0)
    objectives = [objective for _, objective in islice(steps, 15)]
    assert np.diff(objectives).min() > -1e-7 and objectives[-1] > objectives[0]


@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_is_acyclic_and_covers_every_variable_once(name):
    layout, placed = NETWORKS[name], []
    for own, parents in layout.graph:
        assert set(parents) <= set(placed)
        placed += own.tolist()
    assert placed == list(range(layout.size))
    root = np.random.default_rng(0).normal(size=(1, layout.size, 2 * layout.size))
    once = constrained(root @ root.transpose(0, 2, 1), layout.graph)
    np.testing.assert_allclose(constrained(once, layout.graph), once, atol=1e-8)


def exact_posterior(last):
    """Weights, means and covariances of the first two variables in each class, given the third."""
    variance, across = TRUE.covariances[:, 2, 2], TRUE.covariances[:, :2, 2]
    offsets = last - TRUE.means[:, 2]
    weights = np.exp(TRUE.log_weights - offsets**2 / (2 * variance)) / np.sqrt(variance)
    covariances = TRUE.covariances[:, :2, :2] - across[:, :, None] * across[:, None] / variance[:, None, None]
    return weights / weights.sum(), TRUE.means[:, :2] + across * (offsets / variance)[:, None], covariances


def test_plain_gibbs_samples_the_exact_posterior():
    weights, means, covariances = exact_posterior(-0.5)
    states = GibbsSampler(TRUE, 2).chain(
        np.array([np.nan, np.nan, -0.5]), GibbsSchedule(60_000, 0, 1), np.random.default_rng(0)
    )
    mean = weights @ means
    covariance = np.average(covariances + means[:, :, None] * means[:, None], 0, weights) - np.outer(mean, mean)
    np.testing.assert_allclose(states.mean(0), mean, atol=0.05)
    np.testing.assert_allclose(np.cov(states.T), covariance, atol=0.1)


@pytest.mark.parametrize("last", [-2.0, 1.5])
def test_annealing_ends_on_the_likelier_mode(last):
    weights, means, _ = exact_posterior(last)
    states = GibbsSampler(TRUE, 2).chain(
        np.array([np.nan, np.nan, last]), GibbsSchedule(80, 10, 0.85), np.random.default_rng(0)
    )
    np.testing.assert_allclose(states[-1], means[weights.argmax()], atol=0.02)


def test_a_missing_observation_is_integrated_out():
    schedule, values = GibbsSchedule(40_000, 0, 1), np.array([np.nan, np.nan, -0.5])
    weights, means, _ = exact_posterior(-0.5)
    assert GibbsSampler(TRUE, 1).estimate(values, schedule, np.random.default_rng(0))[0] == pytest.approx(
        weights @ means[:, 0], abs=0.06
    )
