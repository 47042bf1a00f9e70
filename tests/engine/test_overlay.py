import json
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from clips import BACKGROUND, write_video
from limbwise import LimbwiseError, exports
from limbwise.body import skeleton as sk
from limbwise.body.frames import body_through
from limbwise.body.parts import Shape
from limbwise.geometry.distortion import Distortion
from limbwise.silhouettes.outlines import silhouette_of
from motions import CAMERA, HEIGHT_M, as_format_1, joints_m, lost, posed, result_of, walking
from recordings import ffmpeg

BLUE, ORANGE = (0x2F, 0x9B, 0xFF), (0xFF, 0x8A, 0x3D)
STAMPS_MS = np.cumsum(np.random.default_rng(0).choice([20, 33, 90], 40))
TIME_S = (STAMPS_MS - STAMPS_MS[0]) / 1000
LEVELS = 20 + 5 * np.arange(40)
LARGE = CAMERA.resized((960, 720), 3)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Each frame's grey tells its number."""
    pictures = np.broadcast_to(LEVELS[:, None, None, None], (40, 240, 320, 3)).astype(np.uint8)
    return write_video(tmp_path_factory.mktemp("video") / "a.mkv", pictures, stamps_ms=STAMPS_MS, crf="0")


def played(path, size=(320, 240)):
    content = ffmpeg("-i", path, "-fps_mode", "passthrough", "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    return np.frombuffer(content, np.uint8).reshape(-1, size[1], size[0], 3)


def frames_shown(path):
    return np.rint((played(path)[:, 0, 0].mean(1) - 19) / 5).tolist()


def photo(result, folder, **arguments):
    Image.new("RGB", result.views[0].size, (0, 0, 0)).save(folder / "black.png")
    result.save(folder / "a.jpg", media=folder / "black.png", **arguments)
    return np.asarray(Image.open(folder / "a.jpg"))


def test_the_video_suits_a_browser_and_keeps_each_row_s_time(tmp_path, video):
    rows, reports = np.arange(3, 40, 2), []
    result = result_of(TIME_S[rows])
    exports.write("footage.mp4", result, path := tmp_path / "a", media=video, progress=lambda *got: reports.append(got))
    probe = json.loads(subprocess.check_output(["ffprobe", "-of", "json", "-show_streams", "-show_frames", path]))
    [stream], frames = probe["streams"], probe["frames"]
    assert (stream["codec_name"], stream["pix_fmt"], stream["color_space"]) == ("h264", "yuv420p", "bt709")
    np.testing.assert_allclose([float(frame["pts_time"]) for frame in frames], TIME_S[rows] - TIME_S[3], atol=2e-5)
    assert float(stream["duration"]) > TIME_S[-1] - TIME_S[3] + 0.02
    assert np.diff(np.flatnonzero([*(frame["key_frame"] for frame in frames), 1])).max() <= 15
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    assert frames_shown(path) == rows.tolist() and np.ptp(played(path), axis=(1, 2)).max() <= 5
    assert reports[-1] == ("drawing", len(rows), len(rows))


def test_another_view_is_shown_by_its_own_clock_and_black_where_it_did_not_run(tmp_path, video):
    result = result_of(np.array([0, 0.2, 0.201, 0.25, 0.9]))
    options = result.run["options"] | {"capture_fps": 100}
    result = replace(result, views=[result.views[0], replace(result.views[0], time_offset_s=-0.1)])
    replace(result, run={"options": options}).save(tmp_path / "footage.mp4", media=video, view=1)
    assert frames_shown(tmp_path / "footage.mp4") == [-4, 10, 10, 15, -4]


def test_a_view_that_drops_frames_is_shown_by_its_drifting_clock(tmp_path, video):
    result = result_of(np.array([0.1, 0.2, 0.3]))
    view = replace(result.views[0], time_offset_s=0.05, time_drift_s=np.array([0, -0.02, -0.1]))
    result = replace(result, views=[view], run={"options": result.run["options"] | {"capture_fps": 100}})
    result.save(tmp_path / "footage.mp4", media=video)
    assert frames_shown(tmp_path / "footage.mp4") == [15, 23, 25]


def test_feet_hands_and_the_head_s_direction_are_drawn_where_the_result_has_them(tmp_path):
    time_s, camera = np.zeros(1), CAMERA.resized((1920, 1440), 6)
    result = result_of(
        time_s, posed(time_s, pelvis=(0, 0, -90), left_thigh=(0, -30, 0), left_upper_arm=(0, -70, 0)), camera=camera
    )
    pixels, without = photo(result, tmp_path).astype(int), photo(as_format_1(result), tmp_path)
    bones = {("left_heel", "left_toe"): BLUE, ("left_wrist", "left_hand"): BLUE, ("head", "nose"): 0xF2}
    for bone, colour in bones.items():
        x_px, y_px = result.views[0].xy_px[0, sk.markers(*bone)].mean(0).round().astype(int)
        assert np.abs(pixels[y_px, x_px] - colour).max() < 30 and without[y_px, x_px].max() < 40, bone


def test_the_skeleton_moves_with_the_rows_and_is_absent_in_a_gap(tmp_path, video):
    result = result_of(TIME_S, lost(walking(TIME_S), 5))
    result.save(tmp_path / "a.mp4", media=video)
    pictures = played(tmp_path / "a.mp4").astype(int)
    assert np.ptp(pictures[5]) < 20
    for row in (0, 9, 20, 39):
        (left_x, left_y), (right_x, right_y) = result.views[0].xy_px[row, [sk.LEFT_KNEE, sk.RIGHT_ELBOW]].round()
        assert np.abs(pictures[row, int(left_y), int(left_x)] - BLUE).max() < 60
        assert np.abs(pictures[row, int(right_y), int(right_x)] - ORANGE).max() < 60


def test_a_hidden_joint_is_hollow_and_its_bone_is_broken(tmp_path):
    pose = posed(np.zeros(1), left_upper_arm=(90, 0, 0), right_upper_arm=(-90, 0, 0))
    result = result_of(np.zeros(1), pose, camera=LARGE)  # The right wrist is hidden.
    pixels, xy_px = photo(result, tmp_path), result.views[0].xy_px[0]

    def along(start, end):
        x_px, y_px = np.linspace(xy_px[start], xy_px[end], 50).round().astype(int).T
        return pixels[y_px, x_px].astype(int)

    assert np.abs(along(sk.LEFT_ELBOW, sk.LEFT_WRIST)[[15, 25, 35, -1]] - BLUE).max() < 30
    assert np.abs(along(sk.PELVIS, sk.NECK)[10:40] - 0xF2).max() < 20
    broken = along(sk.RIGHT_ELBOW, sk.RIGHT_WRIST)[:, 0]
    assert broken[-1] < 60 and 0.15 < (broken[10:40] < 100).mean() < 0.7


def test_a_large_photo_is_shrunk_to_an_even_size_with_its_skeleton(tmp_path):
    result = result_of(np.zeros(1), camera=CAMERA.resized((4001, 2997), 12.5))
    assert photo(result, tmp_path).shape == (1534, 2048, 3)
    result.save(tmp_path / "a.mp4", media=tmp_path / "black.png")
    [pixels] = played(tmp_path / "a.mp4", (1280, 958))
    x_px, y_px = (result.views[0].xy_px[0, sk.LEFT_KNEE] * 1280 / 4001).round().astype(int)
    assert np.abs(pixels[y_px, x_px].astype(int) - BLUE).max() < 30


@pytest.mark.parametrize(
    "lens", [Distortion(), Distortion((-0.3, 0.05, 0, 0)), Distortion((0.1, 0, 0, 0), fisheye=True)]
)
def test_the_body_lies_where_the_lens_shows_it(egl, tmp_path, lens):
    straight = replace(LARGE, focal_px=500, translation_m=np.array([1.2, 0.9, 2]))
    bent, xyz_m = replace(straight, distortion=lens), joints_m(walking(np.zeros(1)))
    pixels = photo(result_of(np.zeros(1), camera=bent), tmp_path, body=True)
    rays_px = straight.project(bent.unproject(np.dstack(np.meshgrid(range(960), range(720))), 1.0))
    window = straight.aimed_at(xyz_m[0, sk.PELVIS], (256, 256), 120)
    rays_px = cv2.perspectiveTransform(rays_px, window.homography_from(straight)).astype(np.float32)
    silhouette = silhouette_of(body_through(xyz_m[0]), Shape(HEIGHT_M), window).astype(np.uint8)
    expected, drawn = cv2.remap(silhouette, rays_px, None, cv2.INTER_NEAREST) > 0, pixels.max(-1) > 15
    assert (expected & drawn).sum() / (expected | drawn).sum() > 0.92
    x_px, y_px = bent.project(xyz_m[0, [sk.LEFT_HIP, sk.LEFT_KNEE]].mean(0)).round().astype(int)
    assert pixels[y_px, x_px + 10, 2] > 100 > pixels[y_px, x_px + 10, 0]  # a blue thigh


def test_a_body_outside_the_picture_or_behind_the_camera_draws_nothing(egl, tmp_path):
    for shift_m in ((30, 0, 0), (0, 0, 9)):
        assert (
            photo(result_of(np.zeros(1), walking(np.zeros(1)).in_world(np.eye(3), shift_m)), tmp_path, body=True).max()
            == 0
        )


def test_the_wrong_media_or_a_cancel_leaves_no_file(tmp_path, video):
    with pytest.raises(LimbwiseError, match="320 x 240"):
        result_of(np.zeros(1), camera=LARGE).save(tmp_path / "a.jpg", media=BACKGROUND)

    def cancel(stage, done, total):
        if done == 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        exports.write("overlay.mp4", result_of(TIME_S), tmp_path / "a.mp4", media=video, progress=cancel)
    assert not list(tmp_path.iterdir())
