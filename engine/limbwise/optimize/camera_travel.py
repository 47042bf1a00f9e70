"""Where a moving camera goes, in metres: as the scene shows it, and at the scale that the body gives.

The scale is the one at which the feet stand on the scene's floor, and at which they stay put while they do.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from limbwise.arrays import Array
from limbwise.cameras.odometry import Odometry
from limbwise.filters import windows
from limbwise.optimize.solver import solve
from limbwise.optimize.terms import (
    Linearisation,
    Term,
    acceleration_stencil,
    robust_term,
    stencilled,
)


@dataclass(frozen=True)
class TravelSettings:
    """The sigmas are those of one independent observation, of which there is one each `correlation_s`."""

    correlation_s: float = 0.25
    odometry_sigma_per_s: float = 0.004  # of the speed over the distance to the nearer corners
    least_inverse_depth_per_m: float = 0.01
    travelling_inverse_depth_per_m: float = 0.2  # Corners that show parallax are near, wherever they show.
    guessed_scale_sigma: float = 0.5  # The odometry guesses at metres from a usual camera height.
    floor_scale_sigma: float = 0.008
    acceleration_m_s2: float = 1.0
    slip_m_s: float = 0.15
    slip_robust_scales: tuple[float, ...] = (10, 4, 2, 1.5)  # A swinging foot becomes an outlier by degrees.
    lowest_sigma_m: float = 0.05  # A part is the likelier planted, the nearer it is to the lowest around that time.
    lowest_within_s: float = 0.4
    floor_sigma_m: float = 0.25  # loose, since it only has to stop a drift in height
    floor_robust_scale: float = 5


_SETTINGS = TravelSettings()
_STEPS, _NOT_ROBUST, _BLOCK_FRAMES = 4, 1e3, 4000


@dataclass(frozen=True)
class _Travel:
    positions_m: Array  # [frame, 3]
    scales: Array  # [stretch] in metres for the odometry's unit
    floor_m: float

    @property
    def frame_shape(self) -> tuple[int, int]:
        return len(self.positions_m), 3

    @property
    def shared_sizes(self) -> dict[Hashable, int]:
        return {"scales": len(self.scales), "floor": 1}

    def moved(self, frame_steps: Array, shared_steps: Mapping[Hashable, Array]) -> "_Travel":
        scales, floor_m = self.scales + shared_steps["scales"], self.floor_m + shared_steps["floor"].item()
        return _Travel(self.positions_m + frame_steps, scales, floor_m)


def camera_positions_m(time_s: Array, odometry: Odometry, undersides_m: Array, up: Array) -> Array:
    """[frame, 3]. `undersides_m` [frame, support, 3] are from the camera, along the world's axes; NaN where unknown."""
    positions_m = np.zeros((len(time_s), 3))
    for first in range(0, len(time_s) - 1, _BLOCK_FRAMES):  # A block's cost grows as its frames times its stretches.
        rows = slice(first, first + _BLOCK_FRAMES + 1)
        positions_m[rows] = positions_m[first] + _in_block(time_s[rows], odometry.only(rows), undersides_m[rows], up)
    return positions_m


def _in_block(time_s: Array, odometry: Odometry, undersides_m: Array, up: Array) -> Array:
    if np.isnan(undersides_m).all():
        return odometry.path.positions_m - odometry.path.positions_m[0]
    costs = _Costs(time_s, odometry, undersides_m, up)
    floor_m = float(np.nanmedian(costs.lowest_m))
    travel = _Travel(odometry.path.positions_m - odometry.path.positions_m[0], costs.expected_scales, floor_m)
    always = [costs.as_the_scene_shows, costs.near_the_floor, costs.expected, *[costs.smooth] * (len(time_s) > 2)]
    for robust_scale in _SETTINGS.slip_robust_scales:
        stay_put = partial(costs.stay_put, robust_scale=robust_scale)
        travel = solve(travel, [*always, stay_put], _STEPS, ["scales", "floor"], lambda: None)
    return travel.positions_m - travel.positions_m[0]


class _Costs:
    def __init__(self, time_s: Array, odometry: Odometry, undersides_m: Array, up: Array) -> None:
        self._steps_s, self._up, heights_m = np.maximum(np.diff(time_s), 1e-4)[:, None], up, undersides_m @ up
        self._shares = np.minimum(self._steps_s / _SETTINGS.correlation_s, 1)
        self._speed_stencil = (-1, 1) / self._steps_s
        self.lowest_m, around = heights_m.min(1), 1 + 2 * int(_SETTINGS.lowest_within_s / np.median(self._steps_s))
        over_m = heights_m - windows(np.nan_to_num(self.lowest_m, nan=1e3), around).min(-1, keepdims=True)
        planted = np.nan_to_num(np.exp(-((over_m / _SETTINGS.lowest_sigma_m) ** 2) / 2))
        self._planted = np.minimum(planted[1:], planted[:-1]) * self._shares
        self._relative_m_s = np.nan_to_num(np.diff(undersides_m, axis=0)) / self._steps_s[..., None]

        within = odometry.stretches[:, None] == np.union1d(odometry.stretches[odometry.stretches >= 0], [0])
        self._by_scale = (np.diff(odometry.path.positions_m, axis=0) / self._steps_s)[..., None] * within[1:, None]
        least = np.where(within.any(1), _SETTINGS.travelling_inverse_depth_per_m, _SETTINGS.least_inverse_depth_per_m)
        self._sigmas_m_s = _SETTINGS.odometry_sigma_per_s / np.maximum(odometry.inverse_depth_per_m, least)[1:, None]
        self._known = odometry.known[1:, None]
        seen_m = undersides_m @ odometry.path.rotations.mT
        by_floor = np.where(
            over_m.min(1) < _SETTINGS.lowest_sigma_m, (seen_m @ odometry.floors[..., None]).max((1, 2)), np.nan
        )
        found = [by_floor[own & np.isfinite(by_floor)] for own in within.T]
        self.expected_scales = np.array([np.median(each) if len(each) else 1 for each in found])
        self._scale_sigmas = [
            _SETTINGS.floor_scale_sigma if len(each) else _SETTINGS.guessed_scale_sigma for each in found
        ]

    def as_the_scene_shows(self, travel: _Travel) -> Term:
        errors_m_s = self._speeds_m_s(travel) - (self._by_scale @ travel.scales)[:, None]
        return robust_term(
            errors_m_s, self._sigmas_m_s, self._shares * self._known, _NOT_ROBUST,
            lambda: (np.eye(3), {"scales": -self._by_scale}), self._speed_stencil,
        )  # fmt: skip

    def stay_put(self, travel: _Travel, robust_scale: float) -> Term:
        errors_m_s, by_position = self._speeds_m_s(travel) + self._relative_m_s, np.eye(3)
        return robust_term(
            errors_m_s, _SETTINGS.slip_m_s, self._planted, robust_scale,
            lambda: (np.tile(by_position, (errors_m_s.shape[1], 1)), {}), self._speed_stencil,
        )  # fmt: skip

    def smooth(self, travel: _Travel) -> Term:
        stencil = acceleration_stencil(self._steps_s[:-1, 0], self._steps_s[1:, 0])
        return robust_term(
            stencilled(travel.positions_m[:, None], stencil), _SETTINGS.acceleration_m_s2, self._shares[1:],
            _NOT_ROBUST, lambda: (np.eye(3), {}), stencil,
        )  # fmt: skip

    def near_the_floor(self, travel: _Travel) -> Term:
        errors_m = (self.lowest_m + travel.positions_m @ self._up - travel.floor_m)[:, None]
        weights, ones = np.isfinite(errors_m) * self._shares.mean(), np.ones((len(errors_m), 1, 1, 1))
        return robust_term(
            np.nan_to_num(errors_m[..., None]), _SETTINGS.floor_sigma_m, weights, _SETTINGS.floor_robust_scale,
            lambda: (self._up, {"floor": -ones}),
        )  # fmt: skip

    def expected(self, travel: _Travel) -> Term:
        """The scales, and the first position, which nothing else holds."""
        whitener = np.diag(1 / self.expected_scales / self._scale_sigmas)
        residuals = np.append(travel.positions_m[0], whitener @ (travel.scales - self.expected_scales))
        by_scales = np.pad(whitener, ((3, 0), (0, 0)))[None]
        linear = Linearisation(
            residuals[None], np.ones((1, len(residuals))), np.eye(len(residuals), 3)[None], {"scales": by_scales}
        )
        return Term(float(residuals @ residuals) / 2, lambda: linear)

    def _speeds_m_s(self, travel: _Travel) -> Array:
        return (np.diff(travel.positions_m, axis=0) / self._steps_s)[:, None]
