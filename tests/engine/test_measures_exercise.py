"""Repetitions, jumps and ranges."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from limbwise.body import model
from limbwise.body.pose import Pose
from limbwise.measures import measure
from limbwise.result import Notice
from motions import CASES, posed
from movements import (
    ANKLE_M,
    STANDING_M,
    jump,
    jumping_pose,
    legs_pose,
    measured,
    pulses,
    squats,
    squatting_pose,
    times,
    walking_pose,
)  # fmt: skip


def standing(time_s, **turns_deg):
    pose = posed(time_s, **turns_deg)
    pose.root_m[:, 2] = 0
    return pose


def peaks_s(measures):
    return [each["peak_s"] for each in measures["repetitions"]]


def test_squats_have_depth_lean_tempo_and_the_time_for_five():
    result = squats(6)
    measures = result.measures
    [own] = measures["sets"]
    assert (measures["gait"], measures["jumps"], own["kind"], own["count"]) == (None, [], "squat", 6)
    assert peaks_s(measures) == pytest.approx(1.7 + 2.5 * np.arange(6), abs=0.03)
    assert own["depth_m"] == pytest.approx(0.35, abs=0.005) and own["five_s"] == pytest.approx(11.8, abs=0.15)
    assert own["trunk_lean_deg"] == pytest.approx(result.angles_deg["trunk_flexion"].max(), abs=0.5)
    assert own["knee_flexion_range_deg"]["left"] == pytest.approx(np.ptp(result.angles_deg["left_knee_flexion"]), abs=1)
    assert abs(own["knee_valgus_deg"]["right"]) < 0.1 and "elbow_flexion_range_deg" not in own
    assert own["out_s"] == pytest.approx(own["back_s"], abs=0.03) and 1.6 < own["duration_s"] < 2


def test_five_rises_from_a_chair_are_five_and_not_four_sittings():
    time_s = times(14)
    up = pulses(time_s, 1 + 2.4 * np.arange(5))
    lean_deg = 45 * np.sin(np.pi * up**0.4)
    pose = legs_pose(
        time_s, (-0.38 * (1 - up), STANDING_M - 0.42 * (1 - up)), [(0, ANKLE_M)] * 2, trunk=(0, lean_deg, 0)
    )
    [own] = measured(time_s, pose).measures["sets"]
    assert (own["kind"], own["count"]) == ("rise", 5) and own["five_s"] == pytest.approx(11.5, abs=0.3)


@settings(max_examples=25)
@given(st.integers(0, 9999), st.integers(2, 7), st.booleans(), st.sampled_from(["upper_arm", "forearm", "thigh"]))
def test_any_limb_is_counted_with_pauses_tiring_and_sides_in_turn(seed, count, alternate, segment):
    random = np.random.default_rng(seed)
    starts_s = np.cumsum(2 + random.choice([0, 0.3, 7], count, p=(0.5, 0.3, 0.2))) - 1.5
    time_s, sides = times(starts_s[-1] + 2.5), np.where(np.arange(count) % 2 & alternate, "right", "left")
    turns_deg = {}
    for side in ("left", "right"):
        raised = pulses(time_s, starts_s[sides == side]) * np.linspace(1, 0.7, len(time_s))
        turns_deg[f"{side}_{segment}"] = 0, -80 * raised + gaussian_filter1d(random.normal(0, 5, len(time_s)), 2), 0
    measures = measured(time_s, standing(time_s, pelvis=(0, random.choice([0, -90]), 0), **turns_deg)).measures
    assert peaks_s(measures) == pytest.approx(starts_s + 1, abs=0.2)
    assert [each["side"] for each in measures["repetitions"]] == sides.tolist()
    assert (measures["gait"], measures["jumps"], len(measures["sets"])) == (None, [], 1)


def test_walking_lunges_are_repetitions_and_no_gait():
    time_s = times(10)
    steps, phase = np.divmod(time_s / 2.5, 1)
    leading, trailing = (0.8 * (steps + ((phase - start) / 0.25).clip(0, 1)) for start in (0.05, 0.7))
    ankles_m = [(np.where(steps % 2 == side, leading, trailing), ANKLE_M) for side in (0, 1)]
    down_m = 0.4 * np.sin(np.pi * phase) ** 2 + 0.6 * (leading - trailing) ** 2 / 4
    measures = measured(time_s, legs_pose(time_s, ((leading + trailing) / 2, STANDING_M - down_m), ankles_m)).measures
    assert measures["gait"] is None and [(each["kind"], each["count"]) for each in measures["sets"]] == [("other", 4)]


def test_one_clip_may_hold_a_walk_two_exercises_and_a_jump():
    part_s = times(8)
    raised_deg = -150 * pulses(part_s, [0.5, 3, 5.5])
    parts = [
        walking_pose(part_s),
        squatting_pose(part_s, pulses(part_s, [0.5, 3, 5.5])),
        standing(part_s, left_upper_arm=(0, raised_deg, 0), right_upper_arm=(0, raised_deg, 0)),
        jumping_pose(part_s),
    ]
    measures = measured(times(32), Pose.from_rows(np.vstack([part.rows for part in parts]))).measures
    assert [(card["title"], card["count"]) for card in measures["cards"][1:]] == [
        ("Squats", 3), ("Repetitions", 3), ("Jump", 1), ("Range of motion", None),
    ]  # fmt: skip
    assert (
        measures["cards"][0]["title"] == "Walking"
        and [each["set"] for each in measures["repetitions"]] == [0] * 3 + [1] * 3
    )


def test_no_repetition_spans_a_cut():
    result = replace(squats(5), warnings=[Notice("scene_cut", "", (201,))])
    assert peaks_s(measure(result)) == pytest.approx([1.7, 4.2, 9.2, 11.7], abs=0.03)


@settings(max_examples=15)
@given(st.integers(0, 9999), st.sampled_from([1.5, 20]))
def test_swaying_and_aimless_motion_are_no_activity(seed, size_deg):
    random, time_s = np.random.default_rng(seed), times(12)
    turns_deg = {
        name: gaussian_filter1d(random.normal(0, 6 * size_deg, (3, len(time_s))), 10) for name in model.SEGMENTS
    }
    measures = measured(time_s, standing(time_s, **turns_deg)).measures
    assert (measures["gait"], measures["repetitions"], measures["jumps"]) == (None, [], [])


@settings(max_examples=15)
@given(st.floats(0.12, 0.7), st.floats(1.4, 1.6), st.sampled_from([30, 60, 120]))
def test_a_jump_is_measured_from_when_the_soles_are_2_cm_up(height_m, takeoff_s, rate_hz):
    time_s = times(3.5, rate_hz)
    measures = measured(time_s, jumping_pose(time_s, [takeoff_s], height_m), floor_m=0.1).measures
    [found] = measures["jumps"]
    assert found["height_m"] == pytest.approx(height_m - 0.02, abs=0.02) and found["contact_time_s"] is None
    assert found["flight_time_s"] == pytest.approx(np.sqrt(8 * (height_m - 0.02) / 9.81), abs=0.025)
    assert found["takeoff_s"] == pytest.approx(takeoff_s + 0.01, abs=0.02) and found["dip_m"] == pytest.approx(
        0.25, abs=0.01
    )
    assert (measures["gait"], measures["repetitions"]) == (None, [])


def test_rebounds_have_contact_times_and_are_no_repetitions():
    time_s = times(7)
    measures = measured(time_s, jumping_pose(time_s, 1 + 0.95 * np.arange(5), 0.3)).measures
    assert [each["contact_time_s"] for each in measures["jumps"][1:]] == pytest.approx([0.47] * 4, abs=0.03)
    assert measures["repetitions"] == []


def test_pull_ups_and_a_jump_that_the_clip_cuts_short_are_no_jumps():
    time_s = times(8)
    pose = standing(time_s)
    pose.root_m[:, 1] += 0.5 * pulses(time_s, [1, 3, 5], 1.8)
    assert measured(time_s, pose).measures["jumps"] == []
    assert measured(times(1.95), jumping_pose(times(1.95))).measures["jumps"] == []


def test_ranges_are_each_angle_s_ends_with_left_beside_right():
    result = jump()
    knee_deg = result.angles_deg["left_knee_flexion"]
    assert result.measures["range_deg"]["left_knee_flexion"] == pytest.approx(
        [knee_deg.min(), knee_deg.max()], abs=0.01
    )
    assert "left_shoulder_plane" not in result.measures["range_deg"]  # The arm hangs.
    rows = {row["name"]: row["values"] for row in result.measures["cards"][-1]["rows"]}
    assert [(each["side"], each["flags"]) for each in rows["elbow_flexion_range_deg"]] == [
        ("left", []),
        ("right", ["unseen_joints"]),
    ]
    assert rows["knee_flexion_range_deg"][0]["value"] == pytest.approx(np.ptp(knee_deg), abs=0.01)


@pytest.mark.parametrize("name", CASES)
def test_gaps_odd_rates_and_missing_joints_give_plain_json_and_a_photo_none(name):
    measures = measure(CASES[name].result)
    assert json.loads(json.dumps(measures, allow_nan=False)) == measures and (measures is None) == (name == "photo")
