import json
import tracemalloc
import warnings

import c3d
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from clips import TRUTH, VIDEO
from limbwise import LimbwiseError
from limbwise.body import skeleton as sk
from limbwise.inputs.reference import read_reference
from limbwise.inputs.request import prepare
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
        TRC.replace("100\t100\t101\t12\tmm", "  100.0\t\t  100.0\t\t    101\t\t  12\t\t mm\t"),
        trc_text(LAB_S, np.hstack([LAB_MM, LAB_MM[:, :1]])),
        trc_text(LAB_S, LAB_MM, time_digits=2),
        trc_text(LAB_S, np.hstack([LAB_MM[:, :2] + 40, LAB_MM]), ["C7", "LShoulder", "LSJC", *NAMES[1:]]),
    ],
    ids=range(11),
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
        (trc_text(LAB_S, LAB_MM[:, :2], ["C7", "T10"]), r"\(C7, T10\)"),
        (trc_text(LAB_S, LAB_MM[:, :2], ["LASI", "RASI"]), "give no joint centre"),
        (trc_text(LAB_S, LAB_MM[:, :2], ["Ann:LASI", "Bob:LASI"]), "keep one"),
        (trc_text(LAB_S, LAB_MM[:, :0], []).replace("\t\t\n", "\t\tX\n"), "no points"),
        ("", "empty"),
        (trc_text([], []), "no frames"),
        ("time,x,y\n", "not JSON, TRC"),
        (json.dumps(TRUTH | {"xyz_m": (1e3 * np.array(TRUTH["xyz_m"])).tolist()}), "in metres"),
    ],
    ids=range(18),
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


def test_a_c3d_of_force_plates_alone_has_no_points(tmp_path):
    writer = c3d.Writer(point_rate=100, analog_rate=1000)
    writer.set_analog_labels(["Fz"])
    writer.add_frames([(np.empty((0, 5)), np.ones((1, 10)))] * 5)
    with (tmp_path / "plates.c3d").open("wb") as file, warnings.catch_warnings(action="ignore"):
        writer.write(file)
    with pytest.raises(LimbwiseError, match="no points"):
        read(tmp_path / "plates.c3d")


def test_markers_that_would_give_no_score_are_refused():
    arms = trc_text(LAB_S, LAB_MM[:, :4], ["L.Acromium", "R.Acromium", "left_elbow", "right_elbow"]).encode()
    with pytest.raises(LimbwiseError, match="gives left_elbow, right_elbow, but a score needs both hips"):
        prepare(VIDEO, reference=arms)


def long_json(seed, frame_count=700):
    random = np.random.default_rng(seed)

    def with_nulls(values):
        if not isinstance(values, list):
            return values
        return [None if random.random() < 0.05 else with_nulls(value) for value in values]

    time_s = np.arange(frame_count) / 30
    xyz_m = walk(time_s)
    view = {"xy_px": with_nulls((99 * xyz_m[..., :2]).tolist()), "visible": with_nulls((xyz_m[..., 0] > 0).tolist())}
    views = [view | {"height_px": with_nulls((200 + time_s).tolist())}, {"xy_px": "of another camera"}]
    return {"joints": sk.JOINTS, "time_s": time_s.tolist(), "xyz_m": with_nulls(xyz_m.tolist()), "views": views}


@settings(max_examples=3)
@given(st.integers(0, 99))
def test_long_json_is_read_in_parts_to_the_same_arrays(seed):
    document = long_json(seed)
    whole = read(document | {"views": document["views"][:1]})
    in_parts = read(json.dumps(document, indent=1).replace("null,", "NaN,", 99).encode("utf-8-sig"))
    for name, values in vars(whole).items():
        np.testing.assert_array_equal(getattr(in_parts, name), values)


def test_long_json_takes_little_more_memory_than_its_arrays():
    content = json.dumps({"joints": NAMES, "time_s": list(range(20_000)), "xyz_m": [[[0.25, 1.5, 0]] * 12] * 20_000})
    tracemalloc.start()
    reference = read(content)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 3.5 * (reference.xyz_m.nbytes + reference.xy_px.nbytes)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda document: document["xyz_m"].pop(), "xyz_m does not have the 700 frames"),
        (lambda document: document["xyz_m"].__setitem__(-1, [[1, 2, 3]]), r"reference\[\d+:\].* has 1 joints"),
        (lambda document: document["time_s"].__setitem__(-1, 0), "must not fall"),
        (lambda document: document["time_s"].extend(range(900)), "LIMBWISE_MAX_FRAMES"),
        (lambda document: document.pop("joints"), "joints"),
    ],
    ids=range(5),
)
def test_long_json_names_its_fault(change, words):
    change(document := long_json(0))
    with pytest.raises(LimbwiseError, match=words):
        read(json.dumps(document), max_frames=1000)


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
