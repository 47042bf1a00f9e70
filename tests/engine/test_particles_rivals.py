"""What lets the samplers leave a wrong fit: rivals, the floor, the face, and the costs of a path."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from clips import CAMERA, TRUE_PX, WALK_CAMERAS, WALK_TRUTH
from limbwise.body import skeleton as sk
from limbwise.body.assembly import assemble
from limbwise.body.bones import TIPS
from limbwise.body.parts import LIMBS, PART_ORIGINS, PARTS, Shape, shifted
from limbwise.geometry.camera import Camera
from limbwise.media.picture import Picture
from limbwise.methods.leg_sides import with_leg_swaps_resolved
from limbwise.particles.fitter import Fit
from limbwise.particles.hypotheses import Forecast, Hypothesis
from limbwise.particles.joint_preferences import STANCE
from limbwise.particles.lift import ImagePoints
from limbwise.particles.rivals import LEGS, exchanged, fresh_bodies, turn_between_rad
from limbwise.particles.samplers.ground import Ground
from limbwise.particles.samplers.postures import drawn_limbs, reaching
from limbwise.particles.samplers.schedule import Schedule
from limbwise.priors.model import bundled
from limbwise.silhouettes.background import Background
from limbwise.silhouettes.occluders import occluders_of
from limbwise.tracking.track import Track

SHAPE, UP = Shape(1.7), np.array([0.0, -1, 0])


def standing(heading_rad=0.0, swing_rad=0.0, x_m=0.0):
    """Upright before the camera, with the left thigh ahead by `swing_rad` and the right one behind."""
    turns = STANCE.copy()
    turns[0] = Rotation.from_euler("yx", [heading_rad, np.pi]).as_rotvec()
    turns[[PARTS.index("left_thigh"), PARTS.index("right_thigh")], 0] += -swing_rad, swing_rad
    return assemble(np.array([x_m, 0.3, 4]), Rotation.from_rotvec(turns), SHAPE.sockets_m).astype(np.float32)


@settings(max_examples=20)
@given(st.floats(-3, 3), st.integers(0, 999))
def test_reaching_keeps_the_trunk_and_the_bones_and_comes_nearer(heading_rad, seed):
    joints_m = SHAPE.joints_m(standing(heading_rad))
    points_px = CAMERA.project(joints_m) + np.random.default_rng(seed).normal(0, 8, (len(joints_m), 2))
    [moved_m] = reaching(joints_m[None], CAMERA, points_px[None], SHAPE)
    lengths_m = np.linalg.norm(moved_m[TIPS] - moved_m[np.array(sk.PARENTS)[TIPS]], axis=1)
    np.testing.assert_allclose(lengths_m, np.linalg.norm(SHAPE.offsets_m[TIPS], axis=1), atol=1e-5)
    np.testing.assert_array_equal(moved_m[sk.HIPS + sk.SHOULDERS], joints_m[sk.HIPS + sk.SHOULDERS])
    after, before = (np.linalg.norm(CAMERA.project(each) - points_px, axis=1)[TIPS] for each in (moved_m, joints_m))
    assert after.mean() < before.mean()


@pytest.mark.parametrize("limb", LIMBS)
def test_drawn_limbs_hang_together_on_the_torso(limb):
    bodies = np.repeat(standing(2.0)[None], 50, 0)
    bodies[:, :, limb] = drawn_limbs(bundled(), bodies[0], limb, SHAPE, 50, np.random.default_rng(0)).T
    joints_m = SHAPE.joints_m(bodies)
    np.testing.assert_allclose(joints_m[:, PART_ORIGINS], bodies[:, :3].mT, atol=1e-4)
    assert joints_m[:, TIPS[limb[-1] - 1]].std(0).min() > 0.03


def test_fresh_bodies_undo_a_fit_that_faces_away(fitted):
    fitter, fit = fitted
    away = fit.body.copy()
    half_turn = Rotation.from_euler("y", np.pi)
    away[:3] = (half_turn.apply((away[:3] - away[:3, :1]).T.astype(float)) + away[:3, 0]).T
    away[3:] = (half_turn * Rotation.from_quat(away[3:].T)).as_quat().T
    fresh = fresh_bodies(fitter, CAMERA, away, 150)
    best = fresh[fitter.posterior(fit.patches).energy(fresh).argmin()]
    facing = fit.patches[0].facing_costs(fit.body, fitter.shape, fitter.shape.joints_m(np.array([fit.body, away])))
    assert facing[1] > facing[0] + 10
    assert turn_between_rad(fitter.shape.joints_m(fresh), fit.joints_m).min() < 0.4
    assert np.linalg.norm(best[:2, 0] - fit.body[:2, 0]) < 0.25


def test_exchanging_the_legs_twice_brings_them_back(fitted):
    fitter, fit = fitted
    posterior, schedule = fitter.posterior(fit.patches), Schedule.for_tracking(fitter.shape.height_m)
    once = exchanged(fitter, CAMERA, fit.body, LEGS, posterior, schedule)
    twice = exchanged(fitter, CAMERA, once, LEGS, posterior, schedule)
    ankles_px = CAMERA.project(fitter.shape.joints_m(np.array([once, twice]))[:, sk.ANKLES])
    assert np.abs(ankles_px - TRUE_PX[96, [sk.ANKLES[::-1], sk.ANKLES]]).max() < 10


def test_the_floor_resists_sinking_more_than_jumping_and_less_far_from_the_foothold():
    body = standing()
    ground = Ground(UP, np.radians(5), SHAPE.height_m).under(body)
    moves_m = np.array([(0, 0, 0), (0.5, 0, 1), 0.3 * UP, -0.3 * UP])
    there, along, aloft, sunk = ground.near(body).energy(shifted(body, moves_m))
    assert there == pytest.approx(0, abs=0.01) and along == pytest.approx(0, abs=0.01) and 5 < aloft < sunk
    assert ground.near(shifted(body, np.array([0, 0, 3.0]))).energy(shifted(body, moves_m))[3] < sunk / 2
    foot, energy = PARTS.index("left_foot"), np.zeros(len(moves_m), np.float32)
    one_moved = np.repeat(body[None], len(moves_m), 0)
    one_moved[:, :3, foot] += moves_m
    ground.near(body).add(body, foot, one_moved[..., foot].T, energy)
    np.testing.assert_allclose(energy, ground.near(body).energy(one_moved), atol=1e-3)


@pytest.mark.parametrize("direction", [1, -1])
def test_legs_that_meet_are_expected_to_pass_each_other(direction):
    def fit_at(step):
        body = standing(-np.pi / 2, 0.2 * step, -0.16 * step)
        return Fit(body, SHAPE.joints_m(body), (), *np.zeros((3, 1)))

    last = Hypothesis(-0.13 * direction, fit_at(-direction)).followed_by(0, fit_at(0))
    passed_m = fit_at(direction).joints_m
    turned_back_m = SHAPE.joints_m(standing(-np.pi / 2, -0.2 * direction, -0.16 * direction))
    forecast = Forecast(last, 0.13 * direction, [ImagePoints(CAMERA, CAMERA.project(last.joints_m), 1e3)])
    passed, turned_back = forecast.costs(np.array([passed_m, turned_back_m]), SHAPE.height_m)
    assert passed < turned_back - 10


@pytest.mark.parametrize("pillar", [slice(150, 180), slice(0, 0)])
def test_a_pillar_shows_as_a_gap_in_the_trail(pillar):
    size, scene = (320, 240), np.full((240, 320, 3), 150, np.uint8)

    def walker_at(x_px):
        pixels = scene.copy()
        pixels[50:200, x_px : x_px + 25] = 200, 30, 30
        pixels[:, pillar] = scene[:, pillar]
        return Picture.covering(pixels, size)

    background = Background.from_picture(Picture.covering(scene, size), size, size)
    found = occluders_of(map(walker_at, range(40, 260, 20)), Camera.typical(size), background, 150)
    if pillar.stop:
        columns = np.flatnonzero(found.whole()[120] > 0.5)
        assert abs(columns[0] - pillar.start) <= 3 and abs(columns[-1] - pillar.stop) <= 3
    else:
        assert found is None


@pytest.mark.parametrize("wrong", [slice(0, 0), slice(9, None)])
def test_legs_that_were_exchanged_for_good_are_put_back(wrong):
    camera, true_m = WALK_CAMERAS[0], np.full((20, len(sk.MARKERS), 3), np.nan)
    true_m[:, :15] = np.array(WALK_TRUTH["xyz_m"])[:80:4]
    true_px, given_px, each = camera.project(true_m), camera.project(true_m), np.ones((20, 1))
    given_px[wrong] = true_px[wrong][:, sk.SIDE_SWAPS[1]]
    known, height_px = np.isfinite(given_px[:, None, :, 0]), 1.66 * camera.focal_px / camera.depths_m(true_m[:, :1])
    track = Track(
        np.arange(20) * 4 / 30, np.arange(20) > 0, given_px[:, None], np.where(known, 0.008, np.nan), 1.0 * known,
        np.nan * known, height_px, np.nan * given_px[:, None], each, each > 0,
    )  # fmt: skip
    settled = with_leg_swaps_resolved(track, camera, bundled().temporal, np.arange(20) == 0, lambda: None)
    mistaken = np.nanmax(np.abs(settled.keypoints_px[:, 0] - true_px), (1, 2)) > 0
    assert set(np.flatnonzero(mistaken)) <= {8}  # There the ankles meet.
