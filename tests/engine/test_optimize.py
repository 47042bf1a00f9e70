"""The whole-clip fit, on tracks made from known motion."""

import importlib
import inspect
import pkgutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clips import HEIGHT_M
from limbwise import optimize
from limbwise.body import model
from limbwise.body.bones import bones_of
from limbwise.body.pose import STEP_SIZE, Pose
from limbwise.body.skeleton import LIMB_JOINTS, markers
from limbwise.cameras.camera_set import CameraSet
from limbwise.cameras.vanishing_points import Perspective
from limbwise.geometry.camera_path import CameraPath
from limbwise.geometry.rotations import rotation_by
from limbwise.lifting.temporal import lift
from limbwise.methods.fitted_motion import pose_at
from limbwise.optimize.costs.hands import HandsTogether, hands_joined
from limbwise.optimize.costs.limits import JointLimits
from limbwise.optimize.fit import FINE, costs
from limbwise.optimize.initial import initial_state
from limbwise.optimize.problem import Problem
from limbwise.optimize.solver import linearised
from limbwise.optimize.uncertainty import posterior_of
from limbwise.optimize.windows import fit_track
from limbwise.priors.model import bundled
from tracks import RIGID_BONES, RING, TRUE_M, track_of

FRAMES = 7


def problem_of(track):
    cameras = RING[: track.seen.shape[1]]
    ups = [-each.rotation[:, 1] for each in cameras]
    perspectives = tuple(Perspective(each.focal_px, up, 50 * np.eye(3)) for each, up in zip(cameras, ups, strict=True))
    views = CameraSet(tuple(range(len(cameras))), cameras, np.zeros(len(cameras)))
    lifts = lift(track, cameras, ups, bundled().temporal)
    return Problem(track, lifts, views, perspectives, HEIGHT_M, 0 * model.OFFSETS, bundled())


def with_depths(true_m):
    """With the depths that a detector would give: too shallow, and noisy."""
    track, depths = track_of(true_m), (true_m - true_m[:, :1])[:, None, :, 2] / HEIGHT_M
    return replace(track, depths=0.6 * depths + np.random.default_rng(0).normal(0, 0.015, depths.shape))


def error_m(state, true_m):
    errors_m = state.markers_m - state.markers_m[:, :1] - (true_m - true_m[:, :1])
    return np.linalg.norm(errors_m, axis=-1)[:, LIMB_JOINTS].mean()


def perturbed(seed, views):
    """With one view, or with two whose cameras and clocks are all free. Costs that are off by default are on."""
    random, track = np.random.default_rng(seed), track_of(TRUE_M[10 : 10 + FRAMES], RING[:views])
    problem = replace(
        problem_of(replace(track, pinned_px=track.keypoints_px + 9)), keypoint_offsets=0.1 * model.OFFSETS
    )
    if views == 1 and seed % 2:
        turns, positions_m = random.normal(0, 0.002, (2, FRAMES, 3))
        problem = replace(problem, path=CameraPath(rotation_by(turns), positions_m, np.ones(FRAMES)))
    state = replace(initial_state(problem), floor_m=-1.05)
    steps = random.normal(0, 0.4, (FRAMES, STEP_SIZE)) * (np.arange(STEP_SIZE) > 2)
    state = state.moved(steps, {name: random.normal(0, 0.03, size) for name, size in state.shared_sizes.items()})
    off = {name: 0.5 for name, value in vars(problem.settings).items() if not value}
    problem = replace(problem, settings=replace(problem.settings, sliding_m_s=99, **off))
    return random, [*costs(problem, state, FINE), HandsTogether(problem, np.arange(FRAMES) > 2)], state


def test_the_gradients_below_cover_every_cost():
    package = importlib.import_module(f"{optimize.__name__}.costs")
    modules = [
        importlib.import_module(each.name) for each in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ]
    defined = {
        kind
        for module in modules
        for _, kind in inspect.getmembers(module, inspect.isclass)
        if kind.__module__ == module.__name__ and "__call__" in vars(kind)
    }
    _, chosen, state = perturbed(0, 2)
    assert {type(cost) for cost in chosen if cost(state).energy} == defined


@given(st.integers(0, 999), st.integers(1, 2))
def test_every_cost_has_the_gradient_of_its_energy(seed, views):
    random, chosen, state = perturbed(seed, views)
    own = 1e-6 * random.normal(size=(FRAMES, STEP_SIZE))
    shared = {name: 1e-6 * random.normal(size=size) for name, size in state.shared_sizes.items()}
    if state.path:  # It takes the place of the camera's pose.
        del shared["rotation", 0], shared["translation", 0]
    ahead, behind = (state.moved(sign * own, {name: sign * each for name, each in shared.items()}) for sign in (1, -1))
    for cost in chosen:
        normal = linearised([cost(state)], state, list(shared))
        predicted = (normal.border[..., -1] * own).sum() + normal.corner[:, -1] @ np.concatenate([*shared.values()])
        assert predicted == pytest.approx((cost(ahead).energy - cost(behind).energy) / 2, rel=2e-3, abs=1e-9), cost


def dense_system(terms, state, free):
    """The whole Hessian and gradient. The columns are the frames' unknowns, and then the `free` ones."""
    ends = FRAMES * STEP_SIZE + np.cumsum([0, *(state.shared_sizes[name] for name in free)])
    hessian, total = np.zeros((ends[-1], ends[-1])), np.zeros(ends[-1])
    for gradients, curvatures, by_frame, by_shared, stencil in (term.linearise() for term in terms):
        for group, (gradient, curvature) in enumerate(zip(gradients, curvatures, strict=True)):
            row = np.zeros((len(gradient), ends[-1]))
            for frame, factor in enumerate([1] if stencil is None else stencil[group], group):
                own = 0 if by_frame is None else by_frame[frame % len(by_frame)]
                row[:, frame * STEP_SIZE : (frame + 1) * STEP_SIZE] = factor * own
            for place, name in enumerate(free):
                row[:, ends[place] : ends[place + 1]] = by_shared[name][group] if name in by_shared else 0
            hessian += row.T @ (curvature if curvature.ndim == 2 else np.diag(curvature)) @ row
            total += row.T @ gradient
    return hessian, total


@pytest.fixture(scope="module")
def systems():
    _, chosen, state = perturbed(0, 2)
    terms, free = [cost(state) for cost in chosen], [name for name in state.shared_sizes if name != ("rotation", 0)]
    return linearised(terms, state, free), *dense_system(terms, state, free)


def test_the_banded_step_is_the_dense_one(systems):
    normal, hessian, gradient = systems
    dense = -np.linalg.solve(hessian + np.diag(1 + 1e-6 * hessian.diagonal()), gradient)
    own, shared = normal.step(1)
    step = np.concatenate([own.ravel(), *shared.values()])
    # Single precision shows only where the energy is nearly flat, so the difference is weighed by the Hessian.
    assert (step - dense) @ hessian @ (step - dense) < 1e-6 * dense @ hessian @ dense
    np.testing.assert_allclose(step, dense, atol=0.02)


def test_draws_have_the_dense_covariance(systems):
    normal, hessian, _ = systems
    own, shared = normal.draws(4000, np.random.default_rng(0))
    sigmas = np.sqrt(np.diag(np.linalg.inv(hessian + np.diag(0.5 + 1e-5 * hessian.diagonal()))))
    np.testing.assert_allclose(np.vstack([own.reshape(-1, 4000), *shared.values()]).std(1), sigmas, rtol=0.06)


def test_a_knee_that_bends_forward_costs():
    state = initial_state(problem_of(track_of(TRUE_M[:1])))

    def energy(flexion_rad):
        pose = Pose.from_rotations(state.pose.root_m, np.tile(np.eye(3), (1, len(model.SEGMENTS), 1, 1)))
        pose.angles_rad[:, model.segments("left_shin"), 0] = flexion_rad
        return JointLimits(20)(replace(state, pose=pose)).energy

    assert energy(0) == energy(0.8) == 0 < 20 < energy(-0.8)


@pytest.fixture(scope="module")
def whole():
    return fit_track(problem_of(with_depths(TRUE_M)))


def test_the_fit_recovers_depth_with_fixed_lengths(whole):
    assert error_m(whole, TRUE_M) < 0.04 < error_m(initial_state(problem_of(with_depths(TRUE_M))), TRUE_M)
    assert np.linalg.norm(bones_of(whole.markers_m), axis=-1)[:, RIGID_BONES].std(0).max() < 1e-9


def test_windows_leave_no_seam(whole):
    windowed = fit_track(problem_of(with_depths(TRUE_M)), window=50)
    assert error_m(windowed, TRUE_M) < error_m(whole, TRUE_M) + 0.01
    jolts_m = [np.abs(np.diff(state.markers_m[:, :17], 2, axis=0)).max((1, 2)) for state in (whole, windowed)]
    assert (jolts_m[1] - jolts_m[0]).max() < 0.01


def test_a_jump_keeps_its_height():
    time_s = np.arange(60) / 30 - 1
    true_m = TRUE_M[:1] - np.maximum(0.4 - 9.81 / 2 * time_s**2, 0)[:, None, None] * (0, 1, 0)
    state = fit_track(problem_of(with_depths(true_m)))
    assert np.ptp(state.pose.root_m @ state.up) == pytest.approx(0.4, abs=0.03)


def test_a_gap_is_bridged_with_more_uncertainty_and_an_absence_is_not():
    track = with_depths(TRUE_M[:60])
    for values in (track.keypoints_px, track.sigmas, track.depths, track.height_px):
        values[10:20] = np.nan
    track.confidence[10:20] = 0
    problem = problem_of(track.only(np.r_[:40, 50:60]))
    state = fit_track(problem)
    sigmas_m = posterior_of(problem, state, np.random.default_rng(0)).joint_sigmas_m
    assert sigmas_m[15, 3:].mean() > 1.3 * sigmas_m[5, 3:].mean()
    absent = np.isnan(pose_at(problem, state, np.arange(60) / 30).root_m[:, 0])
    assert np.flatnonzero(absent).tolist() == list(range(40, 50))


@pytest.mark.parametrize(("sigma", "joined"), [(0.045, True), (0.006, False)])
def test_only_a_wrist_that_is_plainly_seen_parts_the_hands(sigma, joined):
    turns, pelvis_m = rotation_by(np.outer(np.linspace(0, 2.5, 50), (0, 1, 0))), TRUE_M[0, 0]
    track, (left, right) = track_of((TRUE_M[0] - pelvis_m) @ turns + pelvis_m), markers("wrist")
    state = initial_state(problem_of(track))
    track.keypoints_px[:, 0, right] = track.keypoints_px[:, 0, left]
    track.keypoints_px[23:27, 0, right, 0] += 0.15 * track.height_px[23:27, 0]
    track.sigmas[23:27, 0, right] = sigma
    assert hands_joined(problem_of(track), state).tolist() == [joined] * 50
