"""Corrections that are carried to the frames around them, and gaps that AMDMC follows the person through."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clips import (
    BACKGROUND,
    CAMERA,
    HEIGHT_M,
    TRUE_PX,
    VIDEO,
    empty_room,
    error_px,
    frames,
    pose_at,
    warned,
    write_video,
)
from limbwise import estimate
from limbwise.body import skeleton as sk
from limbwise.inputs.keypoint_sets import COCO_17
from limbwise.inputs.request import prepare
from limbwise.methods import outline_runs
from limbwise.methods.association import subject_in_views
from limbwise.methods.corrections import correction_notices, with_corrections
from limbwise.methods.restarts import restarted
from limbwise.methods.subject import people_by_view
from limbwise.progress import Stages
from limbwise.tracking.keyframes import KeyframeSettings
from limbwise.tracking.sides import true_sides
from tracks import TRUE_M, keypoints_of, write_coco

pytestmark = pytest.mark.slow
KEYPOINTS = keypoints_of(TRUE_PX, CAMERA, noise_px=0.8)
EXACT, QUICK = {"exact": True}, {"height_m": HEIGHT_M, "samples": 60, "iterations": 12, "cooling": 0.7}
GAP = slice(84, 105)


def subject_of(request):
    return subject_in_views(request, *people_by_view(request, KeyframeSettings(), Stages()), sided=True, lines=False)


def without(rows, folder):
    keypoints = KEYPOINTS.copy()
    keypoints[rows] = 0
    return write_coco(folder / "a.json", keypoints)


@pytest.fixture
def no_sampler(monkeypatch):
    monkeypatch.setattr(outline_runs, "track_parts", lambda *_, **__: pytest.fail("AMDMC ran"))


def test_a_gap_is_followed_with_half_the_error_of_bridging(tmp_path):
    fields = {"keypoints": without(GAP, tmp_path), "start_s": 2.4, "end_s": 3.9, "height_m": HEIGHT_M}
    nobody, rows = write_video(tmp_path / "a.mp4", [empty_room()] * len(TRUE_PX)), slice(GAP.start - 72, GAP.stop - 72)
    bridged, followed = estimate(nobody, **fields), estimate(VIDEO, background=BACKGROUND, **fields)
    assert error_px(followed, rows, TRUE_PX[GAP]).mean() < error_px(bridged, rows, TRUE_PX[GAP]).mean() / 2
    assert warned(bridged, "bridged") == tuple(range(rows.start, rows.stop)) and not warned(followed, "bridged")


def test_nothing_runs_for_a_short_gap_or_where_the_person_is_hidden(tmp_path, no_sampler):
    pictures = frames().copy()
    pictures[GAP.start - 1 : GAP.stop + 1] = empty_room()  # The last keypoints are guesses already.
    pictures[GAP.start + 4 : GAP.start + 9, 100:140, 100:220] //= 2  # Something moves.
    for video, rows in ((VIDEO, slice(84, 88)), (write_video(tmp_path / "a.mp4", pictures), GAP)):
        request = prepare(video, keypoints=without(rows, tmp_path))
        mended = with_corrections(request, subject_of(request), Stages())
        assert not mended.people[0].cuts and not correction_notices(mended, request.frames)


def test_a_file_with_two_entries_a_second_is_not_all_gaps(tmp_path, no_sampler):
    request = prepare(VIDEO, keypoints=without(np.arange(len(TRUE_PX)) % 15 > 0, tmp_path), background=BACKGROUND)
    assert not correction_notices(with_corrections(request, subject_of(request), Stages()), request.frames)


def test_a_correction_mends_the_joint_around_it_and_no_other(tmp_path):
    keypoints, wrist = KEYPOINTS.copy(), COCO_17.index("left_wrist")
    keypoints[:, wrist, :2] += np.exp(-(((np.arange(len(TRUE_PX)) - 30) / 12) ** 2))[:, None] * (16, 16)
    fields = {"keypoints": write_coco(tmp_path / "a.json", keypoints), "background": BACKGROUND, "end_s": 2.5} | QUICK
    pose = {"frame": 30, "xy_px": {"left_wrist": TRUE_PX[30, sk.LEFT_WRIST].tolist()}} | EXACT
    before, after = (
        np.linalg.norm(estimate(VIDEO, initial_pose=each, **fields).views[0].xy_px[:, :15] - TRUE_PX[:76], axis=-1)
        for each in (None, [pose])
    )
    assert after[30, sk.LEFT_WRIST] < 1
    assert after[20:41, sk.LEFT_WRIST].mean() < before[20:41, sk.LEFT_WRIST].mean() / 2
    assert (after - before)[:, sk.RIGHT_WRIST].max() < 1.5 and np.abs(after - before)[65:].max() < 1


def test_a_correction_into_an_absence_is_followed_by_outlines(tmp_path):
    poses, file = [pose_at(0), pose_at(100) | EXACT], without(slice(3, None), tmp_path)
    request = prepare(VIDEO, keypoints=file, initial_pose=poses, background=BACKGROUND, options={"end_s": 3.5} | QUICK)
    subject = with_corrections(request, subject_of(request), Stages())
    person = subject.people[0]
    errors_px = np.linalg.norm(person.track.keypoints_px[:, 0, :15] - TRUE_PX[person.frames], axis=-1)
    assert person.frames[-1] == 105 and errors_px[person.frames > 92].mean() < 4
    assert set(correction_notices(subject, request.frames)[0].frames) >= {94, 99, 101, 105}


def test_the_network_follows_a_spinning_person_from_a_correction_in_place_of_a_stranger(tmp_path):
    turns = [cv2.getRotationMatrix2D(TRUE_PX[0, sk.PELVIS], 130 + 9 * frame, 0.9) for frame in range(13)]
    pictures = [cv2.warpAffine(frames()[0], turn, CAMERA.size, borderMode=cv2.BORDER_REPLICATE) for turn in turns]
    true_px = np.array([TRUE_PX[0] @ turn[:, :2].T + turn[:, 2] for turn in turns])
    video, stranger = write_video(tmp_path / "a.mp4", pictures), keypoints_of(0.4 * TRUE_PX[:13], CAMERA)
    subject = subject_of(prepare(video, keypoints=write_coco(tmp_path / "a.json", stranger)))
    request = prepare(video, initial_pose=[pose_at(6, true_px[6]) | EXACT])
    person = restarted(request, subject.people[0], request.recordings[0].poses[0], lambda: None)
    errors_px = np.linalg.norm(person.track.keypoints_px[:, 0, :15] - true_px, axis=-1)[:, sk.LIMB_JOINTS]
    assert errors_px.mean(1).max() < 7


@given(swap=st.integers(1, len(sk.SIDE_SWAPS) - 1), row=st.integers(0, 59))
def test_a_correction_exchanges_the_sides_as_far_as_the_network_had_them_wrong(swap, row):
    true = (TRUE_M - TRUE_M[:, :1])[:60, :, :2] / HEIGHT_M
    seen, pins = true[:, sk.SIDE_SWAPS[swap]], np.nan * true
    pins[row, sk.LIMB_JOINTS] = true[row, sk.LIMB_JOINTS]
    order = true_sides(np.arange(60) / 30, seen, np.full(true.shape[:2], 0.01), pins, True)
    assert np.abs(np.take_along_axis(seen, order[..., None], 1) - true).max() < 0.05


def test_one_wrist_that_is_moved_onto_the_other_exchanges_nothing():
    seen = (TRUE_M - TRUE_M[:, :1])[:60, :, :2] / HEIGHT_M
    pins = np.nan * seen
    pins[30, sk.LEFT_WRIST] = seen[30, sk.RIGHT_WRIST]
    assert (true_sides(np.arange(60) / 30, seen, np.full(seen.shape[:2], 0.01), pins, True) == sk.SIDE_SWAPS[0]).all()
