"""`angles.mot`: its zeros and signs, its continuity, and where OpenSim puts the joints when it plays the file."""

import json
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from clips import SHARED, need
from limbwise.exports.euler import damped_zxy_deg
from motions import CASES, as_format_1, posed, result_of

MODEL = SHARED / "opensim/Rajagopal2016.osim"
TIME_S = np.arange(60) / 30
RISE = np.sin(np.pi * TIME_S / 2) ** 2
MOVES = {
    "squat": {
        "pelvis": (0, 30 * RISE, 0), "trunk": (0, 25 * RISE, 0),
        "left_thigh": (15 * RISE, -110 * RISE, 10), "left_shin": (2, 125 * RISE, 0), "left_foot": (0, -30 * RISE, 10),
        "right_thigh": (-15 * RISE, -110 * RISE, 0), "right_shin": (0, 125 * RISE, 0), "right_foot": (5, -30 * RISE, 0),
    },
    "overhead": {
        "left_upper_arm": (175 * RISE, 2, 0), "right_upper_arm": (-5, -175 * RISE, 30),
        "left_forearm": (0, -10, 0), "right_forearm": (0, -140 * RISE, 0), "right_hand": (0, 0, 80 * RISE),
    },
    "cartwheel": {"pelvis": (180 * TIME_S, 3, 0), "trunk": (15, 0, 25), "left_thigh": (40, 0, 0)},
}  # fmt: skip


def coordinates(result, folder):
    result.save(folder / "a.mot")
    names, *rows = (folder / "a.mot").read_text().split("endheader\n")[1].splitlines()
    return dict(zip(names.split(), np.loadtxt(rows, ndmin=2).T, strict=True))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    need(find_spec("opensim") and MODEL.exists(), "OpenSim, with its model from the shared data,")
    folder = tmp_path_factory.mktemp("played")
    results = {name: result_of(TIME_S, posed(TIME_S, **turns)) for name, turns in MOVES.items()}
    results |= {"walk": CASES["gaps"].result, "format_1": as_format_1(CASES["gaps"].result)}
    for name, result in results.items():
        result.save(folder / f"{name}.mot"), result.save(folder / f"{name}.trc")
    player = Path(__file__).parent / "readers/opensim_playback.py"
    subprocess.run([sys.executable, "-P", player, MODEL, folder], cwd=folder, check=True)
    return {name: json.loads((folder / f"{name}.played.json").read_text()) for name in results}


@pytest.mark.parametrize("name", [*MOVES, "walk", "format_1"])
def test_the_model_s_joints_lie_within_30_mm_of_ours(played, name):
    means_mm = {joint: 1e3 * np.nanmean(apart_m) for joint, apart_m in played[name]["apart_m"].items()}
    assert np.max([*means_mm.values()]) < 30 and np.mean([*means_mm.values()]) < 20, means_mm


def test_only_the_toes_have_no_coordinate_and_the_patella_follows_the_knee(played):
    values = played["squat"]["coordinates"]
    assert set(played["squat"]["model_coordinates"]) - set(values) == {"mtp_angle_l", "mtp_angle_r"}
    np.testing.assert_allclose(values["knee_angle_l_beta"], values["knee_angle_l"], atol=1e-3)
    np.testing.assert_allclose(values["knee_angle_r_beta"], np.radians(125 * RISE), atol=1e-3)


@pytest.mark.parametrize(("side", "outward"), [("left", 1), ("right", -1)])
@pytest.mark.parametrize(
    ("coordinate", "segment", "turn_deg"),
    [
        ("hip_flexion", "thigh", (0, -20, 0)), ("hip_adduction", "thigh", (-20, 0, 0)),
        ("hip_rotation", "thigh", (0, 0, -20)), ("knee_angle", "shin", (0, 20, 0)),
        ("ankle_angle", "foot", (0, -20, 0)), ("subtalar_angle", "foot", (-16, 0, -12)),
        ("arm_flex", "upper_arm", (0, -20, 0)), ("arm_add", "upper_arm", (-20, 0, 0)),
        ("arm_rot", "upper_arm", (0, 0, -20)), ("elbow_flex", "forearm", (0, -20, 0)),
        ("pro_sup", "hand", (0, 0, -20)), ("wrist_flex", "hand", (-20, 0, 0)), ("wrist_dev", "hand", (0, 20, 0)),
    ],
)  # fmt: skip
def test_each_turn_raises_its_own_coordinate(tmp_path, side, outward, coordinate, segment, turn_deg):
    """Toward the midline, inward, pronation, toward the palm and toward the little finger are positive."""
    time_s = np.arange(2.0)
    turns = {f"{side}_{segment}": np.outer(np.multiply(turn_deg, (outward, 1, outward)), time_s)}
    before, after = coordinates(result_of(time_s, posed(time_s, **turns)), tmp_path)[f"{coordinate}_{side[0]}"]
    # At the model's zero the palm faces forward, and the elbow is overstretched, on an axis turned in by 13 degrees.
    assert before == pytest.approx({"pro_sup": 103, "arm_rot": -13, "elbow_flex": 8.5}.get(coordinate, 0), abs=6.5)
    assert after - before == pytest.approx(20, abs=2)


@pytest.mark.parametrize(
    ("angle", "unknown"),
    [
        ("left_knee_flexion", {"knee_angle_l", "knee_angle_l_beta"}),
        ("right_ankle_dorsiflexion", {"ankle_angle_r", "subtalar_angle_r"}),
        ("right_shoulder_rotation", {"arm_rot_r"}),
    ],
)
def test_a_coordinate_is_unknown_where_its_angle_is(tmp_path, angle, unknown):
    result = result_of(TIME_S)
    hidden = np.where(TIME_S < 1, result.angles_deg[angle], np.nan)
    columns = coordinates(replace(result, angles_deg=result.angles_deg | {angle: hidden}), tmp_path)
    for name, track in columns.items():
        np.testing.assert_array_equal(np.isnan(track), (name in unknown) & (TIME_S >= 1), name)


@given(st.floats(-30, 30), st.floats(-30, 30), st.floats(-60, 60))
def test_an_arm_that_goes_overhead_sideways_never_leaps_and_comes_back_to_zero(up_plane_deg, down_plane_deg, twist_deg):
    """It passes gimbal lock twice, on either side and at any distance, at up to 135 degrees a second."""
    time_s = np.arange(121) / 30
    plane = np.interp(time_s, (1.7, 2.3), (up_plane_deg, down_plane_deg))
    elevation = 170 * np.sin(np.pi * time_s / 4) ** 2
    arm = Rotation.from_euler("YXY", np.column_stack([plane, -elevation, twist_deg - plane]), degrees=True)
    angles_deg = damped_zxy_deg(arm.as_matrix(), time_s)
    missed_deg = np.degrees((Rotation.from_euler("ZXY", angles_deg, degrees=True) * arm.inv()).magnitude())
    assert np.abs(np.diff(angles_deg, axis=0)).max() < 42
    assert missed_deg.max() < 13 and missed_deg[np.abs(elevation - 90) > 35].max() < 0.01
    # Up in front of the shoulder and down behind it is a circle, which may count as a whole turn.
    end_deg = angles_deg[-1] if up_plane_deg * down_plane_deg > 0 else (angles_deg[-1] + 180) % 360 - 180
    np.testing.assert_allclose(end_deg, (0, 0, twist_deg), atol=0.01)
