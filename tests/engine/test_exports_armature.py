"""BVH and glTF, as Blender plays them and as Khronos's validator judges them."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from clips import TRUTH, need
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.inverse_kinematics import pose_through
from limbwise.exports.armature import Armature
from limbwise.exports.euler import exact_zxy_deg
from motions import CASES, as_format_1, joints_m, posed, result_of, walk, walking

LIMB_BONES = ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot", "ToeBase")
BONES = ["Hips", "Neck", "Head", *(side + bone for bone in LIMB_BONES for side in ("Left", "Right"))]
SCRIPTS = Path(__file__).parent / "readers"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("armatures")
    for number, case in enumerate(CASES.values()):
        for suffix in ("bvh", "glb"):
            case.result.save(folder / f"{number}.{suffix}")
    return folder


def in_blender(folder, script):
    need(shutil.which("blender"), "Blender")
    command = ["blender", "--background", "--factory-startup", "--python-exit-code", "1"]
    # Blender takes the first Python on PATH for its own, so it must not find the one that runs the tests.
    environment = {"PATH": os.pathsep.join([str(Path(shutil.which("blender")).parent), os.defpath]), "HOME": folder}
    subprocess.run([*command, "--python", SCRIPTS / script], cwd=folder, env=environment, check=True)


@pytest.fixture(scope="module")
def played(folder):
    in_blender(folder, "blender.py")
    return json.loads((folder / "played.json").read_text())


@pytest.mark.parametrize("suffix", ["bvh", "glb"])
@pytest.mark.parametrize("name", CASES)
def test_blender_plays_the_joints(played, name, suffix):
    case, seen = CASES[name], played[f"{list(CASES).index(name)}.{suffix}"]
    time_s = case.time_s[0] + np.array(seen["time_s"])
    assert time_s[-1] == pytest.approx(case.time_s[-1], abs=0.02)
    x, y, z = np.transpose([seen["heads_m"][bone] for bone in BONES], (2, 1, 0))
    xyz_m = np.stack([x, z, -y], -1)  # Blender has Z up.
    true_m = case.upright_m(time_s)[:, : len(BONES)]
    known = np.isfinite(true_m)
    np.testing.assert_allclose(xyz_m[known], true_m[known], atol=case.slack_m + 0.001)
    inner = (time_s > case.time_s[0] + 0.1) & (time_s < case.time_s[-1] - 0.1)
    np.testing.assert_allclose(xyz_m[inner], walk(time_s)[inner], atol=0.07)  # gaps and toes
    if suffix == "glb":
        x, y, z = np.transpose(seen["last_skin_m"]["Middle"])
        nose_m = joints_m(walking(time_s[known[:, 0, 0]][-1:]))[0, -1]
        assert np.linalg.norm(np.column_stack([x, z, -y]) - nose_m, axis=1).min() < 0.012
        for side, joints in (("Left", np.arange(5, 17, 2)), ("Right", np.arange(6, 17, 2))):
            x, y, z = np.transpose(seen["last_skin_m"][side])
            apart_m = np.linalg.norm(np.column_stack([x, z, -y])[:, None] - xyz_m[-1, joints], axis=-1)
            assert apart_m.min(0).max() < 0.08 and apart_m.min(1).max() < 0.45


def test_the_manual_s_script_retargets_to_a_larger_character_with_other_axes(folder):
    in_blender(folder, "retargeted.py")
    captured_m, character_m = np.swapaxes(json.loads((folder / "retargeted.json").read_text()), 0, 1)
    assert np.ptp(captured_m, axis=0).max() > 0.3
    np.testing.assert_allclose(character_m, 1.5 * captured_m, atol=1e-3)


def test_the_gltf_validator_finds_nothing(folder):
    modules = shutil.which("npm") and subprocess.check_output(["npm", "root", "--global"], text=True).strip()
    need(modules and Path(modules, "gltf-validator").exists(), "gltf-validator, from npm,")
    command = ["node", SCRIPTS / "validate_gltf.cjs", *folder.glob("*.glb")]
    reports = subprocess.check_output(command, env=os.environ | {"NODE_PATH": modules}).splitlines()
    assert [json.loads(report) for report in reports] == [[]] * len(CASES)


def played_by_formula(armature):
    """Each bone's place [frame, 3], and its rotation in the world."""
    places_m, turns = [armature.body.marker_m("pelvis")], [Rotation.from_quat(armature.quaternions[:, 0])]
    for joint, turn in list(zip(armature.joints, armature.quaternions.swapaxes(0, 1), strict=True))[1:]:
        places_m.append(places_m[joint.parent] + turns[joint.parent].apply(joint.offset_m))
        turns.append(turns[joint.parent] * Rotation.from_quat(turn))
    names = [joint.name for joint in armature.joints]
    return dict(zip(names, places_m, strict=True)), dict(zip(names, turns, strict=True))


def joints_of(armature):
    places_m, _ = played_by_formula(armature)
    return np.stack([places_m[bone] for bone in BONES], 1)


@pytest.mark.parametrize("suffix", ["bvh", "glb"])
def test_blender_finds_mixamo_s_hierarchy(played, suffix):
    chains = [["Hips", "Spine", "Spine1", "Spine2", "Neck", "Head"]]
    for side in ("Left", "Right"):
        chains.append(["Spine2", *(side + bone for bone in ("Shoulder", "Arm", "ForeArm", "Hand"))])
        chains.append(["Hips", *(side + bone for bone in ("UpLeg", "Leg", "Foot", "ToeBase"))])
    assert played[f"0.{suffix}"]["parents"] == {child: parent for chain in chains for parent, child in pairwise(chain)}


@given(st.integers(0, 999))
def test_any_pose_keeps_its_joints_and_the_turns_of_its_head_hands_and_feet(seed):
    random, time_s = np.random.default_rng(seed), np.arange(3.0)
    turns_deg = {name: random.uniform(-50, 50, (3, 3)) for name in model.SEGMENTS}
    result = result_of(time_s, posed(time_s, **turns_deg))
    armature = Armature.of(result)
    np.testing.assert_allclose(joints_of(armature), result.xyz_m[:, : len(BONES)], atol=1e-6)
    _, turns = played_by_formula(armature)
    for bone, segment in {
        "Spine2": "trunk",
        "Head": "head",
        "LeftHand": "left_hand",
        "RightFoot": "right_foot",
    }.items():
        assert (turns[bone] * Rotation.from_quat(result.rotations[segment]).inv()).magnitude().max() < 1e-6


def test_the_spine_and_the_forearm_share_out_their_twists():
    time_s = np.zeros(1)
    turns_deg = {
        "left_upper_arm": (90, 0, 0),
        "right_upper_arm": (-90, 0, 0),
        "trunk": (0, 0, 45),
        "left_hand": (0, 0, 80),
    }
    armature = Armature.of(result_of(time_s, posed(time_s, **turns_deg)))
    expected = {"Spine": 15, "Spine1": 15, "Spine2": 15, "LeftForeArm": 40, "LeftHand": 40}  # The rest is the T-pose.
    sizes_deg = np.degrees(Rotation.from_quat(armature.quaternions[0]).magnitude())
    np.testing.assert_allclose(sizes_deg, [expected.get(joint.name, 0) for joint in armature.joints], atol=1e-6)


def test_joints_alone_give_an_armature_that_follows_a_supple_trunk():
    xyz_m = np.array(TRUTH["xyz_m"])
    xyz_m = np.hstack([xyz_m[:, :15], xyz_m[:, sk.ANKLES] + (0, -0.05, 0.12)])
    result = replace(as_format_1(result_of(np.array(TRUTH["time_s"]), pose_through(xyz_m))), xyz_m=xyz_m)
    assert np.linalg.norm(joints_of(Armature.of(result)) - xyz_m, axis=-1).mean(0).max() < 0.015


@pytest.mark.parametrize("stored", [lambda result: result, as_format_1], ids=["format 2", "format 1"])
@pytest.mark.parametrize(
    "turns_deg",
    [
        lambda share: {"pelvis": (0, 0, 720 * share)},
        lambda share: {"pelvis": (0, 360 * share, 0)},
        lambda share: {"left_thigh": (0, -70 * share, 20), "left_shin": (3, 150 * share, 3)},
        lambda share: {"left_shin": (2, 30 - 70 * share, 0), "right_forearm": (2, -30 + 70 * share, 0)},
        lambda share: {"left_upper_arm": (2, -360 * share, 0), "right_upper_arm": (-200 * share, 2, 0)},
        lambda share: {"left_upper_arm": (0, 0, 120 * (share > 0.5)), "right_hand": (0, 0, 140 * (share > 0.3) - 70)},
    ],
    ids=["pirouette", "somersault", "squat", "bent the wrong way", "arms overhead", "twists that flip"],
)
def test_nothing_snaps(tmp_path, turns_deg, stored):
    time_s = np.arange(90) / 30
    result = stored(result_of(time_s, posed(time_s, **turns_deg(time_s / 3))))
    result.save(tmp_path / "a.bvh")
    channels = np.loadtxt((tmp_path / "a.bvh").read_text().splitlines()[-90:])
    # A twist that was inferred from joints may swing through gimbal lock, where two channels trade.
    assert np.abs(np.diff(channels, axis=0)).max() < (60 if result.rotations else 90)
    armature = Armature.of(result)
    turns = Rotation.from_quat(armature.quaternions)
    assert np.degrees((turns[1:] * turns[:-1].inv()).magnitude()).max() < 45
    np.testing.assert_allclose(joints_of(armature), result.xyz_m[:, : len(BONES)], atol=0.004)


@given(st.integers(0, 999), st.sampled_from([None, 90, -90]))
def test_angles_give_back_their_rotations_even_in_gimbal_lock(seed, x_deg):
    angles_deg = np.random.default_rng(seed).uniform(-180, 180, (20, 3))
    angles_deg[:, 1] = x_deg or angles_deg[:, 1]
    turns = Rotation.from_euler("ZXY", angles_deg, degrees=True)
    again = Rotation.from_euler("ZXY", exact_zxy_deg(turns.as_matrix()), degrees=True)
    assert (again * turns.inv()).magnitude().max() < 1e-5
