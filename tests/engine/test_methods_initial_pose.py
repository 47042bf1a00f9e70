"""What the user places, against what the network finds."""

from typing import get_args

import numpy as np
import pytest
from PIL import Image

from clips import BACKGROUND, TRUE_PX, VIDEO, error_px, frames, pose_at, quick
from limbwise import estimate
from limbwise.body.skeleton import LEFT_WRIST, MIRRORED
from limbwise.inputs.options import Method

FRAME = 2
AROUND = {"start_s": 0.03, "end_s": 0.11}  # the posed frame and one on either side of it


@pytest.mark.parametrize("method", get_args(Method))
def test_a_joint_placed_far_from_the_network_s_point_overrules_it(method):
    placed_px = TRUE_PX[FRAME, LEFT_WRIST] + (22, -27)
    result = estimate(
        VIDEO, initial_pose={"frame": FRAME, "xy_px": {"left_wrist": placed_px.tolist()}}, **AROUND, **quick(method)
    )
    errors_px = np.linalg.norm(result.views[0].xy_px[:, LEFT_WRIST] - placed_px, axis=-1)
    assert errors_px[1] < 4
    assert errors_px.max() < 17  # The frames around it follow: they are nearer to it than to the network's point.


@pytest.mark.parametrize(
    ("method", "detector"), [*((each, True) for each in get_args(Method)), ("auto", False), ("amdmc", False)]
)
def test_exact_joints_stay_where_they_are(method, detector):
    placed_px = TRUE_PX[[FRAME, FRAME + 1]] + np.random.default_rng(0).normal(0, 2, TRUE_PX[FRAME].shape)
    poses = [pose_at(FRAME + place, each) | {"exact": True} for place, each in enumerate(placed_px)]
    result = estimate(VIDEO, initial_pose=poses, background=BACKGROUND, detector=detector, **AROUND, **quick(method))
    assert np.linalg.norm(result.views[0].xy_px[1:, :15] - placed_px, axis=-1).max() < 2


def test_the_initial_pose_overrules_the_network(tmp_path):
    Image.fromarray(frames()[0]).save(tmp_path / "a.png")
    moved_px = TRUE_PX[0].copy()
    moved_px[LEFT_WRIST] += (22, -18)
    for clicks_px in (moved_px, TRUE_PX[0, MIRRORED[:15]]):
        result = estimate(tmp_path / "a.png", initial_pose=pose_at(0, clicks_px))
        assert np.linalg.norm(result.views[0].xy_px[0, LEFT_WRIST] - clicks_px[LEFT_WRIST]) < 6
        assert error_px(result, 0, clicks_px) < 6


def test_a_pose_that_overrules_the_network_makes_no_jump():
    moved_px = TRUE_PX[0].copy()
    moved_px[LEFT_WRIST] += (30, -40)
    for clicks_px, end_s in ((moved_px, 0.5), (TRUE_PX[0, MIRRORED[:15]], None)):
        result = estimate(VIDEO, initial_pose=pose_at(0, clicks_px), end_s=end_s)
        assert np.linalg.norm(np.diff(result.views[0].xy_px[:12], axis=0), axis=-1).max() < 14
    assert error_px(result, 110, TRUE_PX[110, MIRRORED[:15]]) < 8
