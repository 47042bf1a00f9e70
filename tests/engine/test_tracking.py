"""Left and right, and who is who in a file of keypoints."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clips import HEIGHT_M
from limbwise.body.skeleton import LEFT_HIP, MARKERS, NECK, SHOULDERS, SIDE_SWAPS
from limbwise.inputs.keypoint_sets import KEYPOINT_SETS
from limbwise.inputs.request import prepare
from limbwise.tracking.linking import people_in_file
from limbwise.tracking.sides import true_sides
from tracks import LEVEL, TRUE_M, blank_video, keypoints_of, write_coco

FRAMES = 90
PATH_M = np.linspace(-2, 2, FRAMES)[:, None, None] * (1, 0, 0)
NEAR_PX, FAR_PX = LEVEL.project(TRUE_M[:FRAMES] + PATH_M), LEVEL.project(TRUE_M[-FRAMES:] - PATH_M + (0, 0, 1))


@given(first=st.integers(1, 50), length=st.integers(1, 6), swap=st.integers(1, len(SIDE_SWAPS) - 1))
def test_a_spell_of_exchanged_sides_is_set_right(first, length, swap):
    true = (TRUE_M - TRUE_M[:, :1])[:60, :, [2, 1]] / HEIGHT_M
    seen = true.copy()
    seen[first : first + length] = true[first : first + length, SIDE_SWAPS[swap]]
    order = true_sides(np.arange(60) / 30, seen, np.full((60, len(MARKERS)), 0.01), np.nan * seen)
    assert np.abs(np.take_along_axis(seen, order[..., None], 1) - true).max() < 0.05


@pytest.fixture(scope="module")
def hips_px(tmp_path_factory):
    """Of two people who cross, the far one unseen as they do, and of a stray detection."""
    folder, (near, far) = tmp_path_factory.mktemp("people"), (keypoints_of(each, LEVEL) for each in (NEAR_PX, FAR_PX))
    far[38:52], stray = 0, keypoints_of(NEAR_PX[:2] / 3, LEVEL)
    video, file = blank_video(folder, LEVEL.size, FRAMES), write_coco(folder / "a.json", far, stray, near)

    def of_each(**fields):
        people = people_in_file(prepare(video, keypoints=file, **fields).recordings[0], every_frame=True).people
        return [np.array([keyframe.xy_px[LEFT_HIP] for keyframe in person.keyframes]) for person in people]

    return of_each


def test_people_who_cross_keep_their_own_keypoints_and_the_largest_comes_first(hips_px):
    near_px, far_px = hips_px()
    assert np.abs(near_px - NEAR_PX[:, LEFT_HIP]).max() < 10
    assert np.nanmax(np.abs(far_px - FAR_PX[:, LEFT_HIP])) < 10
    assert np.flatnonzero(np.isnan(far_px[:, 0])).tolist() == list(range(38, 52))


@pytest.mark.parametrize(
    "fields",
    [
        {"options": {"subject": FAR_PX[0, LEFT_HIP].tolist()}},
        {"initial_pose": {"frame": 80, "xy_px": {"left_hip": FAR_PX[80, LEFT_HIP].tolist()}}},
    ],
)
def test_the_user_chooses_among_them(hips_px, fields):
    assert np.nanmax(np.abs(hips_px(**fields)[0] - FAR_PX[:, LEFT_HIP])) < 10


def test_a_point_on_nobody_chooses_nobody(hips_px):
    assert not hips_px(options={"subject": (1200, 30)})


def test_openpose_s_neck_between_the_shoulders_is_not_taken_for_ours(tmp_path):
    keypoints = keypoints_of(NEAR_PX[:1], LEVEL, KEYPOINT_SETS["BODY_25"], noise_px=0)
    keypoints[0, 1, :2] = NEAR_PX[0, SHOULDERS].mean(0)
    file = write_coco(tmp_path / "a.json", keypoints)
    [person] = people_in_file(prepare(blank_video(tmp_path, LEVEL.size, 1), keypoints=file).recordings[0], True).people
    [keyframe] = person.keyframes
    assert np.linalg.norm(keyframe.xy_px[NECK] - NEAR_PX[0, NECK]) < 4
