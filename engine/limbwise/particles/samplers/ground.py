"""The floor as a potential on the feet. Whoever crouches looks much like someone farther off who is sunk in it."""

from dataclasses import dataclass, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import AVERAGE_OFFSETS, PARTS
from limbwise.body.skeleton import LEFT_TOE
from limbwise.compiled import Real, dot, kernel, placed, position, vector

_LEFT_FOOT, _RIGHT_FOOT = PARTS.index("left_foot"), PARTS.index("right_foot")
_TOE = AVERAGE_OFFSETS[LEFT_TOE].astype(np.float32)
_SIGMA_HEIGHTS = 0.03
# Energies, on tails so heavy that the picture decides on a jump, a kick or a stair.
_UNEVEN, _ALOFT, _SUNK = 3.0, 3.0, 8.0


@dataclass(frozen=True)
class Ground:
    """Feet are mostly level with each other. Once the floor is known, the lower one is mostly on it."""

    up: Array  # [3] in the camera's frame
    tilt_sigma_rad: float
    height_m: float  # the person's
    foothold_m: Array | None = None  # [3]: a point of the floor
    floor_sigma_m: float = np.inf

    def under(self, body: Array) -> "Ground":
        """With the floor where this body stands."""
        ankle_m = body[:3, [_LEFT_FOOT, _RIGHT_FOOT]].mean(1)
        lowest_m = min(self._soles_m(body[:, [_LEFT_FOOT, _RIGHT_FOOT]]))
        return replace(self, foothold_m=ankle_m + (lowest_m - ankle_m @ self.up) * self.up)

    def near(self, body: Array) -> "Ground":
        """The floor is less sure, the farther from the foothold the picture shows this body's feet."""
        if self.foothold_m is None:
            return self
        ankle_m = body[:3, [_LEFT_FOOT, _RIGHT_FOOT]].mean(1)
        ankle_level_m = self.foothold_m @ self.up - _TOE[1] * self.height_m
        if ankle_level_m * (ankle_m @ self.up) <= 0:
            return replace(self, floor_sigma_m=np.inf)
        away_m = np.linalg.norm(ankle_m * ankle_level_m / (ankle_m @ self.up) - self.foothold_m)
        return replace(
            self, floor_sigma_m=float(np.hypot(_SIGMA_HEIGHTS * self.height_m, self.tilt_sigma_rad * away_m))
        )

    def add(self, body: Array, part: int, samples: Array, energy: Array) -> None:
        if part in (_LEFT_FOOT, _RIGHT_FOOT):
            other = _LEFT_FOOT + _RIGHT_FOOT - part
            energy += self._energy(self._soles_m(samples), self._soles_m(body[:, other : other + 1]))

    def energy(self, bodies: Array) -> Array:
        return self._energy(*(self._soles_m(bodies[..., foot].T) for foot in (_LEFT_FOOT, _RIGHT_FOOT)))

    def _soles_m(self, states: Array) -> Array:
        return _soles_m(np.ascontiguousarray(states, np.float32), self.up.astype(np.float32), np.float32(self.height_m))

    def _energy(self, one_m: Array, other_m: Array) -> Array:
        energy = _UNEVEN * np.log1p(((one_m - other_m) / (_SIGMA_HEIGHTS * self.height_m)) ** 2)
        if self.foothold_m is not None:
            aloft = (np.minimum(one_m, other_m) - float(self.foothold_m @ self.up)) / self.floor_sigma_m
            energy += np.where(aloft > 0, _ALOFT, _SUNK) * np.log1p(aloft**2)
        return energy


@kernel
def _soles_m(states: Array, up: Array, height_m: Real) -> Array:
    """[sample]: how high along `up` the lowest point of a foot is, in each of its states [7, sample]."""
    toe, soles_m = vector(_TOE * height_m), np.empty(states.shape[1], np.float32)
    for n in range(len(soles_m)):
        heel_m = dot(position(states, n), vector(up)) + toe[1]
        soles_m[n] = min(heel_m, dot(placed(states, n, toe), vector(up)))
    return soles_m
