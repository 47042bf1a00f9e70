"""Cameras, lenses and calibration files."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from clips import BACKGROUND, VIDEO
from limbwise import LimbwiseError
from limbwise.geometry.camera import Camera
from limbwise.geometry.distortion import Distortion
from limbwise.inputs.calibration import read_calibration
from limbwise.inputs.calibration_formats import as_toml
from limbwise.inputs.pairing import pair_cameras
from limbwise.inputs.request import prepare
from limbwise.limits import Limits
from limbwise.media.picture import transform
from limbwise.silhouettes.framing import window_around
from tracks import RING, TRUE_M

NAMES, POINTS_M = ["cam1", "cam2", "cam3", "cam4"], TRUE_M[::20, :17].reshape(-1, 3)
TOML, SMALL = as_toml(RING), [each.resized((320, 240), 0.25) for each in RING[:2]]
PRISM = replace(RING[1], distortion=Distortion((-0.1, 0.03, 0.01, -0.02, 0.01, 0.02, 0, 0, 0.01, 0.02, -0.03, 0.04)))


def opencap(camera):
    fields = {
        "distortion": [list(camera.distortion.coefficients)],
        "intrinsicMat": camera.matrix.tolist(),
        "imageSize": [[camera.size[1]], [camera.size[0]]],
        "rotation": camera.rotation.tolist(),
        "translation": (1e3 * camera.translation_m[:, None]).tolist(),
    }
    return json.dumps(fields | {"fisheye": camera.distortion.fisheye}).encode()


def caliscope(cameras):
    def table(number, camera):
        fields = camera.fields() | {"cam_id": number, "rotation": camera.rotation.tolist(), "rotation_count": 1}
        return f"[cameras.{number}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())

    return "".join(table(*each) for each in enumerate(cameras)).encode()


def height_first(camera):
    width, height = camera.size
    return as_toml([camera]).replace(f"[{width}, {height}]".encode(), f"[{height}, {width}]".encode())


def read(content, names=NAMES, sizes=None):
    sizes = sizes or [RING[NAMES.index(name) if name in NAMES else 0].size for name in names]
    return read_calibration(content, names, sizes, 1 << 20)


@pytest.mark.parametrize("camera", [*RING, PRISM])
def test_a_camera_projects_as_opencv_does_with_its_fields(camera):
    fields = {name: np.array(value) for name, value in camera.fields().items()}
    project = cv2.fisheye.projectPoints if camera.distortion.fisheye else cv2.projectPoints
    expected_px = project(
        POINTS_M[:, None], *(fields[name] for name in ("rotation", "translation", "matrix", "distortions"))
    )
    np.testing.assert_allclose(camera.project(POINTS_M), expected_px[0][:, 0], atol=1e-6)
    np.testing.assert_allclose(Camera.from_fields(camera.fields()).project(POINTS_M), expected_px[0][:, 0], atol=1e-6)


@given(st.sampled_from(RING), st.floats(-1, 2), st.floats(-1, 2))
def test_unprojecting_undoes_projecting_even_outside_the_picture(camera, x, y):
    point_px = np.multiply((x, y), camera.size)
    np.testing.assert_allclose(camera.project(camera.unproject(point_px, 3.0)), point_px, atol=1)


@pytest.mark.parametrize("camera", [*RING, PRISM])
def test_a_turned_camera_sees_the_turned_picture(camera):
    x_px, y_px = camera.project(POINTS_M).T
    np.testing.assert_allclose(
        camera.quarter_turned().project(POINTS_M).T, [camera.size[1] - 1 - y_px, x_px], atol=1e-6
    )


def test_a_window_cut_far_out_in_a_fisheye_shows_the_joints_in_their_places():
    joints_m = TRUE_M[0] + RING[2].rotation[0] * 3.5
    window = window_around(RING[2], joints_m, 1.78)
    cut_px = transform(window.homography_from(RING[2]), RING[2].project(joints_m))
    assert np.abs(cut_px - window.project(joints_m)).mean() < 1


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + TOML.replace(b"\n", b"\r\n") + b"[metadata]\r\nadjusted = false\r\n",
        as_toml([replace(each, translation_m=1000 * each.translation_m) for each in RING]),
        as_toml(RING[::-1], ["Cam_04", "Cam_03", "Cam_02", "Cam_01"]),
        as_toml(RING, ["cam0", "cam_1", "cam_2", "cam_3"]),
        as_toml([RING[1], RING[0], *RING[2:]], ["cam2", "A", "B", "C"]),
        as_toml(RING[::-1], [f"int_cam0{number}_img" for number in (4, 3, 2, 1)]),
        TOML + b"[charuco]\ncolumns = 4\n[spare]\nsize = [640, 480]\n",
        TOML.decode().encode("utf-16"),
        caliscope(RING),
        list(map(opencap, RING)),
        list(map(height_first, RING)),
        [as_toml(RING[2:], NAMES[2:]), as_toml(RING[:2], NAMES[:2])],
    ],
    ids=range(12),
)
def test_a_file_however_saved_gives_the_same_cameras(content):
    for cameras, camera in zip(read(content), RING, strict=True):
        np.testing.assert_allclose(cameras[0].project(POINTS_M), camera.project(POINTS_M), atol=1e-6)


@pytest.mark.parametrize(
    ("views", "cameras", "places"),
    [
        (["trial1-camA", "trial1-camC"], "ABCD", [0, 2]),
        (["cam02", "cam01"], ["int_cam01_img", "int_cam02_img", "int_cam03_img"], [1, 0]),
        (["2024-05-01_walk_Cam1", "2024-05-01_walk_Cam0"], ["cam_0", "cam_1"], [1, 0]),
        (["port_2", "port_0"], "012", [2, 0]),
        (["cam1", "cam2"], "01", [0, 1]),
        (["vue\u00a0de co\u0302te\u0301"], ["face", "Vue de c\u00f4t\u00e9"], [1]),
    ],
)
def test_views_pair_with_cameras_as_their_tools_name_them(views, cameras, places):
    assert pair_cameras(views, cameras, "calibration", "invalid_calibration") == places


@given(st.lists(st.sampled_from(["a", "a_1", "a_2", "a_1_1", "a_2_2", "b"]), min_size=1, max_size=6))
@example(["a", "a", "a_1"])
def test_views_get_distinct_names(given_names):
    names = [recording.name for recording in prepare([BACKGROUND] * len(given_names), names=given_names).recordings]
    assert len(set(names)) == len(names)
    assert all(name == given for name, given in zip(names, given_names, strict=True) if given_names.count(given) == 1)


def test_a_video_may_be_scaled_padded_or_turned():
    true_px = RING[1].project(POINTS_M)
    (half, _), (padded, _), turned = (
        read(TOML, ["cam2"], [size])[0] for size in ((640, 360), (1280, 712), (720, 1280))
    )
    np.testing.assert_allclose(half.project(POINTS_M), (true_px + 0.5) / 2 - 0.5)
    np.testing.assert_allclose(padded.project(POINTS_M), true_px)
    assert sorted(each.project(POINTS_M)[0, 1] for each in turned) == pytest.approx(
        sorted([true_px[0, 0], 1279 - true_px[0, 0]])
    )


@pytest.mark.parametrize(
    ("content", "names", "sizes", "cause"),
    [
        (b"[cam1\n", NAMES, None, "not valid TOML"),
        (b" \n", ["cam1"], None, "calibration is empty"),
        (b"[metadata]\nerror = 0.3", ["cam1"], None, "has no camera"),
        (b"\x80\4}.", ["cam1"], None, "pickle"),
        ([opencap(RING[0]), b"{}"], NAMES[:2], None, "calibration 2 has no camera"),
        (opencap(replace(RING[0], rotation=-RING[0].rotation)), ["cam1"], None, "no rotation"),
        (TOML, ["left", "right"], None, "left has the name of none"),
        (TOML, ["cam2"], [(640, 480)], "cam2 is 640 x 480"),
        (TOML.replace(b"rotation", b"turn"), NAMES, None, "calibration.cam1.rotation"),
        (TOML.replace(b"900.0", b"nan"), NAMES, None, "calibration.cam1.matrix"),
        (TOML.replace(b"900.0", b"0"), NAMES, None, "matrix must be"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, names, sizes, cause):
    with pytest.raises(LimbwiseError, match=cause) as refusal:
        read(content, names, sizes)
    assert refusal.value.code == "invalid_calibration"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"media": [VIDEO, BACKGROUND]}, "cam1_background is a photo among videos"),
        ({"media": [VIDEO, __file__]}, "test_inputs_calibration: The file is not"),
        ({"background": BACKGROUND}, "1 backgrounds for 2 media"),
        ({"options": {"method": "two_stage"}}, "works from one camera"),
        ({"initial_pose": {"xy_px": {"head": [9, 9]}, "view": 2}}, "the last view is 1"),
        ({"initial_pose": {"xyz_m": {"head": [0, 0, 4]}}}, "without a calibration"),
        ({"limits": Limits(max_cameras=1)}, "LIMBWISE_MAX_CAMERAS"),
    ],
)
def test_views_that_do_not_go_together_are_refused(fields, cause):
    with pytest.raises(LimbwiseError, match=cause):
        prepare(**{"media": [VIDEO, VIDEO]} | fields)


def test_a_pose_in_metres_is_placed_in_its_view():
    pose = {"xyz_m": {"head": TRUE_M[0, 2].tolist()}, "view": 1}
    first, second = prepare([VIDEO, VIDEO], initial_pose=pose, calibration=as_toml(SMALL, "ab")).recordings
    assert (first.name, second.name, first.initial_pose) == ("cam1_1", "cam1_2", None)
    assert second.initial_pose.xy_px["head"] == pytest.approx(SMALL[1].project(TRUE_M[0, 2]))
