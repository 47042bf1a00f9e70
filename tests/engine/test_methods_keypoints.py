"""Whole jobs on another network's keypoints."""

from typing import get_args

import numpy as np
import pytest
from PIL import Image

from clips import (
    CAMERA,
    HEIGHT_M,
    TRUE_PX,
    TRUTH,
    VIDEO,
    WALK,
    WALK_CAMERAS,
    WALK_TRUTH,
    error_px,
    frames,
    pose_at,
    quick,
    run_without_weights,
    warned,
    write_video,
)
from limbwise import LimbwiseError, estimate
from limbwise.body import skeleton as sk
from limbwise.inputs.calibration_formats import as_toml
from limbwise.inputs.keypoint_sets import COCO_17, KEYPOINT_SETS
from limbwise.inputs.options import Method
from tracks import RING, TRUE_M, error_m, job_of, keypoints_of, write_coco

KEYPOINTS = keypoints_of(TRUE_PX, CAMERA, noise_px=0.8)  # COCO-17 with no face; 0.5% of the body's height


def test_coco_17_with_no_face_gives_the_body_and_no_angle_of_what_it_lacks(tmp_path):
    result = estimate(VIDEO, keypoints=write_coco(tmp_path / "a.json", KEYPOINTS), reference=TRUTH, height_m=HEIGHT_M)
    assert result.metrics["reference"]["e2d_pct"] < 0.7 and result.metrics["reference"]["aligned_mm"] < 80
    assert np.isfinite(result.xyz_m).all() and np.isfinite(result.radius90_m).all()
    unknown = {sk.without_side(name) for name, track in result.angles_deg.items() if np.isnan(track).any()}
    assert {name.split("_")[0] for name in unknown} == {"neck", "forearm", "wrist", "ankle", "foot"}
    assert not warned(result, "out_of_view") and not warned(result, "bridged")


@pytest.mark.parametrize("method", get_args(Method))
def test_every_method_follows_the_larger_of_two_people_through_missing_frames_and_points(tmp_path, method):
    subject, other = KEYPOINTS[:16].copy(), keypoints_of(0.5 * TRUE_PX[60:76] + (0, 80), CAMERA, noise_px=0.8)
    subject[6], subject[8:12, COCO_17.index("left_wrist")] = 0, (5, 5, 0)
    file = write_coco(tmp_path / "a.json", other, subject)
    result = estimate(VIDEO, keypoints=file, end_s=0.48, stride=2, **quick(method))
    assert error_px(result, [0, 1, 2, 4, 5, 6, 7], TRUE_PX[[0, 2, 4, 8, 10, 12, 14]]).max() < 5
    assert warned(result, "bridged" if method == "auto" else "person_not_found") == (3,)
    assert not result.views[0].visible[4:6, sk.LEFT_WRIST].any() and result.views[0].visible[0].any()
    assert np.isnan(result.angles_deg["left_ankle_dorsiflexion"]).all()


@pytest.mark.parametrize("method", ["auto", "amdmc", "two_stage", "one_stage"])
def test_a_photo_needs_no_background(tmp_path, method):
    Image.fromarray(frames()[0]).save(tmp_path / "a.png")
    result = estimate(tmp_path / "a.png", keypoints=write_coco(tmp_path / "a.json", KEYPOINTS[:1]), **quick(method))
    assert error_px(result, 0, TRUE_PX[0]) < 4


def test_a_background_gives_the_bayesian_networks_a_silhouette_if_it_is_the_person_s(tmp_path):
    true_px, camera = WALK_CAMERAS[0].project(np.array(WALK_TRUTH["xyz_m"][:18])), WALK_CAMERAS[0]
    true_px[17] += 40, 0
    file, background = write_coco(tmp_path / "a.json", keypoints_of(true_px, camera)), WALK / "cam1_background.jpg"
    result = estimate(
        WALK / "cam1.mp4", keypoints=file, background=background, start_s=0.52, end_s=0.58, method="two_stage"
    )
    on_them, beside_them = result.metrics["fit"]["per_frame"]["silhouette_overlap"]
    assert on_them > 0.6 and beside_them is None


def test_a_point_of_low_confidence_counts_less(tmp_path):
    errors_px, wrist = [], COCO_17.index("right_wrist")
    for confidence in (0.9, 0.1):
        keypoints = KEYPOINTS[:30].copy()
        keypoints[12:18, wrist] += 0, 8, confidence - 0.9
        result = estimate(VIDEO, keypoints=write_coco(tmp_path / "a.json", keypoints), end_s=0.98)
        errors_px.append(np.linalg.norm(result.views[0].xy_px[15, sk.RIGHT_WRIST] - TRUE_PX[15, sk.RIGHT_WRIST]))
    assert errors_px[1] < 0.6 * errors_px[0]


@pytest.mark.parametrize("method", ["auto", "amdmc"])
def test_an_initial_pose_in_a_frame_that_the_file_lacks_is_not_put_on_another(tmp_path, method):
    keypoints = KEYPOINTS[:60].copy()
    keypoints[45:] = 0
    pose, file = pose_at(50) | {"exact": True}, write_coco(tmp_path / "a.json", keypoints)
    result = estimate(VIDEO, keypoints=file, initial_pose=pose, start_s=1.46, end_s=1.7, **quick(method))
    assert error_px(result, 0, TRUE_PX[44]) < 3


@pytest.mark.parametrize("method", ["auto", "amdmc", "two_stage"])
def test_a_file_with_nobody_in_the_selected_frames_is_no_person(tmp_path, method):
    with pytest.raises(LimbwiseError, match="in the keypoints") as raised:
        estimate(VIDEO, keypoints=write_coco(tmp_path / "a.json", KEYPOINTS[:10]), start_s=2, method=method)
    assert raised.value.code == "no_person"


@pytest.mark.parametrize("name", ["COCO-17", "BODY_25", "COCO-WholeBody"])
def test_several_cameras_on_any_set(tmp_path, name):
    inputs = job_of(tmp_path, RING[:3], [[TRUE_M[30:70]]] * 3, names=KEYPOINT_SETS[name])
    result = estimate(**inputs, calibration=as_toml(RING[:3]))
    assert error_m(result, TRUE_M[30:70]) < 0.012 and result.height_m == pytest.approx(HEIGHT_M, rel=0.03)
    assert np.isfinite(result.angles_deg["left_ankle_dorsiflexion"]).all() == (name != "COCO-17")
    assert np.isfinite(result.angles_deg["left_wrist_flexion"]).all() == (name == "COCO-WholeBody")


def test_a_sampler_fits_one_body_to_the_keypoints_of_several_cameras(tmp_path):
    inputs = job_of(tmp_path, RING[:2], [[TRUE_M[30:70]]] * 2)
    result = estimate(**inputs, calibration=as_toml(RING[:2]), stride=8, **quick("amdmc"))
    assert error_m(result, TRUE_M[30:70:8]) < 0.04


def test_blazepose_is_never_loaded(tmp_path):
    one, two = write_coco(tmp_path / "a.json", KEYPOINTS), job_of(tmp_path, RING[:2], [[TRUE_M[30:70]]] * 2)
    jobs = f"""
from limbwise import estimate
for method in ("auto", "amdmc", "two_stage"):
    estimate({str(VIDEO)!r}, keypoints={str(one)!r}, method=method, end_s=0.04, iterations=6, samples=30)
estimate({list(map(str, two["media"]))}, keypoints={list(map(str, two["keypoints"]))})
"""
    run_without_weights(jobs, tmp_path)


@pytest.mark.slow
def test_false_detections_do_not_take_the_subject_s_track_while_they_are_unseen(tmp_path):
    random, subject, false = np.random.default_rng(0), KEYPOINTS.copy(), np.array([KEYPOINTS] * 3)
    subject[50:62], false[:, :, 5:, 2] = 0, random.uniform(0.05, 0.3, (3, len(subject), 12))
    false[:, :, 5:, :2] = 0.7 * false[:, :, 5:, :2] + random.uniform(0, 120, (3, len(subject), 1, 2))
    result = estimate(VIDEO, keypoints=write_coco(tmp_path / "a.json", subject, *false))
    seen = np.flatnonzero(subject.any((1, 2)))
    assert error_px(result, seen, TRUE_PX[seen]).max() < 3


def test_keypoints_only_between_the_selected_frames_are_no_person(tmp_path):
    keypoints = KEYPOINTS[:20].copy()
    keypoints[::2] = 0
    with pytest.raises(LimbwiseError, match="in the keypoints"):
        estimate(VIDEO, keypoints=write_coco(tmp_path / "a.json", keypoints), stride=2, method="two_stage")


@pytest.mark.parametrize("pan_px", [0, 2])
def test_a_moving_camera_is_seen_in_the_video(tmp_path, pan_px):
    keypoints, scene = KEYPOINTS[:40].copy(), np.array(Image.open(WALK / "cam1_background.jpg").resize(CAMERA.size))
    keypoints[:, 5:, 0] += pan_px * np.arange(40)[:, None]
    video = write_video(tmp_path / "a.mp4", np.array([np.roll(scene, pan_px * frame, 1) for frame in range(40)]))
    result = estimate(video, keypoints=write_coco(tmp_path / "a.json", keypoints))
    assert bool(result.views[0].camera_path) == bool(pan_px) and not warned(result, "camera_moving")


@pytest.mark.parametrize("calibrated", [False, True])
def test_a_view_from_the_chest_up_is_joined_and_leaves_the_height_alone(tmp_path, calibrated):
    inputs = job_of(tmp_path, RING[:2], [[TRUE_M[30:110]]] * 2)
    upper = keypoints_of(RING[1].project(TRUE_M[30:110]), RING[1])
    upper[:, COCO_17.index("left_hip") :] = 0
    write_coco(inputs["keypoints"][1], upper)
    result = estimate(**inputs, calibration=as_toml(RING[:2]) if calibrated else None, height_m=1.08 * HEIGHT_M)
    assert result.height_m == pytest.approx(1.08 * HEIGHT_M) and result.views[1].time_offset_s == pytest.approx(
        0, abs=0.04
    )


def test_a_spare_view_of_a_bystander_is_left_out(tmp_path):
    walking, standing = TRUE_M[30:110], np.tile(TRUE_M[0] + (0.9, 0, 0), (80, 1, 1))
    result = estimate(**job_of(tmp_path, RING[:3], [[walking], [walking], [standing]]), calibration=as_toml(RING[:3]))
    assert result.views[2].time_offset_s is None and error_m(result, walking) < 0.02
