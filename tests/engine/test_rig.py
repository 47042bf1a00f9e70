"""Several views of known motion: clocks, votes, blame, and cameras found from the person."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from clips import HEIGHT_M
from limbwise import LimbwiseError
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_by
from limbwise.body.skeleton import READINGS
from limbwise.inputs.options import Options
from limbwise.methods.survey import settled, survey_views
from limbwise.cameras.synchronisation import align_poses, align_rays
from limbwise.cameras.association import Member
from limbwise.cameras.voting import outvoted
from limbwise.optimize.windows import fit_track, resampled
from tracks import RING, TRUE_M, fit_through, track_of

TIME_S = np.arange(len(TRUE_M)) / 30
MOTION = CubicSpline(TIME_S, TRUE_M)


def filmed(view, late_s=0.0, rate=30, true_m=None):
    """By a camera that starts late."""
    true_m = MOTION(np.arange(late_s, TIME_S[-1], 1 / rate)) if true_m is None else true_m
    return track_of(true_m, [RING[view]], seed=view, rate=rate)


def surveyed(people, calibration):
    """`people` holds each view's tracks, in the order in which they would be found."""
    known = [(each,) for each in calibration] if calibration else [()] * len(people)
    recordings = [SimpleNamespace(name=f"cam{n + 1}", cameras=each, clock_s=TIME_S) for n, each in enumerate(known)]
    request = SimpleNamespace(
        recordings=recordings, options=Options(height_m=HEIGHT_M), calibrated=bool(calibration), time_s=TIME_S
    )

    def people_in(view):
        return (Member(view, track, known[view] or (RING[view].at_origin(),)) for track in people[view])

    survey = survey_views(request, next(people_in(0)), people_in)
    fit = fit_through(survey.rig)
    true = fit_through(replace(survey.rig, cameras=[RING[view] for view in survey.rig.views]))
    return settled(request, survey, replace(fit, perspectives=true.perspectives))


def error_m(fit, track):
    state = fit_track(fit, track)
    return np.linalg.norm(resampled(state, track, TIME_S).joints_m - TRUE_M, axis=-1)[:, 3:15].mean()


@settings(max_examples=10)
@given(st.floats(0, 1.5), st.sampled_from([24, 30, 60]), st.integers(1, 3))
def test_a_late_start_is_found_within_half_a_frame(late_s, rate, view):
    first, second = filmed(0), filmed(view, late_s, rate)
    assert align_rays(first, second, (RING[0], RING[view]), True).offset_s == pytest.approx(-late_s, abs=0.5 / 30)
    assert align_poses(second, first).offset_s == pytest.approx(late_s, abs=0.1)  # a start for the fit


def test_someone_who_stands_still_tells_no_offset():
    still_m = np.repeat(TRUE_M[:1], 60, 0)
    fit, _, notices = surveyed([[filmed(view, true_m=still_m)] for view in range(2)], RING[:2])
    assert [notice.code for notice in notices] == ["offset_uncertain"]
    assert abs(fit.rig.offsets_s[1]) < 0.05


@settings(max_examples=10)
@given(st.integers(0, 3), st.integers(1, len(READINGS) - 1))
def test_exchanged_sides_and_a_stranger_are_outvoted(view, reading):
    true = track_of(TRUE_M[:40], RING)
    points_px = true.keypoints_px.copy()
    points_px[:20, view] = points_px[:20, view, READINGS[reading]]
    points_px[25:30, view] += 60
    voted = outvoted(RING, replace(true, keypoints_px=points_px), HEIGHT_M)
    assert np.argwhere(~voted.seen).tolist() == [[knot, view] for knot in range(25, 30)]
    assert np.nanmean(np.linalg.norm(voted.keypoints_px - true.keypoints_px, axis=-1)[:20, view]) < 1


def test_late_cameras_a_bystander_and_a_blocked_view_leave_the_fit_right():
    bystander = filmed(1, true_m=TRUE_M[::-1] + np.array([0.9, 0, 0.4]))
    centimetres = [replace(each, translation_m=100 * each.translation_m) for each in RING]
    fit, track, notices = surveyed([[filmed(0)], [bystander, filmed(1, 0.41, 24)], [filmed(2, 0.2)], []], centimetres)
    assert fit.rig.offsets_s == pytest.approx([0, -0.41, -0.2], abs=0.005)
    assert [(notice.code, "cam4" in notice.message) for notice in notices] == [("view_unused", True)]
    assert error_m(fit, track) < 0.012


def test_a_view_is_reached_by_way_of_another_whatever_their_order():
    fit, _, notices = surveyed([[filmed(0, true_m=TRUE_M[:45])], [filmed(1, 2.0)], [filmed(2, 0.1)]], RING[:3])
    assert dict(zip(fit.rig.views, fit.rig.offsets_s, strict=True)) == pytest.approx({0: 0, 1: -2, 2: -0.1}, abs=0.01)
    assert not notices


def test_a_motion_that_repeats_itself_gives_the_smallest_offset_and_a_doubt():
    looped_m = np.tile(np.concatenate([TRUE_M[20:50], TRUE_M[50:20:-1]]), (12, 1, 1))
    found = align_rays(filmed(0, true_m=looped_m), filmed(1, true_m=looped_m[9:]), RING[:2], True)
    assert (found.offset_s, found.sure) == (pytest.approx(-0.3, abs=0.01), False)


def test_cameras_are_found_from_the_person():
    fit, track, _ = surveyed([[filmed(0)], [filmed(1, 1.5)], [filmed(2)]], None)
    assert fit.rig.offsets_s == pytest.approx([0, -1.5, 0], abs=0.5 / 30)
    state = fit_track(fit, track)
    for found, camera in zip(state.cameras, RING, strict=False):
        assert np.linalg.norm(found.position_m - camera.position_m) < 0.1


def turned(camera: Camera, axis, angle_deg):
    turn = rotation_by(np.radians(angle_deg) * np.eye(3)[axis])
    return replace(camera, rotation=turn @ camera.rotation, translation_m=turn @ camera.translation_m)


@pytest.mark.parametrize(("view", "axis", "angle_deg"), [(0, 0, 3), (1, 1, 4), (2, 0, -20), (3, 1, 180)])
def test_a_camera_that_has_moved_is_named(view, axis, angle_deg):
    calibration = [turned(each, axis, angle_deg * (number == view)) for number, each in enumerate(RING)]
    with pytest.raises(LimbwiseError, match=f"calibration of cam{view + 1} does not fit") as failure:
        surveyed([[filmed(each)] for each in range(4)], calibration)
    assert failure.value.code == "calibration_mismatch"


@pytest.mark.parametrize(
    "calibration",
    [
        [replace(RING[n], rotation=RING[1 - n].rotation, translation_m=RING[1 - n].translation_m) for n in range(2)],
        [replace(each, translation_m=2 * each.translation_m) for each in RING[:2]],
    ],
)
def test_two_cameras_exchanged_or_in_a_wrong_scale_fail(calibration):
    with pytest.raises(LimbwiseError, match="cam1 or cam2"):
        surveyed([[filmed(0)], [filmed(1)]], calibration)
