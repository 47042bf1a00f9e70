"""A camera that turns, travels or zooms, in a room whose truth is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clips import warned
from limbwise import Result
from limbwise.cameras.features import Features
from limbwise.cameras.odometry import odometry_of
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_by, rotation_vectors
from scenes import FOCAL_PX, SIZE, blank_picture, camera_at, filmed, path_error_m, room, travel_m, walk_m

WALK_M = walk_m()
STAND_M, CHEST_M = np.array([0, 1.4, 3.6]), np.array([0, 0.9, 0])
ALONG_M = np.linspace(WALK_M[0, 0], WALK_M[-1, 0], len(WALK_M)) * (1, 0, 0)
BEHIND_M = np.array([-3, 1.4, 1.2])
SHOTS = {
    "pan": [camera_at(STAND_M, CHEST_M + at_m) for at_m in ALONG_M],
    "alongside": [camera_at(STAND_M + at_m, CHEST_M + at_m) for at_m in ALONG_M],
    "following": [camera_at(BEHIND_M + at_m, CHEST_M + at_m) for at_m in ALONG_M],
    "zoom": [camera_at(STAND_M, CHEST_M, zoom * FOCAL_PX) for zoom in np.linspace(1, 1.3, len(WALK_M))],
}


def cameras_of(result):
    return [Camera.from_fields(result.views[0].camera_at(row)) for row in range(len(result.time_s))]


@pytest.mark.parametrize("shot", SHOTS)
def test_the_path_holds_and_the_result_s_cameras_project_it(tmp_path, shot):
    result = Result.from_json(filmed(tmp_path, SHOTS[shot], WALK_M).to_json())
    assert travel_m(result.xyz_m) == pytest.approx(travel_m(WALK_M), rel=0.05)
    assert path_error_m(result, WALK_M) < 0.06 and not warned(result, "camera_moving")
    cameras, view = cameras_of(result), result.views[0]
    projected_px = [camera.project(xyz_m) for camera, xyz_m in zip(cameras, result.xyz_m, strict=True)]
    np.testing.assert_allclose(projected_px, view.xy_px, atol=0.05)
    np.testing.assert_allclose(Camera.from_fields(view.camera).position_m, cameras[0].position_m, atol=1e-3)
    assert ("matrix" in view.camera_path) == (shot == "zoom")
    assert cameras[-1].focal_px / cameras[0].focal_px == pytest.approx(SHOTS[shot][-1].focal_px / FOCAL_PX, rel=0.02)


def test_planted_feet_give_the_path_before_a_blank_wall(tmp_path):
    result = filmed(tmp_path, SHOTS["alongside"], WALK_M, scenery=blank_picture)
    assert travel_m(result.xyz_m) == pytest.approx(travel_m(WALK_M), rel=0.08)


@pytest.mark.parametrize("scenery", [room, blank_picture])
def test_a_tripod_stays_exactly_still_as_someone_comes_close(tmp_path, scenery):
    result = filmed(
        tmp_path, [camera_at(WALK_M[-1, 0] + (1.6, 0.2, 0.2), CHEST_M)] * len(WALK_M), WALK_M, scenery=scenery
    )
    assert result.views[0].camera_path is None and not warned(result, "camera_moving")


def test_a_cut_to_another_place_starts_a_shot_on_the_same_floor(tmp_path):
    near, far = camera_at(STAND_M, CHEST_M), camera_at((1, 2.2, -3.5), CHEST_M)
    result = filmed(tmp_path, [near] * 30 + [far] * 30, WALK_M, scenery=lambda camera: room(camera, int(camera is far)))
    assert warned(result, "scene_cut") == (30,)
    heights_m = [camera.position_m[1] for camera in cameras_of(result)]
    assert heights_m[29:31] == pytest.approx([1.4, 2.2], abs=0.25) and np.ptp(heights_m[30:]) < 1e-3
    np.testing.assert_allclose(result.xyz_m[:, 0, 1], WALK_M[:, 0, 1], atol=0.05)


@settings(max_examples=8)
@given(st.integers(0, 999), st.booleans(), st.sampled_from([40, 400]))
@pytest.mark.slow
def test_odometry_recovers_any_smooth_path_among_moving_corners(seed, travels, count):
    random, lens = np.random.default_rng(seed), Camera(SIZE, FOCAL_PX)
    points_m = random.uniform((-3, -2, 3), (3, 1.4, 9), (300, 3))
    drifts_m = random.normal(0, 0.5, (300, 3)) * (np.arange(300) % 10 == 0)[:, None]
    turn_rad, way_m, shares = random.normal(0, 0.1, 3), travels * random.uniform(0.4, 0.8, 3), np.linspace(0, 1, count)
    features = []
    for frame, share in enumerate(shares):
        seen_m = (points_m + share * drifts_m - share * way_m) @ rotation_by(share * turn_rad).T
        xy_px = lens.project(seen_m) + random.normal(0, 0.15, (300, 2))
        features.append(Features(frame, np.flatnonzero(lens.contains(xy_px)), xy_px[lens.contains(xy_px)]))
    found = odometry_of(features, np.arange(count) / 30, lens, np.array([0.0, -1, 0]), 0)
    assert found.frames.tolist() == list(range(count)) and (found.stretches[count // 2] >= 0) == travels
    np.testing.assert_allclose(rotation_vectors(found.path.rotations), shares[:, None] * turn_rad, atol=0.012)
    assert found.path.positions_m[-1] @ way_m >= 0.98 * np.linalg.norm(found.path.positions_m[-1]) * np.linalg.norm(
        way_m
    )


def test_travel_that_no_feet_give_a_scale_to_is_guessed_and_warned_of(tmp_path):
    cameras = [camera_at(at_m + np.array([0, 1.5, 1.3]), at_m + np.array([0, 1.35, 0])) for at_m in ALONG_M]
    result = filmed(tmp_path, cameras, WALK_M)
    assert len(warned(result, "camera_moving")) > 50 and travel_m(result.xyz_m) > 0.4 * travel_m(WALK_M)
