"""Rival fits of each frame, linked to those of the frame before by Viterbi's algorithm."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.frames import trunk_axes
from limbwise.body.skeleton import LEFT_ANKLE, LEFT_KNEE, PELVIS
from limbwise.particles.fitter import Fit
from limbwise.particles.lift import ImagePoints, depths_behind_pelvis_m
from limbwise.particles.rivals import turn_between_rad

# How fast each joint's sigma grows about its expected place, in body heights a second.
_SIGMAS_PER_S = np.array([0.25, 0.25, 0.3, 0.3, 0.3, 0.6, 0.6, 1.0, 1.0, 0.25, 0.25, 0.5, 0.5, 0.7, 0.7, 0.8, 0.8])
_MOMENTUM_S, _VELOCITY_MEMORY_S, _TRAVEL_MEMORY_S = 0.25, 0.06, 0.25
_LEVEL = np.array([1.0, 0, 1])  # in the camera's frame
_LEGS, _FEET = slice(LEFT_KNEE, None), slice(LEFT_ANKLE, None)


@dataclass(frozen=True)
class StepSettings:
    """What a step from one frame to the next costs, in units of the image's energy.

    The weights were fitted, as those of a conditional random field, to the rival fits of rendered clips.
    """

    flow: float = 0.7  # for each joint that is off its place by optical flow
    momentum: float = 0.7  # and by `Hypothesis.expected_m`
    # Legs that pass each other make the same silhouettes as legs that meet and turn back, but they keep their pace.
    stride: float = 1.5
    stride_sigma_share: float = 1 / 3  # of the joints' own sigmas
    planted: float = 11  # for no foot staying in its place
    planted_sigma_heights: float = 0.02
    depths: tuple[float, ...] = (7, *[2.5] * 4, *[4] * 4, 2.5, 2.5, *[0.5] * 6)  # [joint]; the pelvis's is its distance
    depth_sigma_heights: float = 0.04
    turn: float = 3
    turn_rad_s: float = 4
    backing: float = 25  # for each body height a second: whoever goes faster than a shuffle mostly faces that way
    shuffle_heights_s: float = 0.1
    longest_stride_s: float = 0.2  # Over more time than this, legs turn back and feet are lifted.


_STEP = StepSettings()


@dataclass(frozen=True)
class Hypothesis:
    """A fit of one frame, at the end of the cheapest path that leads to it."""

    time_s: float
    fit: Fit  # without its patches
    cost: float = 0  # of that path, over the best one's
    before: "Hypothesis | None" = None
    velocity_m_s: Array | float = 0  # [joint, 3]
    travel_m_s: Array | float = 0  # [3]: the pelvis's level velocity, which is steadier

    @property
    def joints_m(self) -> Array:
        return self.fit.joints_m

    def expected_m(self, time_s: float) -> Array:
        """People keep travelling, while their limbs soon turn back."""
        elapsed_s = time_s - self.time_s
        swing_m_s = np.exp(-abs(elapsed_s) / _MOMENTUM_S) * (self.velocity_m_s - self.travel_m_s)
        return self.joints_m + (self.travel_m_s + swing_m_s) * elapsed_s

    def sigmas(self, time_s: float) -> Array:
        """[joint] about `expected_m`, in body heights."""
        return 0.003 + _SIGMAS_PER_S * abs(time_s - self.time_s)

    def followed_by(self, time_s: float, fit: Fit, cost: float = 0, shown: float = 1) -> "Hypothesis":
        """`shown` is the share of the body that could be seen. A half-hidden one says little of its pace."""
        elapsed_s = time_s - self.time_s
        steps_m_s = (fit.joints_m - self.joints_m) / (elapsed_s or np.inf)
        quick, slow = min(1, abs(elapsed_s) / _VELOCITY_MEMORY_S), 1 - np.exp(-abs(elapsed_s) / _TRAVEL_MEMORY_S)
        velocity_m_s = self.velocity_m_s + quick * (steps_m_s - self.velocity_m_s)
        travel_m_s = self.travel_m_s + shown**4 * slow * (_LEVEL * steps_m_s[PELVIS] - self.travel_m_s)
        return Hypothesis(time_s, replace(fit, patches=()), cost, self, velocity_m_s, travel_m_s)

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
        """[body]: of the path that goes on to each of [body, joint, 3]."""
        source, (camera, flowed_px, flow_sigmas) = self.source, self.points[0]
        expected_m, sigmas = source.expected_m(self.time_s), source.sigmas(self.time_s)
        points_px = camera.project(joints_m)
        height_px = height_m * camera.focal_px / camera.depths_m(expected_m[PELVIS])
        elapsed_s, behind_m = self.time_s - source.time_s, depths_behind_pelvis_m(camera, joints_m)

        def off(other_px: Array) -> Array:
            return np.linalg.norm(points_px - other_px, axis=-1) / height_px

        costs = source.cost + _STEP.flow * _surprise(off(flowed_px) / flow_sigmas).sum(1)
        costs += _STEP.momentum * _surprise(off(camera.project(expected_m)) / sigmas).sum(1)
        sinking = (behind_m - depths_behind_pelvis_m(camera, source.joints_m)) / height_m
        costs += _surprise(sinking / (_STEP.depth_sigma_heights + sigmas)) @ _STEP.depths
        costs += (
            _STEP.turn * (turn_between_rad(joints_m, source.joints_m) / (0.1 + _STEP.turn_rad_s * abs(elapsed_s))) ** 2
        )
        travel = _LEVEL * source.travel_m_s / height_m
        backing = np.linalg.norm(travel) - trunk_axes(joints_m)[..., 2] @ travel
        costs += _STEP.backing * np.maximum(backing - _STEP.shuffle_heights_s, 0)
        if abs(elapsed_s) < _STEP.longest_stride_s:
            coasted_px = camera.project(source.joints_m + source.velocity_m_s * elapsed_s)
            costs += _STEP.stride * _surprise(off(coasted_px) / (_STEP.stride_sigma_share * sigmas))[:, _LEGS].sum(1)
            slip = off(camera.project(source.joints_m))[:, _FEET].min(1)
            costs += _STEP.planted * _surprise(slip / _STEP.planted_sigma_heights)
        return costs


def _surprise(errors: Array) -> Array:
    """Of errors in sigmas, with heavy tails."""
    return np.log1p(errors**2)
