"""A list of poses as `initial_pose`."""

import json

import pytest

from clips import VIDEO, pose_at
from limbwise.errors import LimbwiseError
from limbwise.inputs.initial_pose import MAX_POSES
from limbwise.inputs.request import prepare

EXACT = {"exact": True}


def test_each_view_has_its_poses_in_order_and_the_first_rough_one_leads():
    poses = [pose_at(30) | EXACT, pose_at(9) | {"view": 1}, pose_at(4) | {"view": 1} | EXACT, pose_at(9)]
    for document in (poses, json.dumps(poses).encode()):
        first, second = prepare([VIDEO, VIDEO], initial_pose=document).recordings
        assert [[pose.frame for pose in each.poses] for each in (first, second)] == [[9, 30], [4, 9]]
        assert (first.initial_pose, second.initial_pose) == (None, second.poses[1])


def test_with_no_rough_pose_the_first_leads():
    assert prepare(VIDEO, initial_pose=[pose_at(30) | EXACT, pose_at(4) | EXACT]).recordings[0].initial_pose.frame == 30


@pytest.mark.parametrize(
    ("poses", "code", "words"),
    [
        ([], "invalid_initial_pose", "empty list"),
        (b"7", "invalid_initial_pose", "or a list of them"),
        ([pose_at(0), [pose_at(1)]], "invalid_initial_pose", "initial_pose[1] must be a JSON object"),
        ([pose_at(3), pose_at(4), pose_at(3)], "invalid_initial_pose", "[0] and initial_pose[2] are both on frame 3"),
        ([pose_at(0), pose_at(1) | {"frame": 120}], "invalid_initial_pose", "initial_pose[1].frame is 120"),
        ([pose_at(0), pose_at(0) | {"view": 1}], "invalid_initial_pose", "initial_pose[1].view is 1"),
        ([pose_at(0), {"frame": 1, "xy_px": {"hed": [1, 2]}}], "invalid_initial_pose", "initial_pose[1].xy_px"),
        ([pose_at(0), {"frame": 1, "xy_px": {"head": [1e4, 2]}}], "invalid_initial_pose", "[1] lies outside"),
        ([pose_at(frame) for frame in range(MAX_POSES + 1)], "limit_exceeded", "101 poses; a job takes 100"),
    ],
)
def test_a_bad_list_names_the_pose_at_fault(poses, code, words):
    with pytest.raises(LimbwiseError) as raised:
        prepare(VIDEO, initial_pose=poses)
    assert raised.value.code == code
    assert words in raised.value.detail
