"""The whole-clip fit, on tracks made from known motion."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clips import HEIGHT_M
from limbwise.body.bones import TIPS, bones_of
from limbwise.body.skeleton import LEFT_ANKLE, LEFT_KNEE, READINGS
from limbwise.cameras.camera_set import Rig
from limbwise.optimize.costs.limits import hinge_limits
from limbwise.tracking.sides import true_sides
from limbwise.optimize.solver import _Normal
from limbwise.optimize.state import OWN, PER_VIEW, SHARED
from limbwise.optimize.windows import deviations_m, fit_track, resampled
from tracks import LEVEL, RING, TRUE_M, fit_through, track_of

FIT = fit_through(Rig.lone(LEVEL))


def error_m(state, true_m):
    return np.linalg.norm(state.joints_m - state.joints_m[:, :1] - (true_m - true_m[:, :1]), axis=-1)[:, 3:15].mean()


def perturbed(seed, views):
    """With one view, or with two whose cameras and clocks are all free."""
    random, cameras = np.random.default_rng(seed), RING[:views]
    track, fit = track_of(TRUE_M[10:17], cameras), fit_through(Rig(tuple(range(views)), cameras, np.zeros(views)))
    track = replace(track, clicks_px=track.keypoints_px + 9, fitted_px=track.keypoints_px - 5)
    state, shared = replace(fit.first_guess(track), floor_m=-1.05), random.normal(0, 0.03, SHARED + views * PER_VIEW)
    state = state.moved(random.normal(0, 0.25, (7, OWN)) * (np.arange(OWN) > 2), shared)
    return random, fit.costs(track, state), state, np.ones(len(shared), bool)


@given(st.integers(0, 999), st.integers(1, 2))
def test_every_cost_has_the_gradient_of_its_energy(seed, views):
    random, costs, state, free = perturbed(seed, views)
    own, shared = 1e-6 * random.normal(size=(7, OWN)), 1e-6 * random.normal(size=len(free))
    assert len(costs) == 5 + 6 * views
    for cost in costs:
        normal = _Normal.of([cost(state)], 7, free)
        measured = (cost(state.moved(own, shared)).energy - cost(state.moved(-own, -shared)).energy) / 2
        assert (normal.own_gradient * own).sum() + normal.shared_gradient @ shared == pytest.approx(
            measured, rel=1e-3, abs=1e-9
        )


def test_the_banded_step_is_the_dense_one():
    _, costs, state, free = perturbed(0, 2)
    terms, rows, targets = [cost(state) for cost in costs], [], []
    for residuals, slopes, view in (term.linearise() for term in terms):
        shared = np.r_[:SHARED] if view is None else np.r_[:SHARED, SHARED + view * PER_VIEW + np.arange(PER_VIEW)]
        for knot, block in enumerate(slopes):
            row = np.zeros((len(block), 7 * OWN + len(free)))
            row[:, np.r_[knot * OWN + np.arange(block.shape[1] - len(shared)), 7 * OWN + shared]] = block
            rows.append(row)
            targets.append(residuals[knot])
    free[SHARED : SHARED + 3] = False
    moving = np.append(np.ones(7 * OWN, bool), free)
    jacobian, dense = np.vstack(rows)[:, moving], np.zeros(len(moving))
    dense[moving] = -np.linalg.solve(jacobian.T @ jacobian + np.eye(moving.sum()), jacobian.T @ np.concatenate(targets))
    np.testing.assert_allclose(np.append(*_Normal.of(terms, 7, free).step(1)), dense, atol=1e-6)


def test_a_knee_that_bends_forward_costs():
    state = FIT.first_guess(track_of(TRUE_M[:1]), deepened=False)
    thigh, shin = (list(TIPS).index(joint) for joint in (LEFT_KNEE, LEFT_ANKLE))
    backward = state.directions.copy()
    backward[:, [thigh, shin]] = backward[:, [shin, thigh]]
    assert hinge_limits(state).energy == 0 < 20 < hinge_limits(replace(state, directions=backward)).energy


@pytest.fixture(scope="module")
def whole():
    return fit_track(FIT, track_of(TRUE_M))


def test_the_fit_recovers_depth_with_fixed_lengths(whole):
    assert error_m(whole, TRUE_M) < 0.04 < error_m(FIT.first_guess(track_of(TRUE_M), deepened=False), TRUE_M)
    assert np.linalg.norm(bones_of(whole.joints_m), axis=-1).std(0).max() < 1e-9


def test_windows_leave_no_seam(whole):
    windowed = fit_track(FIT, track_of(TRUE_M), window=50)
    assert error_m(windowed, TRUE_M) < error_m(whole, TRUE_M) + 0.01
    jolts_m = [np.abs(np.diff(state.joints_m, 2, axis=0)).max((1, 2)) for state in (whole, windowed)]
    assert (jolts_m[1] - jolts_m[0]).max() < 0.01


def test_a_jump_keeps_its_height():
    time_s = np.arange(60) / 30 - 1
    true_m = TRUE_M[:1] - np.maximum(0.4 - 9.81 / 2 * time_s**2, 0)[:, None, None] * (0, 1, 0)
    state = fit_track(FIT, track_of(true_m))
    assert np.ptp(state.roots_m @ state.up) == pytest.approx(0.4, abs=0.03)


def test_a_gap_is_bridged_with_more_doubt_and_an_absence_is_not():
    track = track_of(TRUE_M[:60])
    for values in (track.keypoints_px, track.spreads, track.lifted, track.height_px):
        values[10:20] = np.nan
    track = track.only(np.r_[:40, 50:60])
    state = fit_track(FIT, track)
    doubts_m = deviations_m(FIT, track, state, np.random.default_rng(0))
    assert doubts_m[15, 3:].mean() > 1.3 * doubts_m[5, 3:].mean()
    assert np.flatnonzero(np.isnan(resampled(state, track, np.arange(60) / 30).roots_m[:, 0])).tolist() == list(
        range(40, 50)
    )


@given(first=st.integers(1, 50), length=st.integers(1, 6), reading=st.integers(1, len(READINGS) - 1))
def test_a_spell_of_exchanged_sides_is_set_right(first, length, reading):
    true = (TRUE_M - TRUE_M[:, :1])[:60, :, [2, 1]] / HEIGHT_M
    seen = true.copy()
    seen[first : first + length] = true[first : first + length, READINGS[reading]]
    order = true_sides(np.arange(60) / 30, seen, np.full((60, 17), 0.01), np.nan * seen)
    assert np.abs(np.take_along_axis(seen, order[..., None], 1) - true).max() < 0.05
