"""The learned postures as a potential on the parts. It settles what one picture leaves open, above all depth."""

from copy import copy

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body.bones import TIPS
from limbwise.body.parts import AVERAGE_OFFSETS, TORSO
from limbwise.compiled import HALF, ZERO, Quaternion, Vector, inlined, kernel, orientation, rotate, vector
from limbwise.geometry.rotations import unit
from limbwise.priors.model import Model
from limbwise.priors.posture import GROUPS, UP

_WEIGHT = 0.75
_USUAL_NATS, _LEAST_SHARE = 20, 0.45  # A walk is about this far under the prior's peak.
_BONE_BLUR, _UP_BLUR = 0.08, 0.15  # Gravity is taken to point down the picture, which is only roughly so.
_AXES = np.vstack([(0, -1, 0), unit(AVERAGE_OFFSETS[TIPS])]).astype(np.float32)
"""Each part's bone in its own frame. The torso's place holds up, in the camera's frame."""


class PosePrior:
    def __init__(self, model: Model) -> None:
        self.model, self._weight = model, _WEIGHT
        self._groups: list[tuple[Array, Array, Array, Array]] = []
        for name in GROUPS:
            kept = np.flatnonzero((GROUPS[name] < len(TIPS)) | (GROUPS[name] == UP))
            parts = np.where(GROUPS[name][kept] == UP, TORSO, GROUPS[name][kept] + 1)
            blur = np.repeat(np.where(parts == TORSO, _UP_BLUR, _BONE_BLUR), 3)
            mixture = model.mixture(name, (3 * kept[:, None] + np.arange(3)).ravel(), blur)
            floors = mixture.log_peaks.max() - mixture.log_peaks
            # Classes last, so that the loop over them compiles to SIMD.
            tables = (np.moveaxis(table, 0, -1) for table in (floors, mixture.means, mixture.whiteners))
            floors, means, whiteners = (np.ascontiguousarray(table, np.float32) for table in tables)
            self._groups.append((parts, floors, means, whiteners))
        self._groups_of = [[group for group in self._groups if part in group[0]] for part in range(len(_AXES))]

    def lightened(self, share: float) -> "PosePrior":
        lighter = copy(self)
        lighter._weight = share * _WEIGHT
        return lighter

    def near(self, body: Array) -> "PosePrior":
        """With heavy tails: it counts for less in a posture that it hardly knows."""
        nats = float(self.energy(body[None])[0]) / self._weight
        return self.lightened(float(np.clip(_USUAL_NATS / nats, _LEAST_SHARE, 1)))

    def add(self, body: Array, part: int, samples: Array, energy: Array) -> None:
        """Add to `energy` [sample] that under the class which suits the present body best."""
        for group in self._groups_of[part]:
            _add_energy(body, part, samples, *group, self._weight, energy)

    def energy(self, bodies: Array) -> Array:
        """[body], each under its best class."""
        return self._weight * np.sum([_best_energies(bodies, *group) for group in self._groups], 0)

    def residuals(self, bodies: Array) -> Array:
        """[body, residual] whose squares sum to twice the negative log density, under the first body's best class."""
        turns = Rotation.from_quat(np.swapaxes(bodies[:, 3:], 1, 2))
        lines = turns.apply(_AXES.astype(float))
        lines[:, TORSO] = _AXES[TORSO]
        lines = lines @ turns.as_matrix()[:, TORSO]
        terms = []
        for parts, floors, means, whiteners in self._groups:
            best = _class_energies(bodies[0].astype(np.float32), parts, floors, means, whiteners).argmin()
            terms.append((lines[:, parts].reshape(len(bodies), -1) - means[:, best]) @ whiteners[..., best].T)
            terms.append(np.full((len(bodies), 1), np.sqrt(2 * floors[best])))
        return np.hstack(terms)


@inlined
def _direction(torso: Quaternion, own: Quaternion, part: int) -> Vector:
    axis = vector(_AXES[part])
    return rotate((torso[0], torso[1], torso[2], -torso[3]), axis if part == TORSO else rotate(own, axis))


@kernel
def _class_energies(body: Array, parts: Array, floors: Array, means: Array, whiteners: Array) -> Array:
    offsets = np.empty_like(means)
    for index, part in enumerate(parts):
        direction = _direction(orientation(body, TORSO), orientation(body, part), part)
        for axis in range(3):
            for label in range(len(floors)):
                offsets[3 * index + axis, label] = direction[axis] - means[3 * index + axis, label]
    energy, whitened = floors.copy(), np.empty_like(floors)
    for row in range(len(means)):
        whitened[:] = ZERO
        for column in range(row + 1):
            for label in range(len(floors)):
                whitened[label] += whiteners[row, column, label] * offsets[column, label]
        for label in range(len(floors)):
            energy[label] += HALF * whitened[label] * whitened[label]
    return energy


@kernel
def _best_energies(bodies: Array, parts: Array, floors: Array, means: Array, whiteners: Array) -> Array:
    energy = np.empty(len(bodies), np.float32)
    for n in range(len(bodies)):
        energy[n] = _class_energies(bodies[n], parts, floors, means, whiteners).min()
    return energy


@kernel
def _add_energy(
    body: Array, part: int, samples: Array, parts: Array, floors: Array, means: Array, whiteners: Array,
    weight: float, energy: Array,
) -> None:  # fmt: skip
    label = _class_energies(body, parts, floors, means, whiteners).argmin()
    offsets = np.empty((len(means), len(energy)), np.float32)
    for index, other in enumerate(parts):
        mean, x, y, z = (
            vector(means[3 * index :, label]),
            offsets[3 * index],
            offsets[3 * index + 1],
            offsets[3 * index + 2],
        )
        torso, own = orientation(body, TORSO), orientation(body, other)
        for n in range(len(energy)):
            state = orientation(samples, n)
            direction = _direction(state if part == TORSO else torso, state if part == other else own, other)
            x[n], y[n], z[n] = direction[0] - mean[0], direction[1] - mean[1], direction[2] - mean[2]
    whitened, half_weight = np.empty_like(energy), np.float32(weight / 2)
    for row in range(len(means)):
        whitened[:] = ZERO
        for column in range(row + 1):
            factor = whiteners[row, column, label]
            for n in range(len(energy)):
                whitened[n] += factor * offsets[column, n]
        for n in range(len(energy)):
            energy[n] += half_weight * whitened[n] * whitened[n]
