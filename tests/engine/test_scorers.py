import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr

from limbwise.body.parts import PARTS
from limbwise.scoring.outlines import silhouette_of


def samples_of(body, part, seed, count=40, step_m=0.04, turn_rad=0.4):
    random = np.random.default_rng(seed)
    turns = Rotation.from_rotvec(random.normal(0, turn_rad, (count, 3))) * Rotation.from_quat(body[3:, part])
    places = body[:3, part] + random.normal(0, step_m, (count, 3))
    return np.ascontiguousarray(np.hstack([places, turns.as_quat()]).T, np.float32)


def with_each(body, part, samples):
    bodies = np.repeat(body[None], samples.shape[1], 0)
    bodies[:, :, part] = samples.T
    return bodies


@given(part=st.integers(0, len(PARTS) - 1), seed=st.integers(0, 999), step_m=st.sampled_from([0.01, 0.2, 1.5]))
def test_incremental_score_is_the_change_in_the_full_score(fitted, part, seed, step_m):
    fitter, fit = fitted
    scorer = fitter.posterior(fit.cutouts).scorer
    samples = samples_of(fit.body, part, seed, step_m=step_m, turn_rad=1)
    added, whole = scorer.score_part(fit.body, part, samples), scorer.score_bodies(with_each(fit.body, part, samples))
    assert np.ptp(whole) > 0.1
    np.testing.assert_allclose(added - added[0], whole - whole[0], atol=2e-3)


@pytest.mark.parametrize("part", [0, 4, 7])
def test_both_scorers_cover_the_same_pixels(fitted, egl, part):
    fitter, fit = fitted
    egl.look([(fit.cutouts[0].window.camera, fit.cutouts[0].evidence.maps)], fitter.shape)
    for body in with_each(fit.body, part, samples_of(fit.body, part, 1, count=3, turn_rad=1)):
        drawn = next(egl.views[0].draw({index: body[:, [index]] for index in range(len(PARTS))})).covered()
        computed = silhouette_of(body, fitter.shape, fit.cutouts[0].window.camera)
        assert (drawn & computed).sum() / (drawn | computed).sum() >= 0.98


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("part", range(len(PARTS)))
def test_both_scorers_rank_samples_alike(fitted, egl, part, alone):
    fitter, fit = fitted
    cpu = fitter.posterior(fit.cutouts).scorer
    egl.look([(fit.cutouts[0].window.camera, fit.cutouts[0].evidence.maps)], fitter.shape)
    samples = samples_of(fit.body, part, 2, count=150)
    expected, rendered = (scorer.score_part(fit.body, part, samples, alone) for scorer in (cpu, egl))
    assert spearmanr(expected, rendered).statistic > 0.97
    assert expected[rendered.argmin()] - expected.min() < 0.25 * expected.std()


def test_both_scorers_agree_on_whole_bodies(fitted, egl):
    fitter, fit = fitted
    cpu = fitter.posterior(fit.cutouts).scorer
    egl.look([(fit.cutouts[0].window.camera, fit.cutouts[0].evidence.maps)], fitter.shape)
    bodies = with_each(fit.body, 6, samples_of(fit.body, 6, 3, count=260))  # more than one atlas holds
    rendered, expected = egl.score_bodies(bodies), cpu.score_bodies(bodies)
    np.testing.assert_allclose(rendered, expected, rtol=0.05)
    assert spearmanr(expected, rendered).statistic > 0.97


def test_hiding_a_limb_earns_nothing(fitted):
    fitter, fit = fitted
    scorer, forearm = fitter.posterior(fit.cutouts).scorer, PARTS.index("left_forearm")
    samples = np.repeat(fit.body[:, [forearm]], 2, 1)
    samples[:3, 1] *= 1.25  # along its ray, to behind the chest
    seen, hidden = scorer.score_part(fit.body, forearm, np.ascontiguousarray(samples))
    assert seen < hidden - 3
