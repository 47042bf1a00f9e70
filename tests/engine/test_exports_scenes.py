"""Exports of several people, of a camera that moves, and of a video with cuts."""

import json
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pygltflib
import pytest
from PIL import Image

from limbwise import LimbwiseError, Result
from limbwise.body import skeleton as sk
from limbwise.geometry.distortion import Distortion
from limbwise.geometry.rotations import rotation_by
from limbwise.inputs.keypoint_sets import COCO_17
from limbwise.result import Notice
from motions import CAMERA, SIZES_M, joints_m, lost, result_of, walking

TIME_S = np.arange(12) / 30


def beside(pose, x_m):
    return pose.in_world(np.eye(3), np.array([x_m, 0, 0]))


def pair():
    """Person 3 comes late."""
    other = replace(result_of(TIME_S, lost(beside(walking(TIME_S), 1.2), TIME_S < 0.1)), person=3)
    return replace(result_of(TIME_S, beside(walking(TIME_S), -1)), person=1, others=(other,))


def drawn(result, folder, **arguments):
    Image.new("RGB", CAMERA.size).save(folder / "black.png")
    result.save(folder / "a.jpg", media=folder / "black.png", **arguments)
    return np.asarray(Image.open(folder / "a.jpg")).max(-1) > 60


def channels(path):
    """Each animated node's number and kind, with its keys and values."""
    file = pygltflib.GLTF2().load(path)

    def read(number):
        view = file.bufferViews[file.accessors[number].bufferView]
        content = file.binary_blob()[view.byteOffset : view.byteOffset + view.byteLength]
        return np.frombuffer(content, np.float32).reshape(file.accessors[number].count, -1)

    [motion] = file.animations
    samplers = {(each.target.node, each.target.path): motion.samplers[each.sampler] for each in motion.channels}
    return file, {key: (read(sampler.input)[:, 0], read(sampler.output)) for key, sampler in samplers.items()}


def test_keypoints_hold_everyone_under_their_ids_or_the_one_who_is_asked_for(tmp_path):
    for person, ids in ((None, [1, 3]), (3, [3]), (1, [1])):
        pair().save(tmp_path / "coco.json", person=person)
        annotations = json.loads((tmp_path / "coco.json").read_text())["annotations"]
        assert [each["track_id"] for each in annotations if each["image_id"] == 12] == ids
        assert len({each["id"] for each in annotations}) == len(annotations) == 12 * (1 in ids) + 9 * (3 in ids)
        pair().save(tmp_path / "a.zip", person=person)
        with ZipFile(tmp_path / "a.zip") as archive:
            people = json.loads(archive.read(archive.namelist()[-1]))["people"]
        assert [each["person_id"] for each in people] == [[each] for each in ids]
        assert [each["pose_keypoints_2d"][0] > 160 for each in people] == [each == 3 for each in ids]


def test_tables_hold_the_subject_or_the_one_who_is_asked_for(tmp_path):
    for person, x_m in ((None, -1), (3, 1.2)):
        pair().save(tmp_path / "a.csv", person=person)
        assert np.genfromtxt(tmp_path / "a.csv", delimiter=",")[-1, 1] == pytest.approx(x_m, abs=0.1)
    pair().save(tmp_path / "a.json", person=3)
    assert [each.person for each in Result.from_json((tmp_path / "a.json").read_bytes()).everyone] == [3]
    with pytest.raises(LimbwiseError, match="Person 2 was not fitted"):
        pair().save(tmp_path / "a.bvh", person=2)


def test_gltf_has_a_figure_for_each_person_while_they_are_there(tmp_path):
    pair().save(tmp_path / "a.glb")
    file, tracks = channels(tmp_path / "a.glb")
    assert [skin.name for skin in file.skins] == ["Armature 1", "Armature 3"]
    for skin, each in zip(file.skins, pair().everyone, strict=True):
        np.testing.assert_allclose(tracks[skin.skeleton, "translation"][1][3:], each.xyz_m[3:, 0], atol=1e-6)
    assert tracks[file.skins[1].skeleton, "scale"][1][:, 0].round(2).tolist() == [0] * 3 + [1] * 9


def test_an_overlay_shows_everyone_with_a_label_or_one_person_without(tmp_path):
    result = pair()
    at_once = replace(result, time_s=TIME_S - TIME_S[5])  # A photo is shown at time 0.
    everyone, alone = (drawn(at_once, tmp_path, frame=5, person=person) for person in (None, 3))
    assert everyone[:, :160].any() and everyone[:, 160:].any() and not alone[:, :160].any()
    above = round(result.others[0].views[0].xy_px[5, sk.HEAD, 1]) - 12
    assert everyone[:above, 160:].sum() > 100 and not alone[:above].any()


def test_keypoints_and_the_body_follow_a_camera_that_pans_and_zooms(tmp_path, egl):
    first = replace(CAMERA, distortion=Distortion((-0.1, 0.02, 0, 0)))
    cameras = [
        replace(first, focal_px=330 + 200 * time_s).in_world(rotation_by([0, time_s, 0]), np.array([2 * time_s, 0, 0]))
        for time_s in TIME_S
    ]
    path = {name: np.array([each.fields()[name] for each in cameras]) for name in ("rotation", "translation", "matrix")}
    result = result_of(TIME_S, camera=first)
    xy_px = np.array([camera.project(xyz_m) for camera, xyz_m in zip(cameras, result.xyz_m, strict=True)])
    result = replace(result, views=[replace(result.views[0], camera_path=path, xy_px=xy_px)])
    result.save(tmp_path / "coco.json")
    last = json.loads((tmp_path / "coco.json").read_text())["annotations"][-1]
    true_px = cameras[-1].project(walking(TIME_S).markers_m(SIZES_M)[-1, sk.markers(*COCO_17)])
    np.testing.assert_allclose(np.reshape(last["keypoints"], (17, 3))[:, :2], true_px, atol=0.01)
    still = result_of(np.zeros(1), walking(TIME_S[-1:]), camera=cameras[-1])
    moving = drawn(replace(result, time_s=TIME_S - TIME_S[-1]), tmp_path, frame=11, body=True)
    assert (moving ^ drawn(still, tmp_path, body=True)).sum() < 0.02 * moving.sum()


@pytest.mark.parametrize("gap", [[], [5, 6, 7]])
def test_nothing_lies_between_the_two_sides_of_a_cut(tmp_path, gap):
    time_s = np.cumsum(np.random.default_rng(0).choice([0.02, 0.07], 12))
    pose = walking(time_s)
    pose.root_m[6:, 0] += 5
    result = replace(result_of(time_s, lost(pose, gap)), warnings=[Notice("scene_cut", "", (6,))])
    for name in ("a.trc", "a.mot", "a.bvh"):
        result.save(tmp_path / name)
        lines = (tmp_path / name).read_text().splitlines()
        rows = np.genfromtxt(
            [line for line in lines if line[0] in "-0123456789" and len(line) > 99],
            delimiter=None if "bvh" in name else "\t",
        )
        root_m = rows[:, {"a.trc": slice(2, 5), "a.mot": slice(4, 7), "a.bvh": slice(3)}[name]]
        steps_m = np.linalg.norm(np.diff(root_m[np.isfinite(root_m[:, 0])], axis=0), axis=1)
        assert np.sort(steps_m)[-2] < 0.1 and steps_m.max() > 4.9, name
    result.save(tmp_path / "a.glb")
    keys_s, root_m = channels(tmp_path / "a.glb")[1][0, "translation"]
    leap = np.diff(root_m[:, 0]).argmax()
    assert 0 < keys_s[leap + 1] - keys_s[leap] < 1e-6 and keys_s[leap + 1] == pytest.approx(time_s[6] - time_s[0])
    assert root_m[leap + 1, 0] == pytest.approx(joints_m(pose)[8 if gap else 6, 0, 0])
