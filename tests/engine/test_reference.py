import json
import warnings

import c3d
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from clips import TRUTH
from limbwise import LimbwiseError
from limbwise.body import skeleton as sk
from limbwise.inputs.reference import read_reference
from limbwise.limits import Limits
from limbwise.metrics.reference import compare
from motions import result_of, walk

LIMBS = sk.LIMB_JOINTS
NAMES = [sk.JOINTS[joint] for joint in LIMBS]
Z_UP = Rotation.from_euler("x", 90, degrees=True).as_matrix()


def trc_text(time_s, points, names=NAMES, unit="mm", rate="100", time_digits=6):
    lines = [
        "PathFileType\t4\t(X/Y/Z)\ta.trc",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits",
        f"{rate}\t{rate}\t{len(time_s)}\t{len(names)}\t{unit}",
        "Frame#\tTime\t" + "\t\t\t".join(names),
        "\t\t" + "\t".join(f"X{n}\tY{n}\tZ{n}" for n in range(len(names))),
        "",
    ]
    for number, (at_s, row) in enumerate(zip(time_s, points, strict=True), 1):
        lines.append(f"{number}\t{at_s:.{time_digits}f}\t" + "\t".join(f"{value:.4f}" for value in row.ravel()))
    return "\n".join(lines).replace("nan", "") + "\n"


def c3d_bytes(folder, points_mm, names=NAMES, scale=-1.0, first=1):
    writer = c3d.Writer(point_rate=100, point_scale=scale)
    writer.set_point_labels(names)
    writer.set_start_frame(first)
    for frame in points_mm:
        residuals = np.where(np.isnan(frame[:, :1]), -1, 0)
        writer.add_frames([(np.hstack([np.nan_to_num(frame, nan=7), residuals, 0 * residuals]), np.empty((0, 0)))])
    with (folder / "markers").open("wb") as file, warnings.catch_warnings(action="ignore"):
        writer.write(file)
    return (folder / "markers").read_bytes()


def read(content, **limits):
    return read_reference(content.encode() if isinstance(content, str) else content, Limits(**limits))


def scores(content, time_s, calibrated=False):
    no_px = np.full((len(time_s), len(sk.JOINTS), 2), np.nan)
    return compare(time_s, walk(time_s), no_px, np.ones(len(time_s)), read(content), calibrated)


LAB_S, VIDEO_S = np.arange(101) / 100, np.arange(61) / 60
LAB_MM = 1e3 * walk(LAB_S)[:, LIMBS]
LAB_MM[40:50, -1] = np.nan
TRC = trc_text(LAB_S, LAB_MM)


@pytest.mark.parametrize("scale", [-1.0, 0.1])
def test_c3d_of_floats_or_integers_keeps_its_gaps_and_first_frame(tmp_path, scale):
    reference = read(c3d_bytes(tmp_path, LAB_MM, scale=scale, first=51))
    np.testing.assert_allclose(reference.xyz_m[:, LIMBS], LAB_MM / 1e3, atol=2e-4)
    np.testing.assert_allclose(reference.time_s, LAB_S + 0.5)


@pytest.mark.parametrize(
    "content",
    [
        TRC.replace("\n", "\r\n").encode("utf-8-sig"),
        TRC.replace("\n", "\t\t\n").encode("utf-16"),
        TRC.replace("\t\t\t\n", "\n"),
        TRC.replace("\t\t\t\n", "\t0\t0\t0\n"),
        TRC.replace("\t\t\t\n", "\tNaN\tNaN\tNaN\n"),
        TRC.replace("left_knee", "Ann:LKJC").replace("right_hip", "RHip").replace("left_wrist", "wrist_l"),
        trc_text(LAB_S, LAB_MM / 10, unit="cm"),
        trc_text(LAB_S, np.hstack([LAB_MM, LAB_MM[:, :1]])),
        trc_text(LAB_S, LAB_MM, time_digits=2),
        trc_text(LAB_S, np.hstack([LAB_MM[:, :2] + 40, LAB_MM]), ["C7", "LShoulder", "LSJC", *NAMES[1:]]),
    ],
    ids=range(10),
)
def test_trc_as_other_programs_write_it(content):
    np.testing.assert_allclose(read(content).xyz_m, read(TRC).xyz_m, atol=1e-5)
    np.testing.assert_allclose(read(content).time_s, LAB_S)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (TRC.replace("\tmm", "\tm"), "m across. Check the unit"),
        (TRC.replace("\tmm", "\tfurlongs"), "'furlongs'"),
        (TRC.replace(".", ","), "line 7 has '0,000000'"),
        (TRC.replace("\t", ";"), "tabs"),
        (TRC.replace("left_knee", "right_knee"), "name right_knee"),
        (TRC.replace("left_knee", ""), "NumMarkers is 12"),
        (TRC.replace("\n3\t0.020000", "\n3\t0.000000"), "time in line 9"),
        (TRC.replace("\n3\t0.020000", "\n3\t0.020000\t1"), "line 9 has 39 cells"),
        (TRC[:40], "incomplete"),
        (TRC + "\n" * 10**6, "lines are blank"),
        (trc_text(LAB_S, LAB_MM[:, :2], ["LASI", "RASI"]), r"\(LASI, RASI\)"),
        (trc_text([], []), "no frames"),
        ("time,x,y\n", "not JSON, TRC"),
        (json.dumps(TRUTH | {"xyz_m": (1e3 * np.array(TRUTH["xyz_m"])).tolist()}), "in metres"),
    ],
    ids=range(14),
)
def test_a_faulty_reference_names_its_fault(content, words):
    with pytest.raises(LimbwiseError, match=words) as raised:
        read(content)
    assert raised.value.code == "invalid_reference"


def test_long_and_cut_off_files_are_refused(tmp_path):
    whole = c3d_bytes(tmp_path, LAB_MM)
    for content in (whole, TRC, json.dumps(TRUTH)):
        with pytest.raises(LimbwiseError, match="LIMBWISE_MAX_FRAMES"):
            read(content, max_frames=100)
    with pytest.raises(LimbwiseError, match="cut off"):
        read(whole[: len(whole) // 2])


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    return [c3d_bytes(tmp_path_factory.mktemp("c3d"), LAB_MM[:5]), TRC[:2000].rpartition("\n")[0].encode()]


@given(st.integers(0, 2**32))
def test_damaged_files_are_read_or_refused_cleanly(sound_files, seed):
    random = np.random.default_rng(seed)
    for sound in sound_files * 10:
        content = np.frombuffer(sound, np.uint8).copy()
        content[random.integers(0, 1200, 3)] = random.integers(0, 256, 3)
        try:
            assert read(content.tobytes()).xyz_m.shape[1:] == (len(sk.JOINTS), 3)
        except LimbwiseError as error:
            assert "reference" in error.detail


def test_markers_are_compared_at_each_frame_s_own_time():
    assert scores(TRC, VIDEO_S)["rooted_mm"] < 0.3  # The nearest sample would be 2 mm off.
    slow = scores(trc_text(LAB_S[::4], LAB_MM[::4], rate="25"), np.arange(90) / 60)
    assert slow["frames_compared"] == 61 and slow["rooted_mm"] < 3


def test_the_world_score_needs_a_calibration_and_a_shared_world():
    shifted = trc_text(LAB_S, (LAB_MM + np.array([30, 0, 40])) @ Z_UP)
    assert scores(shifted, VIDEO_S)["world_mm"] is None
    assert scores(shifted, VIDEO_S, calibrated=True)["world_mm"] == pytest.approx(50, abs=0.3)
    elsewhere = scores(trc_text(LAB_S, LAB_MM + np.array([3000, 0, 0])), VIDEO_S, calibrated=True)
    assert elsewhere["world_mm"] is None and elsewhere["rooted_mm"] < 0.3
    turned = {"joints": sk.JOINTS, "time_s": VIDEO_S.tolist(), "xyz_m": (walk(VIDEO_S) @ Z_UP).tolist()}
    assert scores(json.dumps(turned), VIDEO_S, calibrated=True)["world_mm"] > 500  # JSON is taken at its word.


@pytest.mark.parametrize("name", ["a.trc", "a.c3d", "a.json"])
def test_our_own_files_serve_as_references(tmp_path, name):
    time_s = VIDEO_S + 2
    result_of(time_s).save(tmp_path / name)
    got = scores(tmp_path / name, time_s)
    assert got["frames_compared"] == len(time_s) and got["rooted_mm"] < 0.02
