"""Several views of known motion, mostly as whole jobs: clocks, votes, blame, and cameras found from the person."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from clips import HEIGHT_M, WALK_TRUTH
from limbwise import LimbwiseError, estimate
from limbwise.body.skeleton import SIDE_SWAPS
from limbwise.cameras.synchronisation import align, by_poses, by_rays
from limbwise.cameras.vanishing_points import Perspective, perspective_of
from limbwise.cameras.voting import outvoted
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_by
from limbwise.inputs.calibration_formats import as_toml
from limbwise.lifting.temporal import lift
from limbwise.media.picture import Picture
from limbwise.priors.model import bundled
from tracks import LEVEL, RING, SIZES_M, TRUE_M, error_m, job_of, orbited, pose_of, track_of

TIME_S = np.arange(len(TRUE_M)) / 30
MOTION = CubicSpline(TIME_S, TRUE_M)
WALK_M = pose_of(WALK_TRUTH).markers_m(SIZES_M) * (1, -1, -1) + (0, 1.1, 5)


def late(late_s, rate=30):
    """As a camera that starts late films it."""
    return MOTION(np.arange(late_s, TIME_S[-1], 1 / rate))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")

    def job(people, calibration, cameras=RING, rates=None, **options):
        """`people` holds those whom each camera sees."""
        inputs = job_of(folder, cameras[: len(people)], people, rates)
        return estimate(**inputs, calibration=calibration and as_toml(calibration), height_m=HEIGHT_M, **options)

    return job


def offsets_s(result):
    return [view.time_offset_s for view in result.views]


def codes(result):
    return {notice.code for notice in result.warnings}


@settings(max_examples=10)
@given(st.floats(0, 1.5), st.sampled_from([24, 30, 60]), st.integers(1, 3))
def test_a_late_start_is_found_within_half_a_frame(late_s, rate, view):
    cameras = LEVEL, RING[view]
    first, second = track_of(TRUE_M), track_of(late(late_s, rate), cameras[1:], view, rate)
    assert align(by_rays(first, second, cameras, True)).offset_s == pytest.approx(-late_s, abs=0.5 / 30)
    poses = [
        lift(track, [camera], [None], bundled().temporal).joints[:, 0]
        for track, camera in zip((first, second), cameras, strict=True)
    ]
    assert align(by_poses(second, first, poses[::-1])).offset_s == pytest.approx(late_s, abs=0.1)  # a start for the fit


def test_someone_who_stands_still_tells_no_offset(run):
    result = run([[np.repeat(TRUE_M[:1], 60, 0)]] * 2, RING[:2])
    assert codes(result) - {"floor_assumed"} == {"offset_uncertain"}
    assert abs(offsets_s(result)[1]) < 0.05


@settings(max_examples=10)
@given(st.integers(0, 3), st.integers(1, len(SIDE_SWAPS) - 1))
def test_exchanged_sides_and_a_stranger_are_outvoted(view, swap):
    true = track_of(TRUE_M[:40], RING)
    points_px = true.keypoints_px.copy()
    points_px[:20, view] = points_px[:20, view, SIDE_SWAPS[swap]]
    points_px[25:30, view] += 60
    voted = outvoted(RING, replace(true, keypoints_px=points_px), HEIGHT_M)
    assert np.argwhere(~voted.seen).tolist() == [[keyframe, view] for keyframe in range(25, 30)]
    assert np.nanmean(np.linalg.norm(voted.keypoints_px - true.keypoints_px, axis=-1)[:20, view]) < 1


def test_late_cameras_a_bystander_and_a_blocked_view_leave_the_fit_right(run):
    subject_m = late(0.41, 24)
    nearer_m = TRUE_M[::-1][: len(subject_m)] + np.array([1.2, 0, 0.4])
    centimetres = [replace(each, translation_m=100 * each.translation_m) for each in RING]
    result = run([[TRUE_M], [nearer_m, subject_m], [late(0.2)], []], centimetres, rates=[30, 24, 30, 30])
    assert offsets_s(result) == pytest.approx([0, -0.41, -0.2, None], abs=0.005)
    assert codes(result) == {"view_unused", "depth_unmeasured", "several_people"}
    assert [notice.code for notice in result.warnings if "cam4" in notice.message] == ["view_unused"]
    assert error_m(result, TRUE_M) < 0.012


def test_a_view_is_reached_by_way_of_another_whatever_their_order(run):
    result = run([[TRUE_M[:45]], [late(2.0)], [late(0.1)]], RING[:3])
    assert offsets_s(result) == pytest.approx([0, -2, -0.1], abs=0.01)
    assert codes(result) <= {"depth_unmeasured"}


def test_a_motion_that_repeats_itself_gives_the_smallest_offset_and_a_doubt():
    looped_m = np.tile(np.concatenate([TRUE_M[20:50], TRUE_M[50:20:-1]]), (12, 1, 1))
    found = align(by_rays(track_of(looped_m), track_of(looped_m[9:], RING[1:2], 1), RING[:2], True))
    assert (found.offset_s, found.sure) == (pytest.approx(-0.3, abs=0.01), False)


def test_cameras_are_found_from_the_person(run, monkeypatch):
    cameras = [LEVEL, orbited(70), orbited(-60, focal_px=600)]
    scenes = [Perspective(each.focal_px, -each.rotation[:, 1], 50 * np.eye(3)) for each in cameras]
    monkeypatch.setattr(
        "limbwise.methods.association.scene_perspective", lambda recording, _: scenes[int(recording.name[-1]) - 1]
    )
    result = run([[TRUE_M], [late(1.5)], [TRUE_M]], None, cameras)
    assert offsets_s(result) == pytest.approx([0, -1.5, 0], abs=0.5 / 30)
    first, *others = (Camera.from_fields(view.camera) for view in result.views)
    for found, camera in zip(others, cameras[1:], strict=True):
        assert np.linalg.norm(first.from_world(found.position_m) - camera.position_m) < 0.1


@pytest.mark.parametrize(
    ("frames", "rate"),
    [(np.arange(150), 30), (np.r_[:70, 78:150], 30), (np.arange(150), 25)],
    ids=["steady", "dropped frames", "wrong rate"],
)
def test_a_second_video_whose_clock_slips_is_retimed(run, frames, rate):
    result, steady = run([[WALK_M], [WALK_M[frames]]], RING[:2], rates=[30, rate]), (len(frames), rate) == (150, 30)
    second = result.views[1]
    assert ("clock_drift" not in codes(result)) == (second.time_drift_s is None) == steady
    own_s = result.time_s + second.time_offset_s + (0 if steady else second.time_drift_s)
    assert np.percentile(np.abs(own_s[frames] - np.arange(len(frames)) / rate), 90) < 0.5 / 30
    assert error_m(result, WALK_M) < 0.015


@pytest.mark.parametrize(("calibration", "code"), [(None, "no_person"), (RING[:2], "calibration_mismatch")])
def test_two_unrelated_motions_are_refused(run, calibration, code):
    with pytest.raises(LimbwiseError, match="cam2") as failure:
        run([[TRUE_M], [WALK_M]], calibration)
    assert failure.value.code == code


def turned(camera, axis, angle_deg):
    turn = rotation_by(np.radians(angle_deg) * np.eye(3)[axis])
    return replace(camera, rotation=turn @ camera.rotation, translation_m=turn @ camera.translation_m)


@pytest.mark.parametrize(("view", "axis", "angle_deg"), [(0, 0, 3), (1, 1, 4), (2, 0, -20), (3, 1, 180)])
def test_a_camera_that_has_moved_is_named(run, view, axis, angle_deg):
    calibration = [turned(each, axis, angle_deg * (number == view)) for number, each in enumerate(RING)]
    with pytest.raises(LimbwiseError, match=f"calibration of cam{view + 1} does not fit") as failure:
        run([[TRUE_M]] * 4, calibration)
    assert failure.value.code == "calibration_mismatch"


@pytest.mark.parametrize(
    "calibration",
    [
        [replace(RING[n], rotation=RING[1 - n].rotation, translation_m=RING[1 - n].translation_m) for n in range(2)],
        [replace(each, translation_m=2 * each.translation_m) for each in RING[:2]],
    ],
)
def test_two_cameras_exchanged_or_in_a_wrong_scale_fail(run, calibration):
    with pytest.raises(LimbwiseError, match="cam1 or cam2"):
        run([[TRUE_M]] * 2, calibration)


def test_a_rooms_lines_give_the_lens_and_up():
    random, turn = np.random.default_rng(0), Rotation.from_euler("yxz", [0.6, 0.2, -0.05]).as_matrix()
    camera, pixels = Camera((960, 540), 700, turn, np.array([0, 0, 6.0])), np.full((540, 960, 3), 220, np.uint8)
    for axis in np.tile(np.eye(3), (20, 1)):
        start, end = (16 * camera.project(random.uniform(-2, 2, 3) + np.outer((0, 1), axis))).astype(int).tolist()
        cv2.line(pixels, start, end, (20, 20, 20), 2, cv2.LINE_AA, shift=4)
    typical = Perspective.typical(camera.size)
    found = perspective_of(Picture.covering(pixels, camera.size), typical)
    assert found.focal_px == pytest.approx(700, rel=0.05)
    np.testing.assert_allclose(found.up, -turn[:, 1], atol=0.015)
    foliage = cv2.GaussianBlur(random.integers(0, 255, (540, 960, 3), np.uint8), (0, 0), 3)
    assert (
        perspective_of(Picture.covering(cv2.normalize(foliage, None, 0, 255, cv2.NORM_MINMAX), camera.size), typical)
        is None
    )
