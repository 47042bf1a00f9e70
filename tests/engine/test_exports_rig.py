"""BVH and glTF, as Blender plays them and as Khronos's validator judges them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from clips import TRUTH, need
from limbwise.body import skeleton as sk
from limbwise.body.bones import AVERAGE_LENGTHS, resized
from limbwise.exports.euler import continuous_zxy_deg
from limbwise.exports.rig import Rig
from motions import CASES, Case, posed, result_of

LIMB_BONES = ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot", "ToeBase")
BONES = ["Hips", "Neck", "Head", *(side + bone for bone in LIMB_BONES for side in ("Left", "Right"))]
SCRIPTS = Path(__file__).parent / "readers"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rigs")
    for number, case in enumerate(CASES.values()):
        for suffix in ("bvh", "glb"):
            case.result.save(folder / f"{number}.{suffix}")
    return folder


@pytest.fixture(scope="module")
def played(folder):
    need(shutil.which("blender"), "Blender")
    command = ["blender", "--background", "--factory-startup", "--python-exit-code", "1"]
    # Blender takes the first Python on PATH for its own, so it must not find the one that runs the tests.
    environment = {"PATH": os.pathsep.join([str(Path(shutil.which("blender")).parent), os.defpath]), "HOME": folder}
    subprocess.run([*command, "--python", SCRIPTS / "blender.py"], cwd=folder, env=environment, check=True)
    return json.loads((folder / "played.json").read_text())


@pytest.mark.parametrize("suffix", ["bvh", "glb"])
@pytest.mark.parametrize("name", CASES)
def test_blender_plays_the_joints(played, name, suffix):
    case, seen = CASES[name], played[f"{list(CASES).index(name)}.{suffix}"]
    time_s = case.time_s[0] + np.array(seen["time_s"])
    assert time_s[-1] == pytest.approx(case.time_s[-1], abs=0.02)
    x, y, z = np.transpose([seen["heads_m"][bone] for bone in BONES], (2, 1, 0))
    xyz_m = np.stack([x, z, -y], -1)  # Blender has Z up.
    true_m = case.upright_m(time_s)
    known = np.isfinite(true_m)
    np.testing.assert_allclose(xyz_m[known], true_m[known], atol=case.slack_m + 0.001)
    inner = (time_s > case.time_s[0] + 0.1) & (time_s < case.time_s[-1] - 0.1)
    np.testing.assert_allclose(xyz_m[inner], Case(time_s).upright_m(time_s)[inner], atol=0.07)  # gaps and toes
    if suffix == "glb":
        for side, joints in (("Left", np.arange(5, 17, 2)), ("Right", np.arange(6, 17, 2))):
            x, y, z = np.transpose(seen["last_skin_m"][side])
            apart_m = np.linalg.norm(np.column_stack([x, z, -y])[:, None] - xyz_m[-1, joints], axis=-1)
            assert apart_m.min(0).max() < 0.08 and apart_m.min(1).max() < 0.45


def test_the_gltf_validator_finds_nothing(folder):
    modules = shutil.which("npm") and subprocess.check_output(["npm", "root", "--global"], text=True).strip()
    need(modules and Path(modules, "gltf-validator").exists(), "gltf-validator, from npm,")
    command = ["node", SCRIPTS / "validate_gltf.cjs", *folder.glob("*.glb")]
    reports = subprocess.check_output(command, env=os.environ | {"NODE_PATH": modules}).splitlines()
    assert [json.loads(report) for report in reports] == [[]] * len(CASES)


def joints_of(rig):
    turns, places_m = [], []
    for joint, turn in zip(rig.joints, rig.quaternions.swapaxes(0, 1), strict=True):
        root = joint.parent < 0
        places_m.append(rig.root_m if root else places_m[joint.parent] + turns[joint.parent].apply(joint.offset_m))
        turns.append(Rotation.from_quat(turn) if root else turns[joint.parent] * Rotation.from_quat(turn))
    names = [joint.name for joint in rig.joints]
    return np.stack([places_m[names.index(bone)] for bone in BONES], 1)


def test_the_rig_follows_a_supple_trunk():
    xyz_m = np.array(TRUTH["xyz_m"])
    xyz_m = np.hstack([xyz_m[:, :15], xyz_m[:, sk.ANKLES] + (0, -0.05, 0.12)])
    xyz_m += np.random.default_rng(0).normal(0, 0.01, xyz_m.shape)
    xyz_m = resized(xyz_m, 1.8 * AVERAGE_LENGTHS) + xyz_m[:, :1]
    np.testing.assert_allclose(joints_of(Rig.of(result_of(np.array(TRUTH["time_s"]), xyz_m))), xyz_m, atol=0.004)


def test_a_t_pose_has_no_rotations():
    rig = Rig.of(result_of(np.zeros(1), posed(np.zeros(1), left_upper_arm=(90, 0, 0), right_upper_arm=(-90, 0, 0))))
    assert np.degrees(Rotation.from_quat(rig.quaternions[0]).magnitude()).max() < 4


@pytest.mark.parametrize(
    "turns_deg",
    [
        lambda share: {"torso": (0, 0, 720 * share)},
        lambda share: {"torso": (0, 360 * share, 0)},
        lambda share: {"left_thigh": (0, -70 * share, 20), "left_shin": (0, 150 * share, 0)},
        lambda share: {"left_shin": (2, 30 - 70 * share, 0), "right_forearm": (2, -30 + 70 * share, 0)},
        lambda share: {"left_upper_arm": (2, -360 * share, 0), "right_upper_arm": (-200 * share, 2, 0)},
    ],
    ids=["pirouette", "somersault", "squat", "bent the wrong way", "arms overhead"],
)
def test_bvh_channels_do_not_flip(tmp_path, turns_deg):
    time_s = np.arange(90) / 30
    result = result_of(time_s, posed(time_s, **turns_deg(time_s / 3)))
    result.save(tmp_path / "a.bvh")
    channels = np.loadtxt((tmp_path / "a.bvh").read_text().splitlines()[-90:])
    assert np.abs(np.diff(channels, axis=0)).max() < 60
    rig = Rig.of(result)
    turns = Rotation.from_quat(rig.quaternions)
    assert np.degrees((turns[1:] * turns[:-1].inv()).magnitude()).max() < 40
    np.testing.assert_allclose(joints_of(rig), result.xyz_m, atol=0.001)


@given(st.integers(0, 999), st.sampled_from([None, 90, -90]))
def test_angles_give_back_their_rotations_even_in_gimbal_lock(seed, x_deg):
    angles_deg = np.random.default_rng(seed).uniform(-180, 180, (20, 3))
    angles_deg[:, 1] = x_deg or angles_deg[:, 1]
    turns = Rotation.from_euler("ZXY", angles_deg, degrees=True)
    again = Rotation.from_euler("ZXY", continuous_zxy_deg(turns.as_matrix()), degrees=True)
    assert (again * turns.inv()).magnitude().max() < 1e-5
