"""Rival fits of each frame, linked to those of the frame before by Viterbi's algorithm."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.frames import trunk_axes
from limbwise.body.skeleton import JOINTS, PELVIS
from limbwise.particles.lift import ImagePoints, depths_behind_pelvis_m
from limbwise.particles.rivals import turn_between_rad

# How fast each joint's sigma grows about its expected place, in body heights a second.
_SIGMAS_PER_S = np.array([0.25, 0.25, 0.3, 0.3, 0.3, 0.6, 0.6, 1.0, 1.0, 0.25, 0.25, 0.5, 0.5, 0.7, 0.7, 0.8, 0.8])
_MOMENTUM_S, _VELOCITY_MEMORY_S, _TRAVEL_MEMORY_S = 0.25, 0.06, 0.25
_LEVEL = np.array([1.0, 0, 1])  # in the camera's frame
# In units of the image's energy.
_FLOW_WEIGHT, _MOMENTUM_WEIGHT, _DEPTH_WEIGHT, _TURN_WEIGHT = 1.0, 2.0, 1.0, 8.0
_TURN_RAD_S = 4.0
_BACKING_WEIGHT, _SHUFFLE_HEIGHTS_S = 10, 0.1  # Whoever goes faster than a shuffle mostly faces that way.


@dataclass(frozen=True)
class Hypothesis:
    """A fit of one frame, at the end of the cheapest path that leads to it."""

    time_s: float
    body: Array  # [7, part]
    joints_m: Array  # [joint, 3]
    cost: float = 0  # of the whole path
    before: "Hypothesis | None" = None
    velocity_m_s: Array | float = 0  # [joint, 3]
    travel_m_s: Array | float = 0  # [3]: the pelvis's level velocity, which is steadier

    def expected_m(self, time_s: float) -> Array:
        """People keep travelling, while their limbs soon turn back."""
        elapsed_s = time_s - self.time_s
        swing_m_s = np.exp(-abs(elapsed_s) / _MOMENTUM_S) * (self.velocity_m_s - self.travel_m_s)
        return self.joints_m + (self.travel_m_s + swing_m_s) * elapsed_s

    def sigmas(self, time_s: float) -> Array:
        """[joint] about `expected_m`, in body heights."""
        return 0.003 + _SIGMAS_PER_S * abs(time_s - self.time_s)

    def followed_by(self, time_s: float, body: Array, joints_m: Array, cost: float, shown: float = 1) -> "Hypothesis":
        """`shown` is the share of the body that could be seen. A half-hidden one says little of its pace."""
        elapsed_s = time_s - self.time_s
        steps_m_s = (joints_m - self.joints_m) / (elapsed_s or np.inf)
        quick, slow = min(1, abs(elapsed_s) / _VELOCITY_MEMORY_S), 1 - np.exp(-abs(elapsed_s) / _TRAVEL_MEMORY_S)
        velocity_m_s = self.velocity_m_s + quick * (steps_m_s - self.velocity_m_s)
        travel_m_s = self.travel_m_s + shown**4 * slow * (_LEVEL * steps_m_s[PELVIS] - self.travel_m_s)
        return Hypothesis(time_s, body, joints_m, cost, self, velocity_m_s, travel_m_s)

    def path(self) -> Iterator["Hypothesis"]:
        """From this one back to the first."""
        each: Hypothesis | None = self
        while each:
            yield each
            each = each.before


class Forecast(NamedTuple):
    """What one hypothesis expects of the next frame."""

    source: Hypothesis
    time_s: float
    points: list[ImagePoints]  # in each view, by optical flow

    def costs(self, joints_m: Array, height_m: float) -> Array:
        """[body]: of the path that goes on to each of [body, joint, 3]. The tails are heavy, for people surprise."""
        source, (camera, flowed_px, flow_sigmas) = self.source, self.points[0]
        expected_m, sigmas = source.expected_m(self.time_s), source.sigmas(self.time_s)
        points_px = camera.project(joints_m)
        height_px = height_m * camera.focal_px / camera.depths_m(expected_m[PELVIS])
        sinking = (depths_behind_pelvis_m(camera, joints_m) - depths_behind_pelvis_m(camera, expected_m)) / height_m
        turn = turn_between_rad(joints_m, source.joints_m) / (0.1 + _TURN_RAD_S * abs(self.time_s - source.time_s))

        travel_m_s = _LEVEL * source.travel_m_s / height_m
        backing = np.maximum(np.linalg.norm(travel_m_s) - trunk_axes(joints_m)[..., 2] @ travel_m_s - _SHUFFLE_HEIGHTS_S, 0)

        def surprise(errors: Array, sigma: Array | float) -> Array:
            return np.log1p((errors / sigma) ** 2).reshape(-1, len(JOINTS)).sum(1)

        return (
            source.cost
            + _FLOW_WEIGHT * surprise(np.linalg.norm(points_px - flowed_px, axis=-1) / height_px, flow_sigmas)
            + _MOMENTUM_WEIGHT * surprise(np.linalg.norm(points_px - camera.project(expected_m), axis=-1) / height_px, sigmas)
            + _DEPTH_WEIGHT * surprise(sinking, 0.04 + sigmas)
            + _BACKING_WEIGHT * backing
            + _TURN_WEIGHT * np.log1p(turn**2)
        )
