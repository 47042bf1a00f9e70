"""Everyone in view: who is who, who the subject is, and one world for all."""

import cv2
import numpy as np
import pytest

from clips import WALK, WALK_CAMERAS, WALK_TRUTH, write_video
from limbwise import LimbwiseError, Result, estimate
from limbwise.body import skeleton as sk
from limbwise.inputs.calibration_formats import as_toml
from limbwise.media import open_media
from scenes import WALKER_M, camera_at, filmed, walk_m
from tracks import job_of

CAMERA = camera_at((0, 1.5, 4.2), (0, 0.9, 0))
PEOPLE_M = [
    np.add(walk_m(), (0, 0, 0.8)),
    walk_m(1.9) * (-1, 1, -1) + (0, 0, -0.6),
    np.add(walk_m(1.5), (-1.2, 0, -1.8)),
]


def codes(result):
    return {notice.code for notice in result.warnings}


def test_everyone_is_fitted_on_one_floor_which_gives_their_heights(tmp_path):
    result = Result.from_json(filmed(tmp_path, [CAMERA] * 60, *PEOPLE_M, people="all").to_json())
    assert [(each.id, each.fitted) for each in result.people] == [(0, True), (1, True), (2, True)]
    assert [each.height_m for each in result.everyone] == pytest.approx([WALKER_M, 1.9, 1.5], abs=0.08)
    for found, true_m in zip(result.others, PEOPLE_M[1:], strict=True):
        got_m, want_m = (
            np.linalg.norm((a - b)[:, 0], axis=1) for a, b in [(found.xyz_m, result.xyz_m), (true_m, PEOPLE_M[0])]
        )
        assert np.abs(got_m - want_m).mean() < 0.25
        assert found.views[0].camera == result.views[0].camera and found.measures is not None
    assert result.of_person(2).person == 2 and "several_people" not in codes(result)


def test_someone_whose_height_cannot_be_found_is_warned_of(tmp_path):
    legless_m = PEOPLE_M[1].copy()
    legless_m[:, sk.markers("ankle", "heel", "toe")] = np.nan
    result = filmed(tmp_path, [CAMERA] * 60, PEOPLE_M[0], legless_m, people="all")
    assert ["height_assumed" in codes(each) for each in result.everyone] == [False, True]


def test_by_default_the_others_are_listed_and_not_fitted(tmp_path):
    result = filmed(tmp_path, [CAMERA] * 60, *PEOPLE_M[::-1])
    assert [each.fitted for each in result.people] == [True, False, False] and "several_people" in codes(result)
    firsts_px = [CAMERA.project(each[0, [sk.PELVIS, sk.NECK]].mean(0)) for each in PEOPLE_M]
    np.testing.assert_allclose([each.xy_px for each in result.people], firsts_px, atol=4)
    with pytest.raises(LimbwiseError, match='Set people to "all"'):
        result.of_person(1)


def test_past_the_limit_the_most_prominent_are_fitted(tmp_path, monkeypatch):
    monkeypatch.setenv("LIMBWISE_MAX_PEOPLE", "2")
    result = filmed(tmp_path, [CAMERA] * 20, *(each[:20] for each in PEOPLE_M), people="all")
    assert [each.fitted for each in result.people] == [True, True, False] and len(result.others) == 1
    assert any("LIMBWISE_MAX_PEOPLE" in notice.message for notice in result.warnings)


def test_several_cameras_agree_on_who_is_who(tmp_path):
    cameras = [camera_at(at_m, (0, 0.9, 0), 900, (1280, 720)) for at_m in [(0, 1.5, 5.5), (5, 1.8, 2.5)]]
    job = job_of(tmp_path, cameras, [PEOPLE_M[:2], PEOPLE_M[1::-1]])
    result = estimate(**job, calibration=as_toml(cameras), people="all")
    assert len(result.people) == 2
    for found, true_m in zip(result.everyone, PEOPLE_M, strict=False):
        assert np.linalg.norm((found.xyz_m - true_m[:, :22])[:, sk.LIMB_JOINTS], axis=-1).mean() < 0.03
    assert result.others[0].height_m == pytest.approx(1.9, abs=0.06)


@pytest.mark.parametrize("options", [{"method": "two_stage"}, {"detector": False}])
def test_everyone_needs_auto_and_keypoints(options):
    with pytest.raises(LimbwiseError, match="people") as raised:
        estimate(WALK / "cam1.mp4", people="all", **options)
    assert raised.value.code == "invalid_options"


@pytest.fixture(scope="module")
def walker():
    """The scene, its frames, the walker's masks, and her joints."""
    scene, source = next(open_media(WALK / "cam1_background.jpg").read([0]))[1].whole(), open_media(WALK / "cam1.mp4")
    frames = np.array([picture.whole() for _, picture in source.read(range(len(source.time_s)))])
    masks = [np.abs(each.astype(int) - scene).sum(-1) > 60 for each in frames]
    masks = np.array([cv2.morphologyEx(each.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2))) > 0 for each in masks])
    return scene, frames, masks[..., None], WALK_CAMERAS[0].project(np.array(WALK_TRUTH["xyz_m"]))[: len(frames)]


def off_px(result, true_px):
    """[frame], whichever way the sides are named."""
    middles_px = (each[:, sk.LIMB_JOINTS].mean(1) for each in (result.views[0].xy_px, true_px))
    return np.linalg.norm(np.subtract(*middles_px), axis=1)


@pytest.mark.slow
def test_two_who_are_dressed_alike_keep_their_ids_through_a_crossing(tmp_path, walker):
    scene, frames, masks, true_px = walker
    placing = np.array([[-0.9, 0, 1.9 * true_px[27, 0, 0]], [0, 0.9, 0]])
    far, far_masks = (
        [cv2.warpAffine(each, placing, scene.shape[1::-1]) for each in one] for one in (frames, masks.view(np.uint8))
    )
    pictures = np.where(masks, frames, np.where(np.array(far_masks)[..., None], far, scene))
    result = estimate(write_video(tmp_path / "a.mp4", pictures, preset="ultrafast"), people="all")
    assert len(result.people) == 2
    assert (
        off_px(result, true_px).max() < 15
        and off_px(result.others[0], true_px * (-0.9, 0.9) + placing[:, 2]).max() < 25
    )


@pytest.mark.slow
def test_a_larger_poster_is_not_the_subject_nor_anyone(tmp_path, walker):
    _, frames, _, true_px = walker
    x_px, y_px = true_px[0, 0].astype(int)
    pictures = frames.copy()
    pictures[:, 10:410, 5:165] = cv2.resize(
        frames[0, max(y_px - 130, 0) : y_px + 170, x_px - 60 : x_px + 60], (160, 400)
    )
    result = estimate(write_video(tmp_path / "a.mp4", pictures, preset="ultrafast"), people="all")
    assert len(result.people) == 1 and off_px(result, true_px).max() < 15


def test_a_child_who_comes_after_an_adult_has_left_is_someone_else(tmp_path):
    absent_m = np.full((60, *PEOPLE_M[0].shape[1:]), np.nan)
    adult_m, child_m = np.concatenate([PEOPLE_M[0][:20], absent_m]), np.concatenate([absent_m, walk_m(1.2)[:20]])
    assert len(filmed(tmp_path, [CAMERA] * 80, adult_m, child_m).people) == 2
