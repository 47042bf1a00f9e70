"""COCO and OpenPose files, as other readers see them and as they come back in the field `keypoints`."""

import json
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from limbwise.body import skeleton as sk
from limbwise.detection.keypoints import DERIVED, in_marker_order
from limbwise.inputs.keypoints import read_keypoints
from limbwise.limits import Limits
from motions import CAMERA, CASES, SIZES_M, as_format_1, posed, result_of, walking

LOW_CAMERA = replace(CAMERA, translation_m=np.array([0, 1.9, 4]))  # The feet leave its picture.


def two_views(*names):
    case = CASES["gaps"]
    other = result_of(case.time_s, case.pose(case.time_s), camera=LOW_CAMERA).views[0]
    return replace(case.result, views=[replace(case.result.views[0], name=names[0]), replace(other, name=names[1])])


def openpose_people(result, folder):
    result.save(folder / "a.zip")
    with ZipFile(folder / "a.zip") as archive:
        return {name: json.loads(archive.read(name))["people"] for name in archive.namelist()}


def first_body_25(result, folder):
    return np.reshape(next(filter(None, openpose_people(result, folder).values()))[0]["pose_keypoints_2d"], (25, 3))


def test_pycocotools_reads_and_scores_the_keypoints(tmp_path):
    result = two_views("front", "side")
    result.save(tmp_path / "walk.coco.json")
    coco = COCO(tmp_path / "walk.coco.json")
    names, rows = coco.loadCats(1)[0]["keypoints"], len(result.time_s)
    assert names[:2] == ["nose", "left_eye"] and names[5] == "left_shoulder" and names[16] == "right_ankle"
    assert len(coco.imgs) == 2 * rows and len(coco.anns) == 2 * np.isfinite(result.xyz_m[:, 0, 0]).sum()
    front, side = (np.reshape(coco.imgToAnns[image][0]["keypoints"], (17, 3)) for image in (4, rows + 4))
    true_px = CAMERA.project(walking(result.time_s[[3]]).markers_m(SIZES_M)[0, sk.markers(*names)])
    np.testing.assert_allclose(front[:, :2], true_px, atol=0.006)
    assert front[:, 2].tolist() == [2, 2, 2, 1, 2] + [2] * 5 + [1] + [2] * 6  # The left ear is turned away.
    assert side[16].tolist() == [0, 0, 0] and coco.imgs[rows + 4]["view"] == "side"
    scoring = COCOeval(coco, coco.loadRes([known | {"score": 1} for known in coco.anns.values()]), "keypoints")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_openpose_has_a_file_a_frame_with_the_right_limbs_first(tmp_path):
    result = two_views("front", "../s de")
    frames = openpose_people(result, tmp_path)
    assert {name.split("/")[0] for name in frames} == {"front_json", "___s_de_json"}
    assert [len(people) for people in frames.values()] == np.tile(np.isfinite(result.xyz_m[:, 0, 0]), 2).tolist()
    points = np.reshape(frames["front_json/front_000000000003_keypoints.json"][0]["pose_keypoints_2d"], (25, 3))
    true_px = CAMERA.project(walking(result.time_s[[3]]).markers_m(SIZES_M)[0])
    places = {
        0: "nose", 1: "shoulder", 2: "right_shoulder", 4: "right_wrist", 7: "left_wrist", 8: "hip", 10: "right_knee",
        14: "left_ankle", 15: "right_eye", 18: "left_ear", 19: "left_big_toe", 20: "left_small_toe", 21: "left_heel",
        22: "right_big_toe", 24: "right_heel",
    }  # fmt: skip
    for place, name in places.items():
        np.testing.assert_allclose(points[place, :2], true_px[sk.markers(name)].mean(0), atol=0.006, err_msg=name)
    assert points.all() and points[4, 2] < points[7, 2]
    assert {name.split("/")[0] for name in openpose_people(two_views("A", "a"), tmp_path)} == {"cam1_json", "cam2_json"}


@pytest.mark.parametrize("result", [as_format_1(CASES["photo"].result), CASES["z up, late, no toes"].result])
def test_points_that_a_method_did_not_measure_are_placed_and_marked_as_hidden(tmp_path, result):
    points, true = first_body_25(result, tmp_path), first_body_25(result_of(result.time_s), tmp_path)
    np.testing.assert_allclose(points[:, :2], true[:, :2], atol=2)
    assert (points[[0, *range(15, 25)], 2] == 0.5).all() and points[7, 2] == 1


def test_a_face_that_is_turned_away_is_hidden(tmp_path):
    time_s = np.zeros(1)
    points = first_body_25(result_of(time_s, posed(time_s, pelvis=(0, 0, 180))), tmp_path)
    assert points[[0, 15, 16, 17, 18], 2].tolist() == [0.5, 0.5, 0.5, 1, 1]


@given(st.floats(0, 3), st.sampled_from([("a.zip", 23), ("coco.json", 17)]))
def test_each_point_comes_back_as_the_marker_that_it_was(tmp_path_factory, start_s, export):
    time_s, path = start_s + np.arange(3) / 30, tmp_path_factory.mktemp("export") / export[0]
    result_of(time_s).save(path)
    [file] = read_keypoints([path], ["cam1"], [3], [CAMERA.size], Limits(), clocks_s=[time_s])
    read_px = in_marker_order(file.xy_px, file.names)
    read_px[:, DERIVED] = np.nan
    known = np.isfinite(read_px)
    assert known.all((0, 2)).sum() == export[1]
    np.testing.assert_allclose(read_px[known], CAMERA.project(walking(time_s).markers_m(SIZES_M))[known], atol=0.006)


@pytest.mark.parametrize("name", ["coco.json", "openpose.zip"])
def test_a_view_that_drops_frames_gets_its_own_frames_back(tmp_path, name):
    result, clock_s = result_of(np.arange(4, 16, 3) / 30), np.arange(20) / 30
    side = replace(result.views[0], name="side", time_offset_s=0.1, time_drift_s=np.array([0, 0, -2, -2]) / 30)
    replace(result, views=[result.views[0], side]).save(tmp_path / name)
    files = read_keypoints(
        [tmp_path / name], ["cam1", "side"], [20] * 2, [side.size] * 2, Limits(), clocks_s=[clock_s] * 2
    )
    assert [file.frames.tolist() for file in files] == [[4, 7, 10, 13], [7, 10, 11, 14]]
