"""Keypoint files in the layouts that OpenPose, Pose2Sim, AlphaPose, MMPose and labelling tools write."""

import contextlib
import json
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clips import VIDEO
from limbwise import LimbwiseError
from limbwise.inputs.keypoint_sets import COCO_17
from limbwise.inputs.keypoints import read_keypoints
from limbwise.inputs.request import prepare
from limbwise.limits import Limits
from motions import result_of

SIZE, FRAME_COUNT = (640, 480), 10
FRAMES = [0, 0, 1, 4, 9]  # two people in the first, and gaps


def people(count=17, seed=0):
    return np.random.default_rng(seed).uniform([5, 5, 0.1], [630, 470, 1], (len(FRAMES), count, 3)).round(3)


def by_frame(points):
    return {frame: points[np.equal(FRAMES, frame)] for frame in range(FRAME_COUNT)}


def openpose(points, name="cam1_{:012}_keypoints.json"):
    return {
        name.format(frame): {"version": 1.3, "people": [{"pose_keypoints_2d": one.ravel().tolist()} for one in some]}
        for frame, some in by_frame(points).items()
    }


def results(points, image_id=int):
    return [
        {"image_id": image_id(frame), "category_id": 1, "keypoints": one.ravel().tolist(), "score": 2.9}
        for frame, one in zip(FRAMES, points, strict=True)
    ]


def annotations(points, name="frame_{:06}.PNG", first=0, size=SIZE):
    images = [
        {"id": 500 - frame, "file_name": name.format(first + frame), "width": size[0], "height": size[1]}
        for frame in range(FRAME_COUNT)
    ]
    return {"images": images, "annotations": results(points, lambda frame: 500 - frame)}


def mmpose(points, first=0):
    def instance(one):
        return {"keypoints": one[:, :2].tolist(), "keypoint_scores": one[:, 2].tolist(), "bbox": [[0, 0, 9, 9]]}

    frames = by_frame(points).items()
    return [{"frame_id": first + frame, "instances": list(map(instance, some))} for frame, some in frames]


def saved(path, content):
    if isinstance(content, dict) and all("." in key for key in content):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, member in reversed(content.items()):
                archive.writestr(name, member if isinstance(member, bytes) else json.dumps(member))
    else:
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def read(folder, *contents, views=("cam1",), frame_count=FRAME_COUNT, **limits):
    paths = [saved(folder / f"keypoints-{number}", content) for number, content in enumerate(contents)]
    return read_keypoints(paths, views, [frame_count] * len(views), [SIZE] * len(views), Limits(**limits))


LAYOUTS = {
    "OpenPose": openpose,
    "Pose2Sim": lambda points: openpose(points, "pose/cam01_json/cam01_{:06}.json"),
    "zipped by macOS": lambda points: (
        openpose(points) | {"__MACOSX/._cam1_0_keypoints.json": b"\0\5", ".DS_Store": b""}
    ),
    "zipped by PowerShell": lambda points: openpose(points, "out\\{}.json"),
    "COCO results": results,
    "COCO results, zipped": lambda points: {"results.json": results(points)},
    "COCO results in UTF-16": lambda points: json.dumps(results(points), indent=1).encode("utf-16"),
    "AlphaPose": lambda points: results(points, "{}.jpg".format),
    "COCO annotations": annotations,
    "with no images": lambda points: {"annotations": results(points)},
    "frames from FFmpeg": lambda points: annotations(points, "take2/{:04}.jpg", first=1),
    "a camera after the frame": lambda points: annotations(points, "{}_cam1.jp2"),
    "Roboflow": lambda points: annotations(points, "walk_mp4-{0}_jpg.rf.9f{0}{0}e1.jpg"),
    "MMPose's inferencer": mmpose,
    "MMPose's demo": lambda points: {"meta_info": {}, "instance_info": mmpose(points, first=1)},
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@settings(max_examples=8)
@given(seed=st.integers(0, 1000), lost=st.sampled_from([(0, 0, 0), (np.nan,) * 3, (30, 40, 0), (0, 0, 0.3)]))
def test_every_layout_gives_the_same_keypoints(tmp_path_factory, layout, seed, lost):
    points = people(seed=seed)
    missing = np.random.default_rng(seed).random(points.shape[:2]) < 0.2
    (file,) = read(tmp_path_factory.mktemp("keypoints"), layout(np.where(missing[..., None], lost, points)))
    assert file.names == COCO_17
    assert file.frames.tolist() == FRAMES
    np.testing.assert_allclose(file.xy_px, np.where(missing[..., None], np.nan, points[..., :2]))
    np.testing.assert_allclose(file.confidence, np.where(missing, 0, points[..., 2]))


PLACES = {
    17: {"nose": 0, "left_eye": 1, "right_ear": 4, "left_wrist": 9, "right_ankle": 16},
    18: {"between_shoulders": 1, "right_wrist": 4, "right_hip": 8, "left_ankle": 13, "left_ear": 17},
    25: {"left_shoulder": 5, "mid_hip": 8, "right_knee": 10, "right_eye": 15, "left_heel": 21, "right_big_toe": 22},
    26: {"head_top": 17, "neck": 18, "mid_hip": 19, "right_big_toe": 21, "left_small_toe": 22, "left_heel": 24},
    133: {"left_heel": 19, "left_thumb_tip": 95, "left_index_knuckle": 96, "right_pinky_knuckle": 129},
    136: {"right_heel": 25, "left_index_knuckle": 99, "right_thumb_tip": 119},
}


@pytest.mark.parametrize("count", PLACES)
@pytest.mark.parametrize("width", [2, 3])
def test_the_number_of_points_tells_the_set(tmp_path, count, width):
    points = people(count)
    (file,) = read(tmp_path, results(points[..., :width]))
    assert len(set(file.names)) == len(file.names) == {133: 29, 136: 32}.get(count, count)
    for name, place in PLACES[count].items():
        np.testing.assert_allclose(file.xy_px[:, file.names.index(name)], points[:, place, :2])
    assert (file.confidence == 1).all() == (width == 2)


def test_whole_body_comes_in_five_lists(tmp_path):
    points, keys = people(133), ("keypoints", "foot_kpts", "face_kpts", "lefthand_kpts", "righthand_kpts")
    entries = results(points)
    (whole,) = read(tmp_path, entries)
    for entry, one in zip(entries, points, strict=True):
        entry |= {key: part.ravel().tolist() for key, part in zip(keys, np.split(one, [17, 23, 91, 112]), strict=True)}
    np.testing.assert_array_equal(read(tmp_path, entries)[0].xy_px, whole.xy_px)


def test_stated_names_overrule_the_usual_order(tmp_path):
    names = [name.replace("_", " ").title() for name in COCO_17[::-1]]
    (file,) = read(tmp_path, annotations(people()) | {"categories": [{"id": 1, "keypoints": names}]})
    assert file.names == COCO_17[::-1]


@pytest.mark.parametrize(
    ("scores", "confidences"),
    [([2, 1, 0], [1, 0.5, 0]), ([1, 1, 0], [1, 1, 0]), ([1.1, 0.7, -0.1], [1, 0.7, 0]), ([8, 4, 0], [1, 0.5, 0])],
    ids=["flags", "COCO's results", "heatmap peaks", "another scale"],
)
def test_scores_and_flags_become_confidences(tmp_path, scores, confidences):
    points = people()
    points[..., 2] = np.resize(scores, 17)
    np.testing.assert_allclose(read(tmp_path, annotations(points))[0].confidence[0], np.resize(confidences, 17))


def test_boxes_without_keypoints_are_nobody(tmp_path):
    boxes = [{"image_id": 2, "keypoints": [0] * 51, "iscrowd": 1}, {"image_id": 3, "bbox": [1, 2, 3, 4]}]
    assert read(tmp_path, boxes + results(people()))[0].frames.tolist() == FRAMES


def test_smaller_images_are_scaled_to_the_media(tmp_path):
    points = people()
    halved = (points + np.array([0.5, 0.5, 0])) / [2, 2, 1] - [0.5, 0.5, 0]
    np.testing.assert_allclose(read(tmp_path, annotations(halved, size=(320, 240)))[0].xy_px, points[..., :2])


@pytest.mark.parametrize("name", ["zip", "json"])
def test_a_photo_s_name_is_no_frame(tmp_path, name):
    members = openpose(people(), "IMG_204{}_keypoints.json")
    first = "IMG_2040_keypoints.json"
    (file,) = read(tmp_path, {first: members[first]} if name == "zip" else members[first], frame_count=1)
    assert file.frames.tolist() == [0, 0]


def test_cameras_pair_by_folder_or_by_order(tmp_path):
    first, second = people(seed=1), people(25, seed=2)
    both = openpose(first, "cam01_json/cam01_{}.json") | openpose(second, "cam02_json/cam02_{}.json")
    for contents, views, counts in [
        ([both], ["cam2", "cam1"], [25, 17]),
        ([both], ["front", "side"], [17, 25]),
        ([both], ["cam2"], [25]),
        ([openpose(second), results(first)], ["cam1", "cam2"], [25, 17]),
    ]:
        assert [len(file.names) for file in read(tmp_path, *contents, views=views)] == counts


@settings(max_examples=10)
@given(first=st.integers(0, 9), stride=st.integers(1, 5), name=st.sampled_from(["coco.json", "openpose.zip"]))
def test_own_exports_return_to_their_played_frames(tmp_path_factory, first, stride, name):
    clock_s = np.cumsum(np.random.default_rng(first).uniform(0.02, 0.05, 30))
    clock_s -= clock_s[0]
    frames, path = np.arange(first, 25, stride), tmp_path_factory.mktemp("export") / name
    result = result_of(clock_s[frames])
    view = result.views[0]
    result.save(path)
    (file,) = read_keypoints([path], [view.name], [30], [view.size], Limits(), clocks_s=[clock_s])
    assert file.frames.tolist() == frames.tolist()
    knee_px = view.xy_px[:, result.joints.index("left_knee")]
    np.testing.assert_allclose(file.xy_px[:, file.names.index("left_knee")], knee_px, atol=0.01)
    with pytest.raises(LimbwiseError, match="capture_fps"):
        read_keypoints([path], [view.name], [30], [view.size], Limits(), clocks_s=[clock_s / 8])


@pytest.mark.parametrize("name", ["coco.json", "openpose.zip"])
def test_own_exports_keep_each_view_s_clock(tmp_path, name):
    result = result_of(np.arange(4, 16, 3) / 30)
    view, clocks_s = result.views[0], [np.arange(20) / 30, np.arange(30) / 60]
    replace(result, views=[view, replace(view, name="side", time_offset_s=-0.2)]).save(tmp_path / name)
    files = read_keypoints([tmp_path / name], ["cam1", "side"], [20, 30], [view.size] * 2, Limits(), clocks_s=clocks_s)
    assert [file.frames.tolist() for file in files] == [[4, 7, 10, 13], [2, 8, 14]]


def test_another_view_s_rows_follow_its_own_clock(tmp_path):
    members = openpose(people(), "a_json/{}.json") | openpose(people(), "b_json/{}.json")
    for name, member in members.items():
        member |= {"time_s": int(name[7]) / 30, "time_offset_s": 0.21 if name[0] == "b" else 0}
    path, clocks_s = saved(tmp_path / "openpose.zip", members), [np.arange(10) / 30, np.arange(12) / 30]
    first, second = read_keypoints([path], ["a", "b"], [10, 12], [SIZE] * 2, Limits(), clocks_s=clocks_s)
    assert (first.frames.tolist(), second.frames.tolist()) == (FRAMES, [6, 6, 7, 10])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"x,y,score", "not valid JSON"),
        (b"PK\3\4 cut off", "damaged"),
        ({"notes.txt": b""}, "no .json file"),
        ({"joints": []}, "none of OpenPose's"),
        ({"7.json": b'{"people": ['}, "in 7.json"),
        ([], "nobody"),
        (results(people(33)), "33 points"),
        (results(people()) + results(people(25)), "17 points and another 25"),
        ([{"image_id": 0, "keypoints": ["left"]}], "not a list of x, y and score"),
        (results(people(), lambda frame: 2 * frame), "frames 0 to 18, but the media's run from 0 to 9"),
        (results(people(), lambda frame: "abcdefghij"[frame]), "Number the frames"),
        (openpose(people()) | openpose(people(), "cam2_{}.json"), "own file or folder"),
        (results(people() / [640, 480, 1]), "fractions"),
        (results(people() * [3, 3, 1]), "outside the 640 x 480"),
        (annotations(people(), size=(480, 640)), "another shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(tmp_path, content, cause):
    with pytest.raises(LimbwiseError, match=cause) as raised:
        read(tmp_path, content)
    assert raised.value.code == "invalid_keypoints"


def test_a_job_takes_keypoints_in_the_detector_s_place(tmp_path):
    path = saved(tmp_path / "results.json", results(people() / [2, 2, 1]))
    request = prepare([VIDEO, VIDEO], keypoints=[path, path], options={"detector": False, "stride": 3})
    assert [recording.keypoints.frames.tolist() for recording in request.recordings] == [FRAMES, FRAMES]
    assert prepare(VIDEO).recordings[0].keypoints is None


def test_each_camera_needs_keypoints(tmp_path):
    with pytest.raises(LimbwiseError, match="1 of the 2 cameras"):
        read(tmp_path, results(people()), views=["a", "b"])
    with pytest.raises(LimbwiseError, match="2 keypoints for 3 media"):
        read(tmp_path, [], [], views=["a", "b", "c"])


@pytest.mark.parametrize(
    "content", [{"0.json": b" " * (20 << 20)}, b"[" + b"{}," * 300_000 + b"{}]"], ids=["zip bomb", "entries"]
)
def test_limits_hold_before_memory_is_spent(tmp_path, content):
    path = saved(tmp_path / "keypoints", content)
    tracemalloc.start()
    with pytest.raises(LimbwiseError, match="LIMBWISE_MAX_KEYPOINT") as raised:
        read_keypoints([path], ["a"], [1], [SIZE], Limits(max_keypoints_bytes=1 << 20, max_keypoint_entries=1000))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert raised.value.code == "limit_exceeded"
    assert peak_bytes < 5 << 20


@settings(max_examples=150)
@given(layout=st.sampled_from(list(LAYOUTS.values())), seed=st.integers(0, 10**6))
def test_damage_never_crashes(tmp_path_factory, layout, seed):
    folder, random = tmp_path_factory.mktemp("damaged"), np.random.default_rng(seed)
    content = np.fromfile(saved(folder / "whole", layout(people())), np.uint8)
    content[random.integers(len(content), size=2)] = random.choice(list(b'09-e.,[]{}"\xff\0'), 2)
    with contextlib.suppress(LimbwiseError):
        read(folder, content.tobytes())
