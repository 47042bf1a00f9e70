"""Forward kinematics, its derivatives and its inverse."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.inverse_kinematics import pose_through
from limbwise.body.pose import JOINT_ANGLES, STEP_SIZE, Pose
from limbwise.geometry.rotations import rotation_by, rotation_vectors
from tracks import SIZES_M, TRUE_POSE

SEEDS = st.integers(0, 999)
UPRIGHT = np.tile(np.eye(3), (1, len(model.SEGMENTS), 1, 1))


def random_body(seed):
    random = np.random.default_rng(seed)
    angles_rad = random.normal(0, 0.6, (3, STEP_SIZE))[:, JOINT_ANGLES]
    pose = Pose.from_free_angles(random.normal(size=(3, 3)), Rotation.random(3, rng=random).as_matrix(), angles_rad)
    return random, pose, SIZES_M * random.uniform(0.8, 1.2, len(model.SIZES))


def at(pose, name):
    return pose.markers_m(np.ones(len(model.SIZES)))[0, sk.MARKERS.index(name)]


def test_at_rest_the_body_stands_and_in_the_t_pose_its_arms_are_level():
    rest, spread = (Pose.from_rotations(np.zeros((1, 3)), each) for each in (UPRIGHT, model.T_POSE[None]))
    np.testing.assert_allclose(rest.markers_m(np.ones(len(model.SIZES)))[0], model.REST_MARKERS, atol=1e-12)
    assert 0.92 < at(rest, "left_eye")[1] - at(rest, "left_ankle")[1] + model.ANKLE_HEIGHT < 0.95
    for side, outward in (("left", 1), ("right", -1)):
        np.testing.assert_allclose(at(rest, f"{side}_wrist") - at(rest, f"{side}_shoulder"), (0, -0.317, 0), atol=0.01)
        reach = at(spread, f"{side}_wrist") - at(spread, f"{side}_shoulder")
        np.testing.assert_allclose(reach, (0.317 * outward, 0, 0), atol=0.01)


def test_a_bent_knee_moves_its_own_ankle_back_and_nothing_above_it():
    rotations = UPRIGHT.copy()
    rotations[:, model.segments("left_shin", "left_foot")] = rotation_by([np.pi / 2, 0, 0])
    pose = Pose.from_rotations(np.zeros((1, 3)), rotations)
    moved = np.linalg.norm(pose.markers_m(np.ones(len(model.SIZES)))[0] - model.REST_MARKERS, axis=1) > 1e-9
    expected = {f"left_{name}" for name in ("ankle", "heel", "toe", "big_toe", "small_toe")}
    assert set(np.array(sk.MARKERS)[moved]) == expected
    np.testing.assert_allclose(at(pose, "left_ankle") - at(pose, "left_knee"), (0, 0, -0.243), atol=0.01)


@given(SEEDS)
def test_markers_keep_their_distance_from_their_segment_s_origin(seed):
    _, pose, sizes_m = random_body(seed)
    markers_m = pose.markers_m(sizes_m)
    lengths_m = np.linalg.norm(markers_m - markers_m[:, model.ORIGINS[model.CARRIERS]], axis=-1)
    expected_m = np.linalg.norm(model.OFFSETS, axis=1) * sizes_m[model.MARKER_SIZES]
    np.testing.assert_allclose(lengths_m - expected_m, 0, atol=1e-12)


@given(SEEDS)
def test_the_jacobians_are_the_finite_differences(seed):
    random, pose, sizes_m = random_body(seed)
    steps, size_steps = 1e-6 * random.normal(size=(3, STEP_SIZE)), 1e-6 * random.normal(size=len(sizes_m))
    by_step, by_size = pose.jacobians(sizes_m)
    ahead, behind = pose.moved(steps), pose.moved(-steps)
    measured_m = (ahead.markers_m(sizes_m) - behind.markers_m(sizes_m)) / 2
    np.testing.assert_allclose(np.einsum("fmas,fs->fma", by_step, steps), measured_m, atol=1e-12)
    measured_m = (pose.markers_m(sizes_m * np.exp(size_steps)) - pose.markers_m(sizes_m * np.exp(-size_steps))) / 2
    np.testing.assert_allclose(by_size @ size_steps, measured_m, atol=1e-12)
    limbs = np.arange(1, len(model.SEGMENTS))
    spins = pose.rotations[:, model.PARENTS] @ rotation_vectors(ahead.local @ behind.local.mT)[..., None] / 2
    expected = np.einsum("fgas,fs->fga", pose.relative_spins(limbs), steps)
    np.testing.assert_allclose(expected, spins[:, 1:, :, 0], atol=1e-11)


@given(SEEDS)
def test_a_pose_survives_each_of_its_forms_a_change_of_world_and_a_mirror(seed):
    random, pose, sizes_m = random_body(seed)
    markers_m, turn, shift_m = pose.markers_m(sizes_m), Rotation.random(rng=random).as_matrix(), random.normal(size=3)
    for other, expected_m in (
        (Pose.from_rows(pose.rows), markers_m),
        (Pose.from_rotations(pose.root_m, pose.rotations), markers_m),
        (pose.in_world(turn, shift_m), markers_m @ turn.T + shift_m),
        (pose.mirrored(), markers_m[:, sk.MIRRORED_MARKERS] * (-1, 1, 1)),
    ):
        np.testing.assert_allclose(other.markers_m(sizes_m), expected_m, atol=1e-9)


def test_joint_centres_give_back_their_pose():
    joints_m = TRUE_POSE.markers_m(SIZES_M)[:, : len(sk.JOINTS)]
    joints_m[5] = np.nan
    errors_m = np.linalg.norm(pose_through(joints_m).markers_m(SIZES_M)[:, : len(sk.JOINTS)] - joints_m, axis=-1)
    assert np.flatnonzero(np.isnan(errors_m).any(1)).tolist() == [5]
    assert np.nanmax(errors_m[:, sk.LEFT_HIP :]) < 1e-6 and np.nanmax(errors_m) < 0.01
