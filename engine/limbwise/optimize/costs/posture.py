"""What bodies do: the learned postures, and the limits of the joints."""

from functools import lru_cache

import numpy as np
from scipy.special import logsumexp

from limbwise.arrays import Array
from limbwise.body.bones import BONES, HIP_LINE, SHOULDER_LINE, SPINE
from limbwise.body.frames import axes
from limbwise.priors.mixture import Mixture
from limbwise.priors.model import Model
from limbwise.priors.posture import GROUPS, UP
from limbwise.tracking.track import Track
from limbwise.optimize import state as unknowns
from limbwise.optimize.solver import Linear, Term
from limbwise.optimize.state import OWN, SHARED, State, tangents

_MEMORY_S = 0.1
_TAIL = 30  # degrees of freedom of each class's Student t, so that a posture never seen is still allowed
_WEIGHTS = {"arms": 0.6, "legs": 0.6, "body": 0.4}


def _trunk(state: State) -> tuple[Array, Array]:
    """The trunk's axes [knot, 3, 3], and each bone's direction in them, with up in the spine's place."""
    lines = state.directions.copy()
    frame = axes(lines[:, SPINE], lines[:, HIP_LINE] + lines[:, SHOULDER_LINE])
    lines[:, UP] = state.up
    return frame, lines @ frame


def _direction_slopes(state: State, frame: Array, local: Array) -> Array:
    """[knot, bone, 3, OWN + SHARED] of the directions in the trunk's frame."""
    moves = frame.transpose(0, 2, 1)[:, None] @ state.bases
    slopes, spin = np.zeros((len(frame), BONES, 3, OWN + SHARED)), np.zeros((len(frame), 3, 6))
    for bone in range(SPINE):
        slopes[:, bone, :, 3 + 2 * bone : 5 + 2 * bone] = moves[:, bone]
    slopes[:, UP, :, OWN:][..., unknowns.UP] = frame.transpose(0, 2, 1) @ tangents(state.up)
    # The trunk's three bones, which come last, also turn the frame under all the others.
    across = local[:, HIP_LINE] + local[:, SHOULDER_LINE]
    spin[:, 0, 4:], spin[:, 2, 4:] = moves[:, SPINE, 2], -moves[:, SPINE, 0]
    twist = np.hstack([-moves[:, SHOULDER_LINE, 2], -moves[:, HIP_LINE, 2], across[:, 1:2] * moves[:, SPINE, 2]])
    spin[:, 1] = twist / np.maximum(across[:, :1], 0.1)
    slopes[..., OWN - 6 : OWN] += np.cross(local[..., None], spin[:, None], axis=2)
    return slopes


@lru_cache(maxsize=3)  # the rounds of one fit
def _blurred(model: Model, blur: float) -> dict[str, Mixture]:
    return {name: model.mixture(name, blur=blur) for name in GROUPS}


class Posture:
    """-log of the model's mixtures over the bones' directions."""

    def __init__(self, track: Track, model: Model, blur: float) -> None:
        self._shares = track.shares(_MEMORY_S)
        self._mixtures = _blurred(model, blur)

    def __call__(self, state: State) -> Term:
        frame, local = _trunk(state)
        energy, pulls = np.zeros(len(local)), {}
        for name, mixture in self._mixtures.items():
            points = local[:, GROUPS[name]].reshape(len(local), -1)
            distances, power = 2 * (mixture.log_peaks - mixture.log_joint(points)), _TAIL + points.shape[1]
            log_joint = mixture.log_peaks - power / 2 * np.log1p(distances / _TAIL)
            log_density = logsumexp(log_joint, axis=1, keepdims=True)
            energy -= _WEIGHTS[name] * self._shares * log_density[:, 0]
            pulls[name] = (
                points,
                _WEIGHTS[name] * self._shares[:, None] * np.exp(log_joint - log_density) * power / (_TAIL + distances),
            )

        def linearise() -> Linear:
            moves, residuals, slopes = _direction_slopes(state, frame, local), [], []
            for name, (points, weights) in pulls.items():
                mixture, size = self._mixtures[name], points.shape[1]
                precision = (weights @ mixture.precisions.reshape(-1, size**2)).reshape(-1, size, size)
                gradient = (
                    precision @ points[..., None]
                    - (weights @ (mixture.precisions @ mixture.means[..., None])[..., 0])[..., None]
                )
                root = np.linalg.cholesky(precision)
                residuals.append(np.linalg.solve(root, gradient)[..., 0])
                slopes.append(root.transpose(0, 2, 1) @ moves[:, GROUPS[name]].reshape(len(points), size, -1))
            return Linear(np.hstack(residuals), np.hstack(slopes))

        return Term(energy, linearise)
