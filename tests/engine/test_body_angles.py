"""The zero and the sign of every angle. The body's x is its left, y is up and z is forward."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limbwise.body import model
from limbwise.body.angles import angles_deg, segments_of
from limbwise.body.pose import Pose
from limbwise.body.skeleton import LEFT_SHOULDER
from limbwise.geometry.rotations import rotation_by
from tracks import SIZES_M, TRUE_POSE

UP = np.array([0.0, 1, 0])


def posed(**turns):
    """Each segment's turn on its parent: a rotation vector in degrees, or [frame, 3, 3]."""
    local = {name: each if np.ndim(each) == 3 else rotation_by(np.radians([each])) for name, each in turns.items()}
    rotations = np.tile(np.eye(3), (max(map(len, local.values()), default=1), len(model.SEGMENTS), 1, 1))
    for segment, name in enumerate(model.SEGMENTS):
        rotations[:, segment] = rotations[:, model.PARENTS[segment]] @ local.get(name, np.eye(3))
    return Pose.from_rotations(np.zeros((len(rotations), 3)), rotations)


def angles_of(pose, up=UP):
    return angles_deg(pose, pose.markers_m(SIZES_M), up, np.arange(len(pose.root_m)) / 30)


def about(axis, angles):
    return rotation_by(np.outer(np.radians(angles), np.eye(3)["xyz".index(axis)]))


def shoulder(**angles):
    return {f"left_shoulder_{name}": angle for name, angle in angles.items()}


REST = {name: track[0] for name, track in angles_of(posed()).items()}
# `trunk_flexion` is that of the line from the hips to the shoulders, which stand a little behind them.
LEAN = np.degrees(np.arctan2(*model.REST_MARKERS[LEFT_SHOULDER, :0:-1]))
# A hanging arm lies in every plane of elevation, so in the ISB's order its plane and rotation have no value.
UNDEFINED = {f"{side}_shoulder_{name}" for side in ("left", "right") for name in ("plane", "rotation")}
# Each turn of the left side or the midline, and all the angles that it changes. None is a change of no round size.
MOVES = {
    "leg forward": ({"left_thigh": (-40, 0, 0)}, {"left_hip_flexion": 40}),
    "leg behind": ({"left_thigh": (15, 0, 0)}, {"left_hip_flexion": -15}),
    "leg out": ({"left_thigh": (0, 0, 25)}, {"left_hip_adduction": -25}),
    "toes in": ({"left_thigh": (0, -20, 0)}, {"left_hip_rotation": 20, "left_foot_progression": -20}),
    "heel up behind": ({"left_shin": (135, 0, 0)}, {"left_knee_flexion": 135}),
    "hyperextension": ({"left_shin": (-8, 0, 0)}, {"left_knee_flexion": -8}),
    "knock knee": ({"left_shin": (0, 0, 12)}, {"left_knee_valgus": 12}),
    "toes up": ({"left_foot": (-15, 0, 0)}, {"left_ankle_dorsiflexion": 15}),
    "toes out": ({"left_foot": (0, 10, 0)}, {"left_foot_progression": 10}),
    "arm forward": (
        {"left_upper_arm": (-120, 0, 0)}, shoulder(flexion=120, elevation=120, plane=90, rotation=-90),
    ),
    "arm behind": (
        {"left_upper_arm": (40, 0, 0)}, shoulder(flexion=-40, elevation=40, plane=-90, rotation=90),
    ),
    "sideways raise": (
        {"left_upper_arm": (0, 0, 170)}, shoulder(adduction=-170, elevation=170, plane=0, rotation=0),
    ),
    "arm out and turned in": (
        {"left_upper_arm": about("z", [90]) @ about("y", [-30])},
        shoulder(adduction=-90, elevation=90, plane=0, rotation=30),
    ),
    "elbow bent": ({"left_forearm": (-100, 0, 0)}, {"left_elbow_flexion": 100}),
    "elbow overstretched": ({"left_forearm": (6, 0, 0)}, {"left_elbow_flexion": -6}),
    "palm backward": ({"left_hand": (0, -70, 0)}, {"left_forearm_pronation": 70}),
    "hand toward the palm": ({"left_hand": (0, 0, -35)}, {"left_wrist_flexion": 35}),
    "pronated and bent": (
        {"left_hand": about("y", [-70]) @ about("z", [-35])}, {"left_forearm_pronation": 70, "left_wrist_flexion": 35},
    ),
    "leaning forward": ({"pelvis": (30, 0, 0)}, {"pelvis_tilt": 30, "trunk_flexion": 30 + LEAN}),
    "left hip raised": ({"pelvis": (0, 0, 8)}, {"pelvis_obliquity": 8, "trunk_lateral_bending": 8}),
    "back bent": ({"trunk": (25, 0, 0)}, {"lumbar_flexion": 25, "trunk_flexion": None}),
    "back bent to the right": (
        {"trunk": (0, 0, 20)},
        {"lumbar_bending": 20, "trunk_lateral_bending": None, "trunk_flexion": None, "trunk_rotation": None},
    ),
    "chest to the left": ({"trunk": (0, 30, 0)}, {"lumbar_rotation": 30, "trunk_rotation": 30}),
    "nod": ({"head": (20, 0, 0)}, {"neck_flexion": 20}),
    "ear to the right shoulder": ({"head": (0, 0, 15)}, {"neck_bending": 15}),
    "looking left": ({"head": (0, 60, 0)}, {"neck_rotation": 60}),
}  # fmt: skip


def test_standing_straight_is_zero():
    got = {name: angle for name, angle in REST.items() if name not in UNDEFINED}
    assert got == pytest.approx(dict.fromkeys(got, 0) | {"trunk_flexion": LEAN}, abs=1e-6)


def test_every_angle_has_its_sign_tested_and_names_its_segments():
    tested = {name for _, changes in MOVES.values() for name, value in changes.items() if value}
    assert tested | {"pelvis_rotation"} == {name for name in REST if not name.startswith("right")}
    assert [model.SEGMENTS[each] for each in segments_of("right_hip_rotation")] == [
        "pelvis",
        "right_thigh",
        "right_shin",
    ]


@pytest.mark.parametrize("move", MOVES)
@given(heading=st.floats(-180, 180))
def test_a_move_changes_its_own_angles_alone_whichever_way_the_person_faces(move, heading):
    turns, changes = MOVES[move]
    got = angles_of(posed(**turns).in_world(about("y", [heading])[0], np.ones(3)))
    expected = {name: angle for name, angle in REST.items() if name not in UNDEFINED} | changes
    expected = {name: angle for name, angle in expected.items() if angle is not None}
    assert {name: got[name][0] for name in expected} == pytest.approx(expected, abs=0.15)


def test_the_right_side_mirrors_the_left():
    pose = TRUE_POSE.moved(np.random.default_rng(0).normal(0, 0.1, TRUE_POSE.rows[:, 3:].shape))
    ours, mirrored = angles_of(pose, -UP), angles_of(pose.mirrored(), -UP)
    for name, track in ours.items():
        if name.startswith("left"):
            np.testing.assert_allclose(mirrored[name.replace("left", "right")], track, atol=1e-6, err_msg=name)
        elif not name.startswith("right"):
            sign = 1 if name.endswith(("flexion", "tilt")) else -1
            np.testing.assert_allclose(mirrored[name], sign * track, atol=1e-6, err_msg=name)


def test_a_forward_tilt_of_the_pelvis_alone_is_hip_flexion_and_lumbar_extension():
    got = angles_of(posed(pelvis=(12, 0, 0), trunk=(-12, 0, 0), left_thigh=(-12, 0, 0)))
    assert [got[name][0] for name in ("pelvis_tilt", "left_hip_flexion", "lumbar_flexion")] == pytest.approx(
        [12, 12, -12]
    )


def test_pelvis_rotation_counts_turns_to_the_left_from_the_start_and_never_wraps():
    turned = np.append(np.zeros(40), np.linspace(0, 500, 60))
    np.testing.assert_allclose(angles_of(posed(pelvis=about("y", 170 + turned)))["pelvis_rotation"], turned, atol=1e-6)


@given(st.floats(0, 110), st.floats(0, 130))
def test_a_straight_squat_has_no_valgus(hip, knee):
    got = angles_of(posed(left_thigh=(-hip, 0, 0), left_shin=(knee, 0, 0)))
    assert [got[f"left_{name}"][0] for name in ("hip_flexion", "knee_flexion", "knee_valgus")] == pytest.approx(
        [hip, knee, 0], abs=1e-6
    )


@given(plane=st.floats(-20, 110), top=st.floats(160, 195), seed=st.integers(0, 999))
def test_flexion_and_adduction_never_leap_overhead(plane, top, seed):
    """An unsteady arm goes up, past the vertical or nearly so, and down again, 3 degrees or so a frame."""
    elevation, wobble = (
        top * np.sin(np.linspace(0.05, np.pi - 0.05, 200)),
        np.random.default_rng(seed).normal(0, 0.3, 200),
    )
    arm = about("y", [-plane]) @ about("z", elevation) @ about("x", wobble) @ about("y", [plane])
    got = angles_of(posed(left_upper_arm=arm))
    components = np.array([got["left_shoulder_flexion"], -got["left_shoulder_adduction"]])
    assert np.abs(np.diff(components)).max() < 10
    expected = np.minimum(elevation, 360 - elevation) * np.array(
        [[np.sin(np.radians(plane))], [np.cos(np.radians(plane))]]
    )
    np.testing.assert_allclose(components, expected, atol=6)


@given(st.integers(0, 999))
def test_angles_are_the_same_in_any_world_and_a_missing_frame_spoils_no_other(seed):
    turn, rows = Rotation.random(rng=seed).as_matrix(), TRUE_POSE.in_world(np.eye(3), np.zeros(3)).rows
    rows[[0, 50]] = np.nan
    pose = Pose.from_rows(rows)
    ours, turned = angles_of(pose, -UP), angles_of(pose.in_world(turn, np.ones(3)), turn @ -UP)
    for name, track in ours.items():
        assert np.flatnonzero(np.isnan(track)).tolist() == [0, 50], name
        np.testing.assert_allclose(turned[name], track, atol=1e-6, err_msg=name)


def test_a_heading_that_leaps_at_a_cut_turns_no_foot():
    pose = posed(pelvis=about("y", [0] * 30 + [120] * 30))
    angles = angles_deg(pose, pose.markers_m(SIZES_M), UP, np.arange(60) / 30, cuts=[30])
    np.testing.assert_allclose(angles["left_foot_progression"], 0, atol=1e-6)
