"""Tables and markers, each read back by a reader that is not ours."""

import csv
import json
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import c3d
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from clips import need
from limbwise import LimbwiseError, Result, exports
from limbwise.body import skeleton as sk
from limbwise.exports.clock import Clock
from limbwise.inputs.reference import read_reference
from limbwise.limits import Limits
from motions import CASES, HEADING_DEG, result_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:c3d")
# The person's forward, up and right.
OPENSIM_FROM_UPRIGHT = Rotation.from_euler("y", 90 - HEADING_DEG, degrees=True).as_matrix()


def clock_of(rows_s):
    return Clock.of(replace(CASES["photo"].result, time_s=rows_s))


def saved(result, folder, name):
    result.save(folder / name)
    return folder / name


def read_c3d(path):
    with path.open("rb") as file:
        reader = c3d.Reader(file)
        numbers, points, _ = zip(*reader.read_frames(), strict=True)
    return reader, (np.array(numbers) - 1) / reader.point_rate, np.array(points)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_csv_has_the_result_s_own_rows(tmp_path, case):
    def columns(name):
        with saved(case.result, tmp_path, name).open(newline="") as file:
            rows = list(csv.DictReader(file, strict=True))
        return {key: np.array([row[key] or "nan" for row in rows], float) for key in rows[0]}

    joints, angles = columns("joints.csv"), columns("angles.csv")
    xyz_m = np.transpose([[joints[f"{joint}_{axis}_m"] for axis in "xyz"] for joint in sk.RESULT_JOINTS], (2, 0, 1))
    np.testing.assert_allclose(xyz_m, case.result.xyz_m, atol=1e-5)
    np.testing.assert_allclose(joints["head_radius90_m"], case.result.radius90_m[:, sk.HEAD])
    np.testing.assert_allclose([joints["time_s"], angles["time_s"]], [case.result.time_s] * 2, atol=1e-6)
    for name, track in case.result.angles_deg.items():
        np.testing.assert_allclose(angles[f"{name}_deg"], track, atol=0.006)
        np.testing.assert_allclose(angles[f"{name}_angle90_deg"], case.result.angles90_deg[name])
    np.testing.assert_allclose(joints["nose_radius90_m"], case.result.radius90_m[:, -1])


@pytest.fixture(scope="module")
def opensim(tmp_path_factory):
    """What OpenSim read from each case's files, and the folder."""
    need(find_spec("opensim"), "OpenSim, which has wheels for few platforms,")
    folder = tmp_path_factory.mktemp("opensim")
    for name, case in CASES.items():
        case.result.save(folder / f"{name}.trc"), case.result.save(folder / f"{name}.mot")
    subprocess.run([sys.executable, "-P", Path(__file__).parent / "readers/opensim_tables.py"], cwd=folder, check=True)
    return json.loads((folder / "tables.json").read_text()), folder


@pytest.mark.parametrize("name", CASES)
def test_opensim_reads_the_trc_in_its_own_axes(opensim, name):
    case, table = CASES[name], opensim[0][f"{name}.trc"]
    time_s = np.array(table["time_s"])
    assert tuple(table["labels"]) == sk.RESULT_JOINTS and table["Units"] == "m"
    case.check_clock(time_s, float(table["DataRate"]))
    xyz_m = np.reshape(table["values"], (len(time_s), -1, 3))
    np.testing.assert_allclose(xyz_m, case.upright_m(time_s) @ OPENSIM_FROM_UPRIGHT.T, atol=case.slack_m)
    assert np.nanmin(xyz_m[:, sk.RIGHT_HIP, 2] - xyz_m[:, sk.LEFT_HIP, 2]) > 0.19
    rewritten = read_reference(opensim[1] / f"{name}.trc.again", Limits())
    np.testing.assert_allclose(rewritten.xyz_m, xyz_m[:, : len(sk.JOINTS)], atol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_opensim_reads_the_angles(opensim, name):
    case, table = CASES[name], opensim[0][f"{name}.mot"]
    time_s, columns = np.array(table["time_s"]), dict(zip(table["labels"], np.transpose(table["values"]), strict=True))
    assert table["in_degrees"] and table["rows"] == len(time_s)
    swing, seen = np.sin(2 * np.pi * time_s), 0 * case.upright_m(time_s)[:, sk.PELVIS, 0]
    expected = {
        "knee_angle_l": 70 + 50 * swing, "knee_angle_r": 25, "hip_flexion_r": -15 * swing, "pelvis_tilt": -5,
        "pelvis_rotation": 0, "lumbar_extension": -8, "lumbar_rotation": 6 * swing,
    }  # fmt: skip
    for label, track in expected.items():
        np.testing.assert_allclose(columns[label], track + seen, atol=1.5, err_msg=label)
    np.testing.assert_allclose(columns["pelvis_tx"], 0.3 * time_s + 0.067 + seen, atol=0.005)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_c3d_has_millimetres_in_the_result_s_own_world(tmp_path, case):
    reader, time_s, points = read_c3d(saved(case.result, tmp_path, "a.c3d"))
    assert tuple(label.strip() for label in reader.point_labels) == sk.RESULT_JOINTS
    assert reader.get("POINT:UNITS").string_value.strip() == "mm"
    assert reader.get("POINT:Y_SCREEN").string_value == ("+Z" if case.result.up[2] > 0.9 else "+Y")
    case.check_clock(time_s, reader.point_rate)
    xyz_m = np.where(points[..., 3:4] == -1, np.nan, points[..., :3] / 1e3)
    np.testing.assert_allclose(xyz_m, case.world_m(time_s), atol=case.slack_m)


def test_c3d_counts_frames_past_sixteen_bits(tmp_path):
    short = result_of(np.arange(2) / 100)
    long = replace(short, time_s=np.arange(70_000) / 100, xyz_m=np.tile(short.xyz_m[:, :1], (35_000, 1, 1)))
    _, time_s, points = read_c3d(saved(replace(long, joints=("pelvis",)), tmp_path, "a.c3d"))
    np.testing.assert_allclose(time_s, long.time_s, atol=1e-4)
    np.testing.assert_allclose(points[-1, 0, :3], 1e3 * long.xyz_m[-1, 0], atol=1e-3)


@given(
    rate_hz=st.sampled_from([24, 25, 30000 / 1001, 30, 60000 / 1001, 240, 30 / 7]),
    tick_s=st.sampled_from([1e-6, 1 / 600, 1e-3]),
    rows=st.integers(2, 20_000),
    first=st.integers(0, 99),
)
def test_rounded_stamps_of_an_even_rate_are_not_resampled(rate_hz, tick_s, rows, first):
    tick_s = min(tick_s, 0.05 / rate_hz)
    clock = clock_of(np.round((first + np.arange(rows)) / rate_hz / tick_s) * tick_s)
    np.testing.assert_array_equal(clock.sample(np.arange(rows)), np.arange(rows))
    assert abs(clock.rate_hz / rate_hz - 1) * (rows - 1) / rate_hz < 0.003  # seconds of drift


def test_a_long_pause_does_not_multiply_the_samples():
    with pytest.raises(LimbwiseError, match="3,600,000 rows"):
        clock_of(np.array([0, 0.001, 0.002, 3600]))


@given(st.sampled_from([24, 30, 60]), st.integers(1, 59), st.integers(2, 600))
def test_a_pause_keeps_the_rate_and_stays_empty(rate_hz, rows_before, pause_s):
    rows_s = np.arange(60) / rate_hz + pause_s * (np.arange(60) >= rows_before)
    clock = clock_of(rows_s)
    samples = clock.sample(rows_s)
    assert clock.rate_hz == rate_hz
    np.testing.assert_allclose(samples[np.isfinite(samples)], rows_s)


@pytest.mark.parametrize("name", ["a.trc", "a.c3d", "a.mot", "a.bvh"])
def test_every_format_of_one_rate_spans_a_pause(tmp_path, name):
    time_s = np.arange(60) / 30 + 60 * (np.arange(60) >= 30)
    path = saved(result_of(time_s), tmp_path, name)
    if name in ("a.trc", "a.c3d"):
        xyz_m = read_reference(path, Limits()).xyz_m
        assert (len(xyz_m), np.isfinite(xyz_m[:, 0, 0]).sum()) == (1860, 60)
    else:
        assert len(path.read_text().splitlines()) > 1860


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_another_library_reads_the_c3d(tmp_path, case):
    need(find_spec("ezc3d"), "ezc3d, which has no wheel for Linux on ARM,")
    import ezc3d

    file = ezc3d.c3d(str(saved(case.result, tmp_path, "a.c3d")))
    header, xyz_m = file["header"]["points"], file["data"]["points"][:3].T / 1e3
    time_s = (header["first_frame"] + np.arange(len(xyz_m))) / header["frame_rate"]
    assert tuple(file["parameters"]["POINT"]["LABELS"]["value"]) == case.result.joints
    case.check_clock(time_s, header["frame_rate"])
    np.testing.assert_allclose(xyz_m, case.world_m(time_s), atol=case.slack_m)


@pytest.mark.parametrize("first", [65_533, 65_535, 140_000])
def test_c3d_may_begin_past_sixteen_bits(tmp_path, first):
    time_s = (first + np.arange(4)) / 100
    reference = read_reference(saved(result_of(time_s), tmp_path, "a.c3d"), Limits())
    np.testing.assert_allclose(reference.time_s, time_s, rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "export"),
    {
        "a.json": None, "cocoa.json": None, "coco/a.json": None, "a.coco.json": "coco.json", "a.csv": "joints.csv",
        "Walk_Angles2.CSV": "angles.csv", "triangles.csv": "joints.csv", "angles_joints.csv": "joints.csv",
        "a.jpeg": "overlay.jpg", "footage.mp4": "footage.mp4", "a.glb": "motion.glb",
    }.items(),
)  # fmt: skip
def test_a_file_s_name_picks_its_format(name, export):
    assert exports.export_for(name) == export


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("a.fbx", {}, "must end in"),
        ("a.mp4", {}, "as media"),
        ("a.mp4", {"view": 1}, "from 0 to 0"),
        ("a.trc", {"body": True}, "only to overlay"),
        ("a.bvh", {}, "whole body"),
    ],
)
def test_a_refused_export_leaves_the_folder_as_it_was(tmp_path, name, arguments, words):
    result = result_of(np.zeros(1))
    result.xyz_m[:, sk.LEFT_KNEE] = np.nan
    (tmp_path / name).write_text("earlier")
    with pytest.raises(LimbwiseError, match=words) as raised:
        result.save(tmp_path / name, **arguments)
    assert raised.value.code == "invalid_export"
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_result_that_went_through_json_exports_alike(tmp_path):
    result = CASES["gaps"].result
    again = Result.from_json(result.to_json())
    assert saved(result, tmp_path, "a.csv").read_bytes() == saved(again, tmp_path, "b.csv").read_bytes()


def test_the_table_of_exports_loads_no_heavy_library():
    code = "import sys, limbwise.exports; print(*{'numba', 'OpenGL', 'av', 'cv2', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
