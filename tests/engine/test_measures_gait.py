import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limbwise import estimate
from limbwise.body import skeleton as sk
from limbwise.body.pose import Pose
from limbwise.filters import running_median
from limbwise.geometry.rotations import rotation_by
from limbwise.measures import measure
from limbwise.result import Notice
from limbwise_service.cli.demo import DEMO
from motions import as_format_1, lost, result_of
from movements import WIDTH_M, measured, times, walk, walking_pose


def sides(pair):
    return [pair["left"], pair["right"]]


def strikes_s(gait, side):
    return [each["time_s"] for each in gait["events"] if (each["side"], each["kind"]) == (side, "foot_strike")]


@settings(phases=[Phase.generate])
@given(
    st.tuples(st.floats(0.3, 0.65), st.floats(0.3, 0.65)),
    st.tuples(st.floats(0.5, 0.8), st.floats(0.5, 0.8)),
    st.booleans(),
    st.sampled_from([0, 25]),
    st.sampled_from([25, 30, 60, 240]),
)
def test_any_limp_is_measured_on_the_floor_or_a_belt_and_on_tiptoe(step_m, step_s, belt, toes_down_deg, rate_hz):
    time_s, stride_s = times(6, rate_hz), sum(step_s)
    measures = measured(time_s, walking_pose(time_s, step_m, step_s, 0.66, belt, toes_down_deg)).measures
    gait = measures["gait"]
    assert (gait["kind"], gait["treadmill"], measures["repetitions"], measures["jumps"]) == ("walking", belt, [], [])
    assert gait["speed_m_s"] == pytest.approx(sum(step_m) / stride_s, rel=0.01)
    assert gait["cadence_steps_min"] == pytest.approx(120 / stride_s, rel=0.01)
    assert sides(gait["step_length_m"]) == pytest.approx(step_m, abs=0.01)
    assert sides(gait["step_time_s"]) == pytest.approx(step_s, abs=0.015)
    assert sides(gait["stance_pct"]) == pytest.approx([66, 66], abs=3)
    assert gait["double_support_pct"] == pytest.approx(32, abs=6)
    assert gait["step_width_m"] == pytest.approx(WIDTH_M, abs=0.005)
    assert gait["step_length_asymmetry_pct"] == pytest.approx(200 * (step_m[0] - step_m[1]) / sum(step_m), abs=3)
    inner_s = [each for each in strikes_s(gait, "left") if 0.1 < each < 5.9]
    assert inner_s == pytest.approx(np.arange(stride_s, 5.9, stride_s), abs=0.03)


def test_a_step_to_gait_has_one_step_of_no_length():
    gait = walk(8, step_m=(0.35, 0), step_s=(0.9, 0.7), stance=0.72).measures["gait"]
    assert sides(gait["step_length_m"]) == pytest.approx([0.35, 0], abs=0.01)


@pytest.mark.parametrize("belt", [False, True])
def test_running_has_flight_and_its_strides_are_no_jumps(belt):
    time_s = times(4, 60)
    pose = walking_pose(time_s, (1.1, 1.1), (0.36, 0.36), 0.33, belt)
    pose.root_m[:, 1] += 0.1 * np.sin(np.pi * ((time_s % 0.36 - 0.24) / 0.12).clip(0))
    measures = measured(time_s, pose).measures
    gait = measures["gait"]
    assert (gait["kind"], measures["jumps"], measures["repetitions"]) == ("running", [], [])
    assert gait["flight_pct"] == pytest.approx(34, abs=7) and "double_support_pct" not in gait
    assert gait["speed_m_s"] == pytest.approx(1.1 / 0.36, rel=0.02)


@pytest.mark.slow
def test_a_job_measures_a_filmed_walk_as_its_true_joints_do():
    truth, options = (json.loads((DEMO / name).read_text()) for name in ("truth.json", "options.json"))
    known = as_format_1(result_of(np.array(truth["time_s"])))
    joints = [truth["joints"].index(name.replace("toe", "ankle")) for name in sk.JOINTS]
    true = measure(replace(known, xyz_m=np.array(truth["xyz_m"])[:, joints], run={"options": options}))["gait"]
    measures = estimate(DEMO / "walk.mp4", **options).measures
    for name in ("speed_m_s", "cadence_steps_min", "stride_length_m"):
        assert abs(measures["gait"][name] - true[name]) < measures["gait"]["error90"][name] < 0.2 * true[name]
    assert measures["repetitions"] == measures["jumps"] == []


def test_a_turn_s_short_steps_do_not_lower_the_mean():
    time_s = times(12)
    turned = ((time_s - 5) / 2).clip(0, 1)
    usual, short = (walking_pose(time_s, (step_m,) * 2, belt=True).rows for step_m in (0.6, 0.3))
    share = np.sin(np.pi * turned)[:, None]
    pose, headings = (
        Pose.from_rows((1 - share) * usual + share * short),
        rotation_by(np.outer(np.pi * turned, (0, 1, 0))),
    )
    pose = replace(pose, pelvis=headings @ pose.pelvis)
    pose.root_m[:] += (pose.pelvis[..., 2] * (0.6 - 0.3 * share) / 0.55 / 30).cumsum(0)
    measures = measured(time_s, pose).measures
    [turn] = measures["gait"]["turns"]
    assert (turn["start_s"], turn["end_s"]) == pytest.approx((5, 7), abs=0.25)
    assert sides(measures["gait"]["step_length_m"]) == pytest.approx([0.6, 0.6], abs=0.015)
    assert "turns left out" in measures["cards"][0]["detail"] and len(strikes_s(measures["gait"], "left")) >= 9


def test_the_cycle_s_curves_run_from_that_side_s_strike():
    result = walk(step_m=(0.65, 0.45))
    for side, strike_s in (("left", 1.1), ("right", 1.65)):
        cycle = result.measures["gait"]["cycles_deg"][f"{side}_hip_flexion"]
        true_deg = np.interp(
            strike_s + np.linspace(0, 1.1, 51), result.time_s, result.angles_deg[f"{side}_hip_flexion"]
        )
        assert np.abs(cycle["mean"] - true_deg).mean() < 1.5 and cycle["strides"] >= 3 and max(cycle["sd"]) < 2


def test_walking_backward_or_three_steps_is_no_gait():
    time_s = times(6)
    pose = walking_pose(time_s)
    for frames in (slice(None, None, -1), np.arange(len(time_s)).clip(70, 115)):
        measures = measured(time_s, pose.only(frames)).measures
        assert (measures["gait"], measures["repetitions"]) == (None, [])


def test_the_world_s_axes_and_the_format_change_nothing():
    time_s, turn = times(5), Rotation.from_euler("xy", (90, 40), degrees=True).as_matrix()
    usual = walk().measures["gait"]
    for result in (result_of(time_s, walking_pose(time_s), turn, -0.4), as_format_1(walk())):
        gait = measure(result)["gait"]
        assert sides(gait["step_length_m"]) == pytest.approx(sides(usual["step_length_m"]), abs=1e-3)
        assert strikes_s(gait, "right") == pytest.approx(strikes_s(usual, "right"), abs=1e-3)


@pytest.mark.parametrize("cut", [True, False])
def test_no_step_spans_a_cut_or_a_loss(cut):
    time_s = times(10)
    pose = walking_pose(time_s + 0.12 * (time_s >= 5))
    pose.root_m[150:, 0] += 0.25
    warnings = [Notice("scene_cut", "", (150,))] * cut
    gait = measured(time_s, pose if cut else lost(pose, [150]), warnings=warnings).measures["gait"]
    assert gait["step_length_variability_pct"] < 1 and gait["step_time_variability_pct"] < 2 and gait["steps"] > 14


def test_errors_grow_with_the_fit_s_and_with_an_assumed_height_which_only_lengths_rest_on():
    result = walk()
    usual, doubtful = result.measures["gait"], measure(replace(result, radius90_m=3 * result.radius90_m))["gait"]
    assert 0 < 1.5 * usual["error90"]["speed_m_s"] < doubtful["error90"]["speed_m_s"]
    measures = measure(replace(result, warnings=[Notice("height_assumed", "")]))
    assumed = measures["gait"]
    assert assumed["flags"]["speed_m_s"] == assumed["flags"]["step_length_m"]["left"] == ["height_assumed"]
    assert "height_assumed" in measures["flags"]
    assert assumed["error90"]["speed_m_s"] > 0.09 * assumed["speed_m_s"]
    assert assumed["flags"]["cadence_steps_min"] == usual["flags"]["speed_m_s"] == []
    assert measure(replace(result, radius90_m=np.nan * result.radius90_m))["gait"]["error90"]["speed_m_s"] is None


def test_hidden_feet_are_flagged_and_unseen_legs_give_no_gait():
    result = walk()
    result.views[0].visible[:, sk.LEFT_ANKLE] = False
    assert measure(result)["gait"]["flags"]["cadence_steps_min"] == ["unseen_joints"]
    for name in ("left_hip_flexion", "right_hip_flexion"):
        result.angles_deg[name][:] = np.nan
    measures = measure(result)
    assert (measures["gait"], measures["repetitions"]) == (None, []) and "left_hip_flexion" not in measures["range_deg"]


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=4))
def test_a_running_median_of_very_few_steps_is_one_of_them(values):
    assert set(running_median(np.array(values), 5).tolist()) <= set(values)
