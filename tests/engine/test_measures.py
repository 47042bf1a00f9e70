import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from clips import TRUTH
from limbwise.body import skeleton as sk
from limbwise.body.angles import angles_deg
from limbwise.body.frames import body_through
from limbwise.body.occlusion import hidden_by_body
from limbwise.body.parts import PARTS, Shape, assemble
from limbwise.inputs.reference import ReferenceDocument
from limbwise.metrics.reference import compare

SHAPE = Shape(1.7)
REFERENCE = ReferenceDocument.model_validate(TRUTH).arrays()


def joints(**turns_deg):
    turns = np.radians([turns_deg.get(name, (0, 0, 0)) for name in PARTS])
    return SHAPE.joints_m(assemble(np.zeros(3), Rotation.from_rotvec(turns), SHAPE.sockets_m))[None]


@given(heading=st.floats(-180, 180), angle=st.floats(5, 80))
def test_angles_recover_the_turns_whichever_way_the_person_faces(heading, angle):
    turns = {
        "left_thigh": (-angle, 0, 0), "left_shin": (angle, 0, 0), "right_thigh": (0, 0, -angle),
        "right_forearm": (-angle, 0, 0), "left_upper_arm": (-2 * angle, 0, 0), "left_foot": (-angle / 4, 0, 0),
    }  # fmt: skip
    got = {name: track[0] for name, track in angles_deg(joints(torso=(0, heading, 0), **turns)).items()}
    expected = dict.fromkeys(got, 0) | {
        "left_hip_flexion": angle, "left_knee_flexion": angle, "right_hip_adduction": -angle,
        "right_elbow_flexion": angle, "left_shoulder_flexion": 2 * angle, "left_ankle_dorsiflexion": angle / 4,
    }  # fmt: skip
    assert got == pytest.approx(expected, abs=0.01)


def test_a_forward_lean_is_trunk_flexion():
    assert angles_deg(joints(torso=(30, 0, 0)))["trunk_flexion"][0] == pytest.approx(30)


@given(st.integers(0, 999))
def test_parts_can_be_laid_through_joints(seed):
    turns = dict(zip(PARTS, np.random.default_rng(seed).normal(0, 30, (len(PARTS), 3)), strict=True))
    np.testing.assert_allclose(SHAPE.joints_m(body_through(joints(**turns))), joints(**turns), atol=1e-5)


def test_the_far_side_is_hidden_from_the_side_only():
    assert not hidden_by_body(joints(), np.array([0, 0, 4.0]), 1.7).any()
    hidden = hidden_by_body(joints(), np.array([4.0, 0, 0]), 1.7)[0]
    assert hidden[[sk.RIGHT_SHOULDER, sk.RIGHT_ELBOW, sk.RIGHT_HIP, sk.RIGHT_KNEE]].all()
    assert not hidden[[sk.LEFT_SHOULDER, sk.LEFT_ELBOW, sk.LEFT_KNEE, sk.HEAD]].any()


def scores(xyz_m=REFERENCE.xyz_m, xy_px=REFERENCE.xy_px, rows=slice(None), delay_s=0.0):
    time_s = REFERENCE.time_s[rows] + delay_s
    return compare(time_s, xyz_m[rows], xy_px[rows], np.ones(len(time_s)), REFERENCE)


def test_each_score_forgives_what_it_should():
    moved_m = REFERENCE.xyz_m @ Rotation.from_euler("xy", [0.4, 2]).as_matrix() + 3
    assert scores(moved_m)["rooted_mm"] == 0
    assert scores(1.1 * moved_m)["aligned_mm"] == 0 < 30 < scores(1.1 * moved_m)["rooted_mm"]
    assert scores(moved_m * (-1, 1, 1))["aligned_mm"] > 50
    off_px = REFERENCE.xy_px + 0.06 * REFERENCE.height_px[:, None, None] * (1, 0)
    assert (scores(xy_px=off_px)["e2d_pct"], scores(xy_px=off_px)["pck_pct"], scores()["pck_pct"]) == (6, 0, 100)


def test_frames_pair_by_time():
    assert (scores(rows=slice(3, None, 7))["e2d_pct"], scores(rows=slice(3, None, 7))["frames_compared"]) == (0, 17)
    assert (scores(delay_s=60)["e2d_pct"], scores(delay_s=60)["frames_compared"]) == (None, 0)
