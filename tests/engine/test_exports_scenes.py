"""Exports of several people, of a camera that moves, and of a video with cuts."""

import json
from dataclasses import replace
from functools import partial
from zipfile import ZipFile

import numpy as np
import pygltflib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from limbwise import LimbwiseError, Result
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.geometry.distortion import Distortion
from limbwise.geometry.rotations import rotation_by
from limbwise.inputs.keypoint_sets import COCO_17
from limbwise.result import Notice
from motions import CAMERA, SIZES_M, joints_m, lost, posed, result_of, walking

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


def stored(file, number):
    accessor = file.accessors[number]
    view, dtype = file.bufferViews[accessor.bufferView], np.float32 if accessor.componentType == 5126 else np.uint16
    content = file.binary_blob()[view.byteOffset : view.byteOffset + view.byteLength]
    return np.frombuffer(content, dtype).reshape(accessor.count, -1)


def skinned_m(path):
    """[key, vertex, 3] of a lone figure, by glTF's own rule."""
    file, tracks = channels(path)
    places = np.tile(np.eye(4), (len(file.skins[0].joints), len(tracks[0, "rotation"][0]), 1, 1))
    for joint, place in enumerate(places):
        place[:, :3, :3] = Rotation.from_quat(tracks[joint, "rotation"][1]).as_matrix()
        place[:, :3, 3] = file.nodes[joint].translation if joint else tracks[0, "translation"][1]
    for joint, place in enumerate(places):
        places[file.nodes[joint].children] = place @ places[file.nodes[joint].children]
    places = places @ stored(file, file.skins[0].inverseBindMatrices).reshape(-1, 1, 4, 4).mT
    vertices_m, bones, weights = (
        np.vstack([stored(file, getattr(each.attributes, name)) for each in file.meshes[0].primitives])
        for name in ("POSITION", "JOINTS_0", "WEIGHTS_0")
    )
    points = np.column_stack([vertices_m, np.ones(len(bones))])
    return np.einsum("vb,vbkij,vj->kvi", weights[:, :2], places[bones[:, :2], :, :3], points)


def channels(path):
    """Each animated node's number and kind, with its keys and values."""
    file = pygltflib.GLTF2().load(path)
    read = partial(stored, file)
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


def grounded(time_s, clearance_m, **turns_deg):
    pose = posed(time_s, **turns_deg)
    pose.root_m[:, 1] += clearance_m - joints_m(pose)[..., 1].min(1)
    return result_of(time_s, pose)


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_the_mesh_stays_over_the_floor_whatever_part_is_on_it(tmp_path_factory, seed):
    random, path = np.random.default_rng(seed), tmp_path_factory.mktemp("floor") / "a.glb"
    turns_deg = {name: random.uniform(-40, 40, (3, 4)) for name in model.SEGMENTS}
    grounded(np.arange(4.0), 0.01, **turns_deg | {"pelvis": random.uniform(-180, 180, (3, 4))}).save(path)
    lowest_m = skinned_m(path)[..., 1].min(1)
    assert lowest_m.min() > -0.001 and lowest_m.max() < 0.05


def test_toes_bend_on_the_floor_and_keep_their_length(tmp_path):
    result = grounded(np.arange(2.0), 0.022, left_foot=(0, np.array([0, 50]), 0))
    result.save(tmp_path / "a.glb")
    vertices_m, balls_m = skinned_m(tmp_path / "a.glb"), result.xyz_m[:, sk.LEFT_TOE]
    tips_m = np.where((vertices_m[..., 0] > 0) & (vertices_m[..., 1] < 0.06), vertices_m[..., 2], -9).max(1)
    assert vertices_m[..., 1].min() > -0.001 and (tips_m - balls_m[:, 2] > 0.05).all()
