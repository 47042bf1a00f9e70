import cv2
import numpy as np
import pytest
from PIL import Image

from clips import (
    BACKGROUND,
    HEIGHT_M,
    POSE,
    TRUE_PX,
    TRUTH,
    VIDEO,
    empty_room,
    error_px,
    frames,
    pose_at,
    warned,
    write_video,
)
from limbwise import LimbwiseError, estimate
from limbwise.body.bones import bones_of
from tracks import RIGID_BONES


@pytest.fixture(scope="module")
def result():
    return estimate(VIDEO, reference=TRUTH, height_m=HEIGHT_M)


def test_the_default_gives_one_rigid_upright_body(result):
    assert result.run["method"] == "auto"
    assert result.metrics["reference"]["e2d_pct"] < 1.55 and result.metrics["reference"]["aligned_mm"] < 100
    assert np.linalg.norm(bones_of(result.xyz_m), axis=-1)[:, RIGID_BONES].std(0).max() < 1e-6
    np.testing.assert_allclose(np.median(result.xyz_m[:, 13:15, 1], 0), 0.09, atol=0.04)
    assert not warned(result, "camera_moving") and not warned(result, "floor_assumed")
    assert result.metrics["fit"]["silhouette_overlap"] > 0.7


def test_a_planted_foot_does_not_slide(result):
    assert np.ptp(np.array(TRUTH["xyz_m"])[:24, 14], axis=0).max() < 0.03
    assert np.ptp(result.xyz_m[:24, 14], axis=0).max() < 0.05


def test_hidden_joints_are_marked_and_radii_grow_along_a_limb(result):
    assert (result.views[0].visible[:, 3:15] == np.array(TRUTH["views"][0]["visible"])[:, 3:]).mean() > 0.8
    hip, knee, ankle = result.radius90_m[:, [9, 11, 13]].mean(0)
    assert 0 < hip < knee < ankle < 0.3


def test_short_gaps_are_bridged_long_ones_are_null_and_a_stranger_is_not_followed(tmp_path):
    room, clip = empty_room(), frames()
    stranger = np.where((np.abs(clip[0].astype(int) - room).sum(-1) > 40)[..., None], 255 - clip[0] // 2, room)
    stranger[:75] = clip[0][:75]  # The head stays, so that the network accepts them.
    pictures = [*clip[:8], *[room] * 5, *clip[13:20], *[room] * 20, *[stranger] * 25, *clip[:10]]
    result = estimate(write_video(tmp_path / "a.mp4", pictures))
    assert set(warned(result, "bridged")) >= {9, 10, 11}
    assert not result.views[0].visible[10].any() and error_px(result, 10, TRUE_PX[10]) < 6
    assert set(range(22, 64)) <= set(warned(result, "person_not_found"))
    assert error_px(result, 74, TRUE_PX[9]) < 6


def test_a_moving_camera_keeps_the_pose_and_the_planted_foot(tmp_path):
    pictures = [cv2.warpAffine(frames()[n], np.array([[1.0, 0, 2 * n - 30], [0, 1, 0]]), (320, 240)) for n in range(30)]
    result = estimate(write_video(tmp_path / "a.mp4", pictures))
    assert result.views[0].camera_path and not warned(result, "camera_moving")
    assert np.ptp(result.xyz_m[:24, 14], axis=0).max() < 0.05
    assert error_px(result, 25, TRUE_PX[25] + (20, 0)) < 6


def test_a_small_tilted_person_in_a_photo(tmp_path):
    placing = cv2.getRotationMatrix2D((160, 120), 35, 0.7) + np.array([[0, 0, 400], [0, 0, 250]])
    Image.fromarray(cv2.warpAffine(frames()[0], placing, (800, 600), borderValue=(150, 150, 150))).save(
        tmp_path / "a.png"
    )
    assert error_px(estimate(tmp_path / "a.png"), 0, TRUE_PX[0] @ placing[:, :2].T + placing[:, 2]) < 6


def test_an_empty_room_has_no_person():
    with pytest.raises(LimbwiseError) as raised:
        estimate(BACKGROUND)
    assert raised.value.code == "no_person"


@pytest.mark.parametrize(("pose", "most_pct"), [(POSE, 3), (None, 16)])
@pytest.mark.slow
def test_it_runs_without_the_network(pose, most_pct):
    result = estimate(
        VIDEO, initial_pose=pose, background=BACKGROUND, reference=TRUTH, detector=False, stride=3, end_s=0.8
    )
    assert result.metrics["reference"]["e2d_pct"] < most_pct
    assert np.isfinite(result.radius90_m).all()


@pytest.mark.parametrize("options", [{"stride": 50}, {"end_s": 0.04}, {"start_s": 3.5, "initial_pose": pose_at(80)}])
def test_odd_selections_give_every_frame(options):
    assert estimate(VIDEO, reference=TRUTH, **options).metrics["reference"]["frames_missed"] == 0


def test_a_gap_is_marked_without_the_network_too(tmp_path):
    video = write_video(tmp_path / "a.mp4", [*frames()[:3], *[empty_room()] * 3, *frames()[6:9]])
    result = estimate(video, initial_pose=POSE, background=BACKGROUND, detector=False)
    assert warned(result, "bridged") == (3, 4, 5) and not result.views[0].visible[3:6].any()


def test_a_person_who_comes_late_to_a_short_clip_is_found(tmp_path):
    assert warned(estimate(write_video(tmp_path / "a.mp4", [empty_room(), *frames()[:4]])), "person_not_found") == (0,)
