"""Walks, squats and jumps whose measures are known by construction."""

from dataclasses import replace

import numpy as np

from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.geometry.rotations import rotation_by
from limbwise.measures import measure
from motions import SIZES_M, posed, result_of

THIGH_M, SHIN_M = -(model.OFFSETS * SIZES_M[model.MARKER_SIZES, None])[[sk.LEFT_KNEE, sk.LEFT_ANKLE], 1]
ANKLE_M, WIDTH_M = 0.085, 2 * 0.058 * SIZES_M[model.SIZES.index("hips")]
STANDING_M = ANKLE_M + 0.995 * (THIGH_M + SHIN_M)


def times(seconds, rate_hz=30):
    return np.arange(round(seconds * rate_hz)) / rate_hz


def legs_pose(time_s, hips_m, ankles_m, toes_down_deg=0, **turns_deg):
    """`hips_m` is (forward, up), and `ankles_m` has the same for the left and for the right."""
    for side, ankle_m in zip(("left", "right"), ankles_m, strict=True):
        forward_m, up_m = (np.subtract(own, hip) + 0 * time_s for own, hip in zip(ankle_m, hips_m, strict=True))
        reach_m, aim_rad = np.hypot(forward_m, up_m), np.arctan2(forward_m, -up_m)
        hip_rad, ankle_rad = (
            np.arccos((near**2 + reach_m**2 - far**2) / (2 * near * reach_m))
            for near, far in ((THIGH_M, SHIN_M), (SHIN_M, THIGH_M))
        )
        thigh, knee = np.degrees([-aim_rad - hip_rad, hip_rad + ankle_rad])
        for segment, angle in (("thigh", thigh), ("shin", knee), ("foot", toes_down_deg - thigh - knee)):
            turns_deg[f"{side}_{segment}"] = 0, angle, 0
    pose = posed(time_s, **turns_deg)
    pose.root_m[:, 2], pose.root_m[:, 1] = hips_m
    return pose


def walking_pose(time_s, step_m=(0.6, 0.6), step_s=(0.55, 0.55), stance=0.62, belt=False, toes_down_deg=0):
    """The left foot lands at time 0. Each step's length and time lead up to that side's strike."""
    stride_m, stride_s = sum(step_m), sum(step_s)
    hips_m = stride_m * (time_s / stride_s - stance / 2) + (step_m[1] - stride_m * step_s[1] / stride_s) / 2
    ankles_m = []
    for strike_s, place_m in ((0, 0), (step_s[1], step_m[1])):
        # A foot takes 60 ms to start, and to stop.
        strides, phase = np.divmod((time_s + np.linspace(-0.03, 0.03, 9)[:, None] - strike_s) / stride_s, 1)
        swung = ((phase - stance - 0.025 / stride_s) / (1 - stance - 0.05 / stride_s)).clip(0, 1)
        ankles_m.append(
            np.mean([place_m + stride_m * (strides + swung), ANKLE_M + 0.1 * np.sin(np.pi * swung) ** 2], 1)
        )
    reach_m = max(np.abs(forward_m - hips_m).max() for forward_m, _ in ankles_m)
    pose = legs_pose(
        time_s, (hips_m, ANKLE_M + np.sqrt((STANDING_M - ANKLE_M) ** 2 - reach_m**2)), ankles_m, toes_down_deg
    )
    pose.root_m[:, 2] -= hips_m if belt else hips_m.mean()
    return pose.in_world(rotation_by([0, 1.3, 0]), np.zeros(3))


def pulses(time_s, starts_s, length_s=2.0):
    """[frame]: from 0 to 1 and back, after each start."""
    return (np.sin(np.pi * ((time_s[:, None] - starts_s) / length_s).clip(0, 1)) ** 2).sum(1)


def squatting_pose(time_s, down, depth_m=0.35, back_m=0.2):
    hips_m = -back_m * down, STANDING_M - depth_m * down
    return legs_pose(time_s, hips_m, [(0, ANKLE_M)] * 2, trunk=(0, 40 * down, 0))


def jumping_pose(time_s, takeoffs_s=(1.5,), height_m=0.35, dip_m=0.25, push_s=0.45):
    """The hips rise by `height_m` from when the toes leave the floor, and dip before and after."""
    speed_m_s, up_m = np.sqrt(2 * 9.81 * height_m), np.zeros_like(time_s)
    for takeoff_s in takeoffs_s:
        flown_s = time_s - takeoff_s
        up_m = np.maximum(up_m, speed_m_s * flown_s - 9.81 * flown_s**2 / 2)
    ends_s = np.add.outer(takeoffs_s, (0, 2 * speed_m_s / 9.81)).ravel()
    grounded_s = np.abs(time_s[:, None] - ends_s).min(1) * (up_m == 0)
    down_m = dip_m * np.sin(np.pi * (grounded_s / push_s).clip(0, 1))
    pointed_rad = np.radians(22) * (1 - grounded_s / 0.08).clip(0)  # on the tips of the toes
    up_m = up_m + 0.222 * np.sin(pointed_rad) + 0.062 * (np.cos(pointed_rad) - 1)
    return legs_pose(time_s, (0, STANDING_M + up_m - down_m), [(0, ANKLE_M + up_m)] * 2, np.degrees(pointed_rad))


def measured(time_s, pose, **changes):
    result = replace(result_of(time_s, pose), **changes)
    return replace(result, measures=measure(result))


def walk(seconds=5, **how):
    return measured(times(seconds), walking_pose(times(seconds), **how))


def squats(count=5):
    time_s = times(1 + 2.5 * count)
    return measured(time_s, squatting_pose(time_s, pulses(time_s, 0.7 + 2.5 * np.arange(count))))


def jump():
    return measured(times(3.5), jumping_pose(times(3.5)))
