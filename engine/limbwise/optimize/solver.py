"""Gauss-Newton over a whole clip. Costs join only neighbouring knots, so the matrix is banded and time is linear."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.linalg.lapack import dtbtrs

from limbwise.arrays import Array
from limbwise.optimize.state import OWN, PER_VIEW, SHARED, State

SPAN = 3
"""The most knots that one residual may involve."""
_ROWS, _COLUMNS = np.indices((SPAN * OWN, OWN))


class Linear(NamedTuple):
    """A cost near a state: half the square of residuals + slopes @ step."""

    residuals: Array  # [group, residual]; group k involves knot k and those that follow
    slopes: Array  # [group, residual, knots * OWN + SHARED], and PER_VIEW more if they involve a view
    view: int | None = None


class Term(NamedTuple):
    energies: Array  # [group]
    linearise: Callable[[], Linear]  # deferred, since most states are only tried

    @property
    def energy(self) -> float:
        return float(self.energies.sum())


Cost = Callable[[State], Term]


def robust(residuals: Array, weights: Array, knee: float, slopes: Callable[[], Array], view: int | None = None) -> Term:
    """Cauchy's loss on the length of each of [group, point, axis], times `weights` [group, point].

    Residuals are in deviations; beyond `knee` of them, a point pulls ever less. `slopes` gives
    [group, point, axis, unknown]. Gauss-Newton sees the quadratic that touches the loss from above.
    """
    squares = (residuals**2).sum(-1) / knee**2

    def linearise() -> Linear:
        scale, full = np.sqrt(weights / (1 + squares))[..., None], slopes()
        flat = (len(residuals), residuals.shape[1] * residuals.shape[2])
        return Linear((scale * residuals).reshape(flat), (scale[..., None] * full).reshape(*flat, full.shape[-1]), view)

    return Term(knee**2 / 2 * (weights * np.log1p(squares)).sum(1), linearise)


@dataclass
class _Normal:
    """The normal equations. The band is [knot, SPAN * OWN, OWN]: each knot's columns, from the diagonal down."""

    band: Array
    border: Array  # [knot, OWN, shared]
    corner: Array  # [shared, shared]
    own_gradient: Array
    shared_gradient: Array
    free: Array  # [shared]: the others are held

    @classmethod
    def of(cls, terms: Sequence[Term], knots: int, free: Array) -> "_Normal":
        count = len(free)
        band, border, corner = (
            np.zeros((knots, SPAN * OWN, OWN)),
            np.zeros((knots, OWN, count)),
            np.zeros((count, count)),
        )
        own_gradient, shared_gradient = np.zeros((knots, OWN)), np.zeros(count)
        for residuals, slopes, view in (term.linearise() for term in terms):
            shared = np.r_[:SHARED] if view is None else np.r_[:SHARED, SHARED + view * PER_VIEW + np.arange(PER_VIEW)]
            hessian, gradient = slopes.transpose(0, 2, 1) @ slopes, (residuals[:, None] @ slopes)[:, 0]
            groups, width = len(slopes), slopes.shape[2] - len(shared)
            for offset, first in enumerate(range(0, width, OWN)):
                own, rows = slice(first, first + OWN), slice(offset, offset + groups)
                band[rows, : width - first] += hessian[:, first:width, own]
                border[rows, :, shared] += hessian[:, own, width:]
                own_gradient[rows] += gradient[:, own]
            corner[np.ix_(shared, shared)] += hessian[:, width:, width:].sum(0)
            shared_gradient[shared] += gradient[:, width:].sum(0)
        return cls(band, border[..., free], corner[np.ix_(free, free)], own_gradient, shared_gradient[free], free)

    def factor(self, damping: float) -> tuple[Array, Array, Array]:
        """The band's Cholesky factor, the band's inverse times the border, and the shared unknowns' own matrix."""
        padded = np.pad(self.band, ((0, 0), (0, OWN), (0, 0)))
        diagonals = padded[:, _ROWS.T + _COLUMNS.T, _COLUMNS.T].reshape(-1, SPAN * OWN).T
        diagonals[0] += damping
        factor = cholesky_banded(diagonals[: diagonals.shape[1]], lower=True, check_finite=False)
        border = self.border.reshape(factor.shape[1], len(self.corner))
        spread = cho_solve_banded((factor, True), border, check_finite=False)
        return factor, spread, self.corner + damping * np.eye(len(self.corner)) - border.T @ spread

    def step(self, damping: float) -> tuple[Array, Array]:
        factor, spread, reduced = self.factor(damping)
        gradient = self.own_gradient.ravel()
        shared = np.zeros(len(self.free))
        shared[self.free] = np.linalg.solve(reduced, spread.T @ gradient - self.shared_gradient)
        own = -cho_solve_banded((factor, True), gradient, check_finite=False) - spread @ shared[self.free]
        return own.reshape(-1, OWN), shared


def solve(
    state: State, costs: Sequence[Cost], steps: int, free: Array, tick: Callable[[], None] | None = None
) -> State:
    """Descend until the energy stops falling. `free` marks the shared unknowns that may move."""
    knots, damping = len(state.roots_m), 1.0
    terms = [cost(state) for cost in costs]
    for _ in range(steps):
        if tick:
            tick()
        energy, normal = sum(term.energy for term in terms), _Normal.of(terms, knots, free)
        while True:
            own, shared = normal.step(damping)
            # Robust losses and mixtures are bounded from above by their quadratics, so a longer step often pays.
            tries = [state.moved(reach * own, reach * shared) for reach in (1, 2)]
            tried, tried_terms = min(
                ((one, [cost(one) for cost in costs]) for one in tries),
                key=lambda pair: sum(term.energy for term in pair[1]),
            )
            gain = energy - sum(term.energy for term in tried_terms)
            if gain > 0:
                break
            if (damping := 10 * damping) > 1e4:
                return state
        state, terms, damping = tried, tried_terms, max(damping / 4, 0.01)
        if gain < 2e-4 * knots:
            break
    return state


def joint_deviations_m(
    state: State, costs: Sequence[Cost], free: Array, random: np.random.Generator, draws: int = 96
) -> Array:
    """[knot, joint]: the posterior's root-mean-square distance of each joint from its place relative to the pelvis."""
    factor, spread, reduced = _Normal.of([cost(state) for cost in costs], len(state.roots_m), free).factor(0.5)
    shared = np.linalg.solve(np.linalg.cholesky(reduced).T, random.standard_normal((len(reduced), draws)))
    own = dtbtrs(factor, random.standard_normal((len(spread), draws)), uplo="L", trans="T")[0] - spread @ shared
    slopes = (state.joint_slopes - state.joint_slopes[:, :1]).reshape(len(state.roots_m), -1, OWN + SHARED)
    of_the_body = np.flatnonzero(free[:SHARED])
    moves_m = (
        slopes[..., :OWN] @ own.reshape(-1, OWN, draws) + slopes[..., OWN + of_the_body] @ shared[: len(of_the_body)]
    )
    return np.sqrt((moves_m**2).mean(-1).reshape(len(slopes), -1, 3).sum(-1))
