import json

import cv2
import numpy as np
import pytest
from PIL import Image

from clips import (
    BACKGROUND,
    HEIGHT_M,
    POSE,
    SHARED,
    TRUE_PX,
    TRUTH,
    VIDEO,
    empty_room,
    error_px,
    frames,
    need,
    pose_at,
    run_without_weights,
    write_video,
)
from limbwise import LimbwiseError, Result, estimate
from limbwise.body.skeleton import MIRRORED

pytestmark = pytest.mark.slow
PLAIN = {"method": "amdmc", "detector": False, "height_m": HEIGHT_M}


@pytest.fixture(scope="module")
def result():
    return estimate(VIDEO, initial_pose=POSE, background=BACKGROUND, reference=TRUTH, stride=4, **PLAIN)


def test_follows_crossing_arms_as_well_as_the_paper(result):
    scores = result.metrics["reference"]
    assert (scores["frames_compared"], scores["frames_missed"]) == (30, 0)
    assert scores["e2d_pct"] <= 2.7
    assert max(scores["per_joint"]["e2d_pct"].values()) <= 6.5
    assert result.metrics["fit"]["silhouette_overlap"] > 0.8


def test_the_camera_projects_the_joints_and_the_world_is_upright(result):
    camera = result.views[0].camera
    fields = (np.array(camera[name]) for name in ("rotation", "translation", "matrix", "distortions"))
    projected = cv2.projectPoints(result.xyz_m[:, :17].reshape(-1, 3), *fields)[0]
    np.testing.assert_allclose(projected.reshape(-1, 17, 2), result.views[0].xy_px[:, :17], atol=1e-6)
    assert 1.3 < np.median(result.xyz_m[:, 2, 1]) < 1.8
    assert abs(np.median(result.xyz_m[:, 13:15, 1].min(1))) < 0.2


def test_json_holds_null_for_the_unknown_and_reads_back(result):
    content = result.to_json()
    assert json.loads(content, parse_constant=pytest.fail)["metrics"]["fit"]["per_frame"]["reprojection_px"][1] is None
    assert Result.from_json(content).to_json() == content


def test_without_the_detector_nothing_is_downloaded(tmp_path):
    jobs = f"""
from limbwise import estimate
quick = dict(initial_pose={str(POSE)!r}, background={str(BACKGROUND)!r}, end_s=0.04, iterations=6, samples=30)
for method in ("amdmc", "two_stage", "auto"):
    estimate({str(VIDEO)!r}, method=method, detector=False, **quick)
"""
    run_without_weights(jobs, tmp_path)
    with pytest.raises(AssertionError, match="weights could not be fetched"):
        run_without_weights(jobs.replace("detector=False", "detector=True"), tmp_path)


def test_a_seed_fixes_the_result():
    quick = {"initial_pose": POSE, "end_s": 0.1, "iterations": 6, "samples": 30} | PLAIN
    first, again, other = (estimate(VIDEO, seed=seed, **quick).xyz_m[:, :17] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_tracks_both_ways_from_a_pose_on_an_unselected_frame():
    result = estimate(VIDEO, initial_pose=pose_at(13), background=BACKGROUND, stride=6, end_s=0.9, **PLAIN)
    assert error_px(result, slice(None), TRUE_PX[:25:6]).max() < 6


def test_a_photo_with_a_rough_part_of_a_pose(tmp_path):
    Image.fromarray(frames()[0]).save(tmp_path / "a.png")
    rough = pose_at(0, TRUE_PX[0] + np.random.default_rng(0).normal(0, 6, (15, 2)))
    rough["xy_px"] = {
        name: point for name, point in rough["xy_px"].items() if name.endswith(("head", "wrist", "ankle", "hip"))
    }
    assert error_px(estimate(tmp_path / "a.png", initial_pose=rough, background=BACKGROUND, **PLAIN), 0, TRUE_PX[0]) < 7


@pytest.mark.parametrize(("absent", "code"), [(2, "bridged"), (40, "person_not_found")])
def test_a_person_who_leaves_is_bridged_or_null_and_found_again(tmp_path, absent, code):
    video = write_video(tmp_path / "a.mp4", [*frames()[:3], *[empty_room()] * absent, *frames()[5:8]])
    result, gap = estimate(video, initial_pose=POSE, background=BACKGROUND, **PLAIN), slice(3, 3 + absent)
    assert [warning.frames for warning in result.warnings if warning.code == code] == [tuple(range(3, 3 + absent))]
    assert np.isnan(result.xyz_m[gap]).all() == (code != "bridged") and not result.views[0].visible[gap].any()
    assert error_px(result, -1, TRUE_PX[7]) < 7


def test_the_detector_needs_no_pose_or_background():
    result = estimate(VIDEO, method="amdmc", reference=TRUTH, stride=6)
    assert result.metrics["reference"]["e2d_pct"] < 3
    assert [warning.code for warning in result.warnings] == ["height_assumed"]


@pytest.mark.parametrize("fields", [{"method": "amdmc"}, {"initial_pose": POSE, "background": BACKGROUND} | PLAIN])
def test_an_empty_room_has_no_person(fields):
    with pytest.raises(LimbwiseError) as raised:
        estimate(BACKGROUND, **fields)
    assert raised.value.code == "no_person"


def test_real_footage_with_nothing_but_a_first_pose():
    need(SHARED.exists(), "the shared data")
    truth = json.loads((SHARED / "lab/walk/truth.json").read_text())
    pose = {"frame": 1, "xy_px": dict(zip(truth["joints"], truth["views"][0]["xy_px"][1], strict=True))}
    result = estimate(SHARED / "lab/walk/cam1.mp4", initial_pose=pose, reference=truth, **PLAIN | {"height_m": 1.62})
    assert result.metrics["reference"]["e2d_pct"] < 3.5


@pytest.mark.parametrize("clip", ["walk_turn", "occluded"])
def test_holds_through_a_turn_and_behind_a_pillar(clip):
    need(SHARED.exists(), "the shared data")
    folder = SHARED / "rendered" / clip
    truth, options = (json.loads((folder / name).read_text()) for name in ("truth.json", "options.json"))
    pose = {"xy_px": dict(zip(truth["joints"], truth["views"][0]["xy_px"][0], strict=True))}
    inputs = {"initial_pose": pose, "background": folder / "cam1_background.jpg", "reference": truth}
    scores = estimate(folder / "cam1.mp4", stride=4, **inputs, **PLAIN | options).metrics["reference"]
    assert scores["frames_missed"] == 0 and scores["e2d_pct"] < 4


def test_a_later_pose_mends_sides_that_were_exchanged():
    mirrored = pose_at(0, TRUE_PX[0, MIRRORED[:15]]) | {"exact": True}
    poses = [mirrored, pose_at(6) | {"exact": True}]  # The stride passes over the second.
    result = estimate(VIDEO, initial_pose=poses, background=BACKGROUND, stride=4, end_s=0.7, **PLAIN)
    assert error_px(result, 0, TRUE_PX[0]) > 25
    assert error_px(result, slice(3, None), TRUE_PX[12:21:4]).max() < 7


@pytest.mark.parametrize("method", ["apf", "bpmc", "mnbp"])
def test_the_baselines_track(method):
    result = estimate(
        VIDEO, method=method, initial_pose=POSE, background=BACKGROUND, reference=TRUTH, stride=4, end_s=0.7,
        samples=60, iterations=20, cooling=0.8, detector=False, height_m=HEIGHT_M,
    )  # fmt: skip
    assert result.metrics["reference"]["e2d_pct"] < 4
