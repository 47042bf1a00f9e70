"""Reading motion capture, and retargeting it to the kinematic model."""

import subprocess
import sys
import warnings
import zipfile

import c3d
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limbwise import LimbwiseError
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.angles import angles_deg
from limbwise.body.pose import Pose
from limbwise.geometry.rotations import rotation_by
from limbwise.priors.model import Model
from limbwise.training.mocap.amc import read_amc
from limbwise.training.mocap.bvh import read_bvh
from limbwise.training.mocap.files import motion_files
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.mocap.retargeting import retarget
from limbwise.training.mocap.take import Take

REST_CM = dict(zip(sk.MARKERS, 170 * model.REST_MARKERS, strict=True))
SIZES_CM = np.full(len(model.SIZES), 170.0)
# Each joint's parent and segment, and its names in Mixamo's rig and in Unreal's, with {} for the side.
_MIDLINE = {
    "pelvis": (None, "pelvis", "Hips", "pelvis"), "lumbar": ("pelvis", "trunk", "Spine", "spine_01"),
    "neck": ("lumbar", "neck", "Neck", "neck_01"), "head": ("neck", "head", "Head", "head"),
}  # fmt: skip
_SIDED = {
    "shoulder": ("lumbar", "upper_arm", "{}Arm", "upperarm_{}"),
    "elbow": ("shoulder", "forearm", "{}ForeArm", "lowerarm_{}"),
    "wrist": ("elbow", "hand", "{}Hand", "hand_{}"), "hip": ("pelvis", "thigh", "{}UpLeg", "thigh_{}"),
    "knee": ("hip", "shin", "{}Leg", "calf_{}"), "ankle": ("knee", "foot", "{}Foot", "foot_{}"),
    "toe": ("ankle", "foot", "{}ToeBase", "ball_{}"),
}  # fmt: skip
RIG = _MIDLINE | {
    f"{side}_{joint}": (
        parent if parent in _MIDLINE else f"{side}_{parent}", f"{side}_{segment}", mixamo.format(side.title()),
        unreal.format(side[0]),
    )
    for side in ("left", "right")
    for joint, (parent, segment, mixamo, unreal) in _SIDED.items()
}  # fmt: skip


def exercise(rate_hz, knees_deg=0.0):
    """Two seconds of standing, then a bow with a squat and a turn of the head. `knees_deg` is a lasting bend."""
    time_s = np.arange(4 * rate_hz) / rate_hz
    depth, local = np.sin(np.pi / 2 * (time_s - 2).clip(0)) ** 2, np.zeros((len(time_s), len(model.SEGMENTS), 3))
    for name, turn_deg in {
        "pelvis": (20, 30, 0), "trunk": (10, 0, 0), "head": (0, 40, 0), "thigh": (-80, 0, 0), "shin": (90, 0, 0),
        "foot": (-25, 0, 0), "left_upper_arm": (-70, 0, 20), "left_forearm": (-60, 0, 0),
    }.items():  # fmt: skip
        local[:, model.segments(name)] = depth[:, None, None] * turn_deg
    for name, share in (("thigh", -0.5), ("shin", 1), ("foot", -0.5)):
        local[:, model.segments(name), 0] += share * knees_deg * np.cos(np.radians(90 * depth[:, None]) / 2)
    rotations = rotation_by(np.radians(local))
    for segment in range(1, len(model.SEGMENTS)):
        rotations[:, segment] = rotations[:, model.PARENTS[segment]] @ rotations[:, segment]
    return Pose.from_rotations(np.outer(1 - 0.3 * depth, (0, 90, 0)), rotations)


def joints_cm(pose):
    return pose.markers_m(SIZES_CM)[:, : len(sk.JOINTS)]


def turns_deg(pose, joint, order):
    """[frame, 3]: Euler angles of the joint's segment on that of its parent in `RIG`."""
    (parent, segment, *_), rotations = RIG[joint], dict(zip(model.SEGMENTS, pose.rotations.swapaxes(0, 1), strict=True))
    local = rotations[RIG[parent][1]].mT @ rotations[segment] if parent else rotations[segment]
    return Rotation.from_matrix(local).as_euler(order, degrees=True, suppress_warnings=True)


def bvh_of(pose, rate_hz, unreal=False, order="ZXY"):
    """Unreal's rig has a root that stays on the floor."""
    columns, turns = [], " ".join(f"{axis}rotation" for axis in order)

    def node(joint):
        parent, _, *names = RIG[joint]
        columns.extend([turns_deg(pose, joint, order)] if parent else [pose.root_m, turns_deg(pose, joint, order)])
        channels = f"3 {turns}" if parent else f"6 Xposition Yposition Zposition {turns}"
        children = "".join(node(each) for each in RIG if RIG[each][0] == joint) or "End Site\n{\nOFFSET 0 1 0\n}\n"
        offset = " ".join(map(str, REST_CM[joint] - REST_CM[parent or joint]))
        name = names[1] if unreal else f"mixamorig:{names[0]}"
        return f"JOINT {name}\n{{\nOFFSET {offset}\nCHANNELS {channels}\n{children}}}\n"

    tree = (
        f"ROOT root\n{{\nOFFSET 0 0 0\n{node('pelvis')}}}\n" if unreal else node("pelvis").replace("JOINT", "ROOT", 1)
    )
    rows = "\n".join(" ".join(f"{value:.5f}" for value in row) for row in np.hstack(columns))
    return f"HIERARCHY\n{tree}MOTION\nFrames: {len(pose.root_m)}\nFrame Time: {1 / rate_hz}\n{rows}\n"


def amc_of(pose):
    """The skeleton and the motion. A bone runs to a joint from its parent, and has axes of its own."""
    limbs = {"shoulder": "clavicle", "elbow": "humerus", "wrist": "radius", "hand": "hand", "hip": "hipjoint"}
    limbs |= {"knee": "femur", "ankle": "tibia", "toe": "foot"}
    names = {"pelvis": "root", "lumbar": "lowerback", "neck": "thorax", "head": "upperneck", "nose": "head"}
    names |= {f"{side}_{joint}": side[0] + bone for side in ("left", "right") for joint, bone in limbs.items()}
    parents = {joint: parent for joint, (parent, *_) in RIG.items()} | {"nose": "head"}
    parents |= {"left_hand": "left_wrist", "right_hand": "right_wrist"}
    rotations = dict(zip(model.SEGMENTS, Rotation.from_matrix(pose.rotations.swapaxes(0, 1)), strict=True))
    axis, bones, hierarchy = Rotation.from_euler("xyz", (10, 20, -30), degrees=True), "", ""
    channels = {"root": np.hstack([pose.root_m, rotations["pelvis"].as_euler("xyz", degrees=True)])}
    for joint, name in list(names.items())[1:]:
        start = parents[joint]
        offset = REST_CM[joint] - REST_CM[start]
        bones += f"begin\nname {name}\ndirection {' '.join(map(str, offset / np.linalg.norm(offset)))}\n"
        bones += f"length {np.linalg.norm(offset)}\naxis 10 20 -30 XYZ\ndof rx ry rz\nend\n"
        hierarchy += f"{names[start]} {name}\n"
        local = rotations[RIG[parents[start] or start][1]].inv() * rotations[RIG[start][1]]
        channels[name] = (axis.inv() * local * axis).as_euler("xyz", degrees=True, suppress_warnings=True)
    frames = (
        f"{frame + 1}\n" + "".join(f"{name} {' '.join(map(str, each[frame]))}\n" for name, each in channels.items())
        for frame in range(len(pose.root_m))
    )
    return f":bonedata\n{bones}:hierarchy\nbegin\n{hierarchy}end\n", ":FULLY-SPECIFIED\n:DEGREES\n" + "".join(frames)


def write_c3d(path, pose, rate_hz, without=()):
    """Plug-in Gait's markers in millimetres, with Z up."""
    skin_cm = {
        "ASI": ("pelvis", "pelvis", (12, 7.8, 5.6)), "PSI": ("pelvis", "pelvis", (4.5, 9.5, -10.9)),
        "SHO": ("shoulder", "trunk", (0, 6.3, 0)), "ELB": ("elbow", "upper_arm", (4.5, 0, 0)),
        "WRA": ("wrist", "hand", (0, 0, 3)), "WRB": ("wrist", "hand", (0, 0, -3)), "KNE": ("knee", "thigh", (5, 0, 0)),
        "ANK": ("ankle", "shin", (4.7, 0, 0)), "TOE": ("toe", "foot", (0, 0, 0)),
    }  # fmt: skip
    markers_cm, points_cm = pose.markers_m(SIZES_CM), {}
    for label, (joint, segment, offset_cm) in skin_cm.items():
        for side, outward in ((0, 1), (-1, -1)) * (label not in without):
            turned_cm = pose.rotations[:, model.segments(segment)[side]] @ np.multiply(offset_cm, (outward, 1, 1))
            points_cm["LR"[side] + label] = markers_cm[:, sk.markers(joint)[side]] + turned_cm
    writer = c3d.Writer(point_rate=rate_hz, point_scale=-1.0)
    writer.set_point_labels(list(points_cm))
    for frame in 10 * np.stack(list(points_cm.values()), 1)[..., [2, 0, 1]]:
        writer.add_frames([(np.pad(frame, ((0, 0), (0, 2))), np.empty((0, 0)))])
    with path.open("wb") as file, warnings.catch_warnings(action="ignore"):
        writer.write(file)


def angles_of(pose):
    return angles_deg(pose, pose.markers_m(SIZES_CM), np.array([0.0, 1, 0]), np.arange(len(pose.root_m)) / 30)


def library_in(folder, amc_hz=120):
    return MotionLibrary.load(motion_files(folder), amc_hz)


@given(st.booleans(), st.sampled_from(["ZXY", "ZYX", "XYZ", "YXZ"]))
def test_bvh_gives_the_joints_and_the_pelvis_in_any_rig_and_order(unreal, order):
    pose = exercise(10)
    take = read_bvh(bvh_of(pose, 10, unreal, order))
    assert take.rate_hz == pytest.approx(10)
    np.testing.assert_allclose(take.joints, joints_cm(pose), atol=1e-3)
    np.testing.assert_allclose(take.rotations["pelvis"], pose.pelvis, atol=1e-5)


def test_amc_gives_the_joints_and_the_head():
    pose = exercise(10)
    take = read_amc(*amc_of(pose), 10)
    np.testing.assert_allclose(take.joints, joints_cm(pose), atol=1e-6)
    np.testing.assert_allclose(take.rotations["head"], pose.rotations[:, model.SEGMENTS.index("head")], atol=1e-6)


def write(folder, kind):
    if kind == "bvh":
        (folder / "ann_squat.BVH").write_text(bvh_of(exercise(60), 60), newline="\r\n")
    elif kind == "amc in a zip":
        with zipfile.ZipFile(folder / "takes.zip", "w") as archive:
            for name, text in zip(("07.asf", "07_01.amc"), amc_of(exercise(120)), strict=True):
                archive.writestr(f"07/{name}", text)
            archive.writestr("__MACOSX/07/._07_01.amc", "\0")
    elif kind == "c3d":
        write_c3d(folder / "ann_squat.c3d", exercise(100), 100)
    else:
        xyz_mm = 10 * joints_cm(exercise(30))[:, ::-1]
        np.savez(
            folder / "motion.npz", names=sk.JOINTS[::-1], squat=xyz_mm[..., [2, 0, 1] if "z up" in kind else [0, 1, 2]]
        )


@pytest.mark.parametrize("kind", ["bvh", "amc in a zip", "c3d", "npz", "npz with z up"])
def test_every_format_gives_the_same_motion_upright_and_at_30_hz(tmp_path, kind):
    write(tmp_path, kind)
    got, true = angles_of(Pose.from_rows(library_in(tmp_path).rows)), angles_of(exercise(30))
    names = ["left_knee_flexion", "right_knee_flexion", "left_elbow_flexion", "trunk_flexion", "pelvis_rotation"]
    names += ["pelvis_tilt", "left_hip_flexion"] * ("npz" not in kind) + ["neck_rotation"] * (
        kind[:3] in ("bvh", "amc")
    )
    for name in names:
        np.testing.assert_allclose(got[name], true[name], atol=6, err_msg=name)


@given(st.floats(8, 22))
def test_a_skeleton_with_knees_bent_at_rest_comes_out_straight(knees_deg):
    [pose] = retarget([Take(joints_cm(exercise(30, knees_deg)), 30)])
    got = angles_of(pose)
    for side in ("left", "right"):
        assert np.abs(got[f"{side}_knee_flexion"][:60]).max() < 4.5
        assert got[f"{side}_knee_flexion"].max() == pytest.approx(90, abs=5)
        assert np.abs(got[f"{side}_ankle_dorsiflexion"][:60]).max() < 3


def test_a_lost_frame_and_a_glitch_end_a_run():
    joints = joints_cm(exercise(30))
    joints[20] = np.nan
    joints[40, [sk.LEFT_ELBOW, sk.LEFT_WRIST], 2] = 25, 50
    joints[40, [sk.LEFT_ELBOW, sk.LEFT_WRIST], 1] = joints[40, sk.LEFT_SHOULDER, 1]
    assert [len(run.root_m) for run in retarget([Take(joints, 30)]) if len(run.root_m) > 1] == [20, 19, 79]


def test_the_command_line_learns_from_every_format_and_takes_the_rate_of_amc(tmp_path):
    for kind in ("bvh", "amc in a zip", "c3d"):
        write(tmp_path, kind)
    assert len(library_in(tmp_path, 60).rows) - len(library_in(tmp_path).rows) == 120
    flags = ["--renders", "200", "--amc-hz", "60", "-o", tmp_path / "own.npz"]
    subprocess.run([sys.executable, "-m", "limbwise_service", "train", tmp_path, *flags], check=True)
    assert len(Model.load(tmp_path / "own.npz", 1 << 26).arrays["space.log_weights"]) == 20


BVH, (ASF, AMC) = bvh_of(exercise(2), 2), amc_of(exercise(2))


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.bvh": ""}, "no MOTION section"),
        ({"a.bvh": BVH[:-200]}, "does not hold the 8 frames"),
        ({"a.bvh": BVH.replace("MOTION", "}\n}\nMOTION")}, "HIERARCHY is damaged"),
        ({"a.bvh": BVH.replace("OFFSET 0 1 0", "OFFSET 0 1")}, "HIERARCHY is damaged"),
        ({"a.bvh": BVH.replace("LeftHand", "Paw")}, "no joint is named as left_wrist"),
        ({"a.bvh": BVH.replace("Time: 0.5", "Time: 1e9")}, "frames a second"),
        ({"a.amc": AMC}, "skeleton a.asf is not beside it"),
        ({"a.amc": "", "a.asf": ASF}, "it has no 'root'"),
        ({"a.amc": AMC.replace("ltibia", "shin"), "a.asf": ASF.replace("ltibia", "shin")}, "named as in the CMU"),
        ({"a.amc": AMC[: AMC.rindex("lfemur")], "a.asf": ASF}, "cut off"),
        ({"a.c3d": "markers"}, "header is damaged"),
        ({"motion.npz": ""}, "not an .npz"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, files, words):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(LimbwiseError, match=f"{next(iter(files))} cannot be used: .*{words}") as raised:
        library_in(tmp_path)
    assert raised.value.code == "invalid_training_data"


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"names": sk.JOINTS[:15], "a": np.ones((5, 15, 3))}, "`names` with all of"),
        ({"names": sk.JOINTS, "a": np.ones((5, 17, 2))}, "a must have the shape"),
        ({"names": sk.JOINTS}, "no whole pose"),
        ({"names": sk.JOINTS, "a": np.zeros((5, 17, 3))}, "no whole pose"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, arrays, words):
    np.savez(tmp_path / "motion.npz", **arrays)
    with pytest.raises(LimbwiseError, match=words):
        library_in(tmp_path)


def test_markers_of_the_legs_alone_are_refused(tmp_path):
    write_c3d(tmp_path / "a.c3d", exercise(10), 10, without=("SHO", "ELB", "WRA", "WRB"))
    with pytest.raises(LimbwiseError, match=r"never gives .*left_shoulder"):
        library_in(tmp_path)
