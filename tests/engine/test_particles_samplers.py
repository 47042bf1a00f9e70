from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from clips import CAMERA, HEIGHT_M, TRUE_PX
from limbwise.body.assembly import assemble
from limbwise.body.parts import PARTS, Shape
from limbwise.body.skeleton import RIGHT_WRIST
from limbwise.particles.joint_preferences import CONES, STANCE
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.particles.samplers.potentials import Potentials, anchors, body_energy, part_energy
from limbwise.particles.samplers.proposals import propose, reweigh, systematic_picks
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.samplers.search import final, recover_limbs

SHAPE = Shape(1.7)
ROOT_M = np.array([0.0, 0, 4])


def posed(**turns):
    rotations = STANCE.copy()
    for name, turn in turns.items():
        rotations[PARTS.index(name)] = turn
    return assemble(ROOT_M, Rotation.from_rotvec(rotations), SHAPE.sockets_m).astype(np.float32)


def energy(body, *anchor_sets):
    return body_energy(body[None], *Potentials.of(SHAPE, *anchor_sets))[0]


def test_potentials_punish_gaps_bent_back_knees_and_penetration():
    easy = energy(posed())
    apart = posed()
    apart[0, PARTS.index("left_foot")] += 0.05
    assert energy(apart) > easy + 20
    assert energy(posed(left_shin=(-0.8, 0, 0))) > easy + 20
    assert energy(posed(left_shin=(1.5, 0, 0))) == pytest.approx(easy, abs=0.5)
    assert energy(posed(left_upper_arm=(0, 0, -0.5), left_forearm=(0, 0, 0))) > easy + 10


def test_cone_kernel_matches_the_plain_residuals():
    turns = STANCE.copy()
    turns[[1, 8]] = (1.2, 0, 0), (-0.6, 0.5, 0)
    rotations = Rotation.from_rotvec(turns)
    body = assemble(ROOT_M, rotations, SHAPE.sockets_m).astype(np.float32)
    assert energy(body) == pytest.approx((CONES.residuals(rotations.as_matrix()) ** 2).sum(), rel=1e-3)


def test_an_anchor_is_robust_and_blind_along_its_ray():
    body = posed()
    point_m = np.full((17, 3), np.nan)
    point_m[RIGHT_WRIST] = 1.3 * SHAPE.joints_m(body)[RIGHT_WRIST]
    assert energy(body, anchors(np.zeros(3), point_m, 0.01, 1e3, 9)) == pytest.approx(energy(body), abs=0.01)
    assert energy(body, anchors(np.zeros(3), point_m + np.array([2, 0, 0]), 0.01, 1e3, 9)) == pytest.approx(
        energy(body) + 9, abs=0.1
    )


@given(st.lists(st.floats(-8, 0), min_size=2, max_size=60), st.floats(0, 0.999))
def test_resampling_keeps_each_weight_within_one_sample(log_weights, uniform):
    weights = np.exp(log_weights) / np.exp(log_weights).sum()
    counts = np.bincount(systematic_picks(np.array(log_weights, np.float32), uniform), minlength=len(weights))
    assert np.abs(counts - len(weights) * weights).max() < 1.001


def test_reweighting_recovers_a_known_marginal():
    """A foot tied to a still shin is Gaussian about the ankle, whatever the proposal's own width."""
    body, foot, random = posed(), PARTS.index("left_foot"), np.random.default_rng(0)
    potentials = Potentials.of(SHAPE)
    sets, variances = np.repeat(body.T[:, :, None], 2000, 2), []
    for _ in range(40):
        noise = random.standard_normal((6, 2000), np.float32)
        samples, log_density = propose(body, foot, sets, noise, 0.05, 0.6, *potentials[:2])
        costs = part_energy(body, foot, samples, 1.0, True, *potentials)
        reweigh(body.copy(), foot, sets, samples, costs, log_density, 0.2, random.random())
        variances.append(((sets[foot, :3].T - body[:3, foot]) ** 2).mean())
    assert np.sqrt(np.mean(variances)) == pytest.approx(potentials.gaps_m[foot] / np.sqrt(2 * 0.2), rel=0.15)


def test_schedule_cools_and_stiffens():
    sharpness, stiffness, step_m, _ = np.array(list(Schedule(1.7))).T
    np.testing.assert_allclose(sharpness[:-1] / sharpness[1:], 0.9)
    np.testing.assert_allclose(step_m * np.sqrt(sharpness), step_m[0] * np.sqrt(sharpness[0]))
    assert stiffness[0] < 0.01 and stiffness[-1] == 1


def error_px(fitter, body):
    return np.linalg.norm(CAMERA.project(fitter.shape.joints_m(body))[3:15] - TRUE_PX[96, 3:], axis=1)


@pytest.mark.parametrize(("renderer", "starts"), [("cpu", 9), ("egl", 5)])
def test_converges_from_twenty_pixels_off(fitted, renderer, starts, request):
    fitter, fit = fitted
    if renderer == "egl":
        fitter = replace(fitter, scorer=request.getfixturevalue("egl"))
    posterior, random, errors = fitter.posterior(fit.patches), np.random.default_rng(1), []
    for _ in range(starts):
        start, angles = fit.body.copy(), random.uniform(0, 2 * np.pi, len(PARTS))
        start[:2] += 20 * fit.body[2, 0] / CAMERA.focal_px * np.array([np.cos(angles), np.sin(angles)])
        # Not the shoulders: the example's rig has them 3 cm under the anatomical centres.
        errors.append(error_px(fitter, final(amdmc(start, posterior, Schedule(HEIGHT_M), random)))[2:].mean())
    assert np.median(errors) < 7 and min(errors) < 5.5


def test_recovers_a_lost_arm(fitted):
    fitter, fit = fitted
    lost = fit.body.copy()
    for part in (2, 4):  # The left arm points away from the chest that it lies on.
        lost[3:, part] = (Rotation.from_euler("z", -2) * Rotation.from_quat(lost[3:, part])).as_quat()
    lost[:3, 4] = lost[:3, 2] + Rotation.from_quat(lost[3:, 2]).apply(fitter.shape.sockets_m[4].astype(float))
    assert error_px(fitter, lost)[4] > 40
    posterior, schedule = fitter.posterior(fit.patches), replace(Schedule(HEIGHT_M), iterations=60)
    random = np.random.default_rng(0)
    found = [
        error_px(fitter, recover_limbs(lost, posterior, fitter.shape, amdmc, schedule, random))[4] for _ in range(5)
    ]
    assert np.median(found) < 10
