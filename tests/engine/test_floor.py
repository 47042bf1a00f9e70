"""Up, the floor and `contact`, for whatever bears the weight."""

import numpy as np
import pytest

from clips import warned
from limbwise.body import skeleton as sk
from scenes import FRAMES, POSES, camera_at, filmed, posed, walk_m


@pytest.mark.parametrize("name", POSES)
def test_any_part_may_bear_weight(tmp_path, name):
    true_m, bearing = POSES[name]
    result = filmed(tmp_path, [camera_at((0.3, 1.5, 3.4), true_m[0, 0])] * FRAMES, true_m)
    assert not warned(result, "floor_assumed") and result.xyz_m[..., 1].min() > -0.02
    assert np.abs(result.xyz_m[..., 1] - true_m[:, : len(result.joints), 1]).mean() < 0.08
    found = {joint for joint, flags in result.contact.items() if flags.mean() > 0.8}
    assert bearing <= found and all(true_m[:, sk.MARKERS.index(joint), 1].min() < 0.15 for joint in found)


@pytest.mark.parametrize("belt", [False, True])
def test_feet_take_turns_on_the_floor_and_on_a_treadmill(tmp_path, belt):
    true_m = walk_m() - belt * np.linspace(*walk_m()[[0, -1], :1], len(walk_m())) * (1, 0, 1)
    result = filmed(tmp_path, [camera_at((0.5, 1.4, 3.6), (0, 0.9, 0))] * len(true_m), true_m)
    left, right = (result.contact[f"{side}_heel"] | result.contact[f"{side}_toe"] for side in ("left", "right"))
    planted = np.linalg.norm(np.gradient(walk_m()[:, sk.ANKLES], axis=0), axis=-1) * 30 < 0.3
    assert (np.column_stack([left, right]) == planted).mean() > (0.75 if belt else 0.9)
    assert not any(flags.any() for joint, flags in result.contact.items() if not joint.endswith(("heel", "toe")))
    assert np.ptp(result.xyz_m[:, 0], axis=0).max() == pytest.approx(np.ptp(true_m[:, 0, 0]), abs=0.15)
    assert result.views[0].camera_path is None


def test_the_floor_is_the_foot_of_a_step(tmp_path):
    standing_m = posed(0)[0]
    true_m = standing_m + np.interp(np.arange(90), (55, 68), (1, 0))[:, None, None] * (-0.5, 0.4, 0)
    result = filmed(tmp_path, [camera_at((0, 1.4, 4), (0, 1, 0))] * 90, true_m)
    assert result.xyz_m[[20, 85], sk.LEFT_ANKLE, 1] == pytest.approx(true_m[[20, 85], sk.LEFT_ANKLE, 1], abs=0.05)
    assert result.contact["left_toe"][[20, 62, 85]].tolist() == [True, False, True]


def test_a_drop_below_all_that_was_stood_on_is_not_held_up(tmp_path):
    falling_s = (np.arange(60) - 40).clip(0)[:, None, None] / 30
    true_m = posed(0)[0] + np.array([1.5, 0, 0]) * falling_s + np.array([0, 2.1, 0]) - (0, 4.9, 0) * falling_s**2
    result = filmed(tmp_path, [camera_at((0, 2.4, 7), (0, 2, 0))] * 60, true_m)
    moved_m, true_moved_m = (each[-1, sk.PELVIS] - each[0, sk.PELVIS] for each in (result.xyz_m, true_m))
    assert moved_m[:2] == pytest.approx(true_moved_m[:2], abs=0.3) and abs(moved_m[2]) < 1
