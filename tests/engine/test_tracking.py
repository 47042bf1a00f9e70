"""Left and right, and who is who in a file of keypoints."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clips import HEIGHT_M, WALK_TRUTH
from limbwise.body.skeleton import ANKLES, LEFT_HIP, LEFT_WRIST, MARKERS, NECK, SHOULDERS, SIDE_SWAPS
from limbwise.detection.noise_model import blazepose_noise
from limbwise.geometry.rotations import axes
from limbwise.inputs.keypoint_sets import KEYPOINT_SETS
from limbwise.inputs.request import prepare
from limbwise.methods.gait_sides import with_steps_in_turn
from limbwise.priors.model import bundled
from limbwise.tracking.keyframes import Keyframe
from limbwise.tracking.linking import _linked, people_in_file
from limbwise.tracking.person import person_of
from limbwise.tracking.sides import true_sides
from scenes import UP, camera_at
from tracks import LEVEL, SIZES_M, TRUE_M, blank_video, keypoints_of, pose_of, track_of, write_coco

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


@pytest.mark.parametrize("exchanged", [False, True])
def test_legs_that_are_exchanged_for_a_whole_step_are_set_right(exchanged):
    camera = camera_at((0, 1.3, 5), (0, 0.9, 0), 900, (1280, 720))
    true_m = pose_of(WALK_TRUTH).only(slice(70)).markers_m(SIZES_M)
    true_m = (true_m - true_m[:, 0].mean(0) * (1, 0, 1)) @ axes(UP, true_m[-1, 0] - true_m[0, 0])
    true = track_of(true_m, (camera,))
    first, last = np.flatnonzero(np.diff(np.sign(np.diff(true_m[:, ANKLES, 0])[:, 0])))[1:3] + 1
    seen_px = true.keypoints_px.copy()
    seen_px[first:last] = seen_px[first:last][:, :, SIDE_SWAPS[int(exchanged)]]
    found = with_steps_in_turn(replace(true, keypoints_px=seen_px), camera, bundled().temporal, lambda: None)
    assert np.abs(found.keypoints_px - true.keypoints_px)[:, 0, ANKLES].mean() < 2


@pytest.mark.parametrize(("wait_s", "scale", "people"), [(0.03, 0.3, 1), (60, 1, 1), (60, 0.3, 2)])
def test_long_after_a_cut_only_someone_of_the_same_size_continues_a_track(wait_s, scale, people):
    xy_px = np.repeat([NEAR_PX[0], scale * NEAR_PX[0] + 900], 10, 0)
    shots, height_px = np.repeat([0, 1], 10), np.repeat([400, 400 * scale], 10)
    assert (
        len(_linked(np.arange(20), np.arange(20) / 30 + shots * wait_s, shots, xy_px, height_px, np.ones(20))) == people
    )


@given(frame=st.integers(3, 26), rate=st.sampled_from([25, 30, 60]))
def test_a_keypoint_off_its_course_counts_less_but_not_one_at_a_cut(tmp_path_factory, frame, rate):
    recording = prepare(blank_video(tmp_path_factory.getbasetemp(), LEVEL.size, 30, rate)).recordings[0]
    steady_px, noise, sure = (
        NEAR_PX[45] + np.arange(30)[:, None, None] * (5, 0),
        blazepose_noise(),
        np.ones(len(MARKERS)),
    )

    def wrist_sigmas(xy_px, cuts=()):
        keyframes = [Keyframe(n, each, sure, np.zeros((len(sure), 3)), 0 * sure, 400) for n, each in enumerate(xy_px)]
        return person_of(0, recording, keyframes, noise, 0, cuts).track.sigmas[:, 0, LEFT_WRIST]

    stray_px, cut_px, usual = steady_px.copy(), steady_px.copy(), noise.sigma(sure)[LEFT_WRIST]
    stray_px[frame, LEFT_WRIST, 1] += 60
    cut_px[frame:] += 60
    sigmas = wrist_sigmas(stray_px)
    assert sigmas.argmax() == frame and sigmas[frame] > 3 * usual
    assert np.delete(sigmas, [frame - 1, frame, frame + 1]) == pytest.approx(usual)
    assert wrist_sigmas(cut_px, (frame,)) == pytest.approx(usual)
