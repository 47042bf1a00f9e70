"""Levenberg-Marquardt over a whole clip.

A cost joins only neighbouring frames, and variables that all frames share. The normal equations are then a band with a
border, which a banded Cholesky factor and a Schur complement solve in time linear in the frames.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import cholesky_banded
from scipy.linalg.lapack import dtbtrs

from limbwise.arrays import Array

SPAN = 3
"""The most consecutive frames that one residual may involve."""
_LEAST_DAMPING, _MOST_DAMPING, _POSTERIOR_DAMPING = 0.01, 1e5, 0.5
_CONVERGED_PER_FRAME = 2e-3


class Variables(Protocol):
    """What is being solved for: the same unknowns in each frame, and named ones that all frames share."""

    @property
    def frame_shape(self) -> tuple[int, int]:
        """The number of frames, and of unknowns in each."""
        ...

    @property
    def shared_sizes(self) -> Mapping[Hashable, int]: ...

    def moved(self, frame_steps: Array, shared_steps: Mapping[Hashable, Array]) -> Self: ...


class Linearisation(NamedTuple):
    """A cost near a state: half the square of the residuals plus each Jacobian times its variable's step."""

    residuals: Array  # [group, residual]
    frames: Sequence[Array] = ()  # [group, residual, unknown] for the group's own frame and those that follow
    shared: Mapping[Hashable, Array] = {}  # [group, residual, size] by name

    def scaled(self, factors: Array) -> "Linearisation":
        """With each residual times its factor, and all axes between the first and the last made one."""

        def rows(jacobian: Array) -> Array:
            return (factors[..., None] * jacobian).reshape(len(factors), -1, jacobian.shape[-1])

        residuals = (factors * self.residuals).reshape(len(factors), -1)
        return Linearisation(
            residuals, [*map(rows, self.frames)], {name: rows(each) for name, each in self.shared.items()}
        )


class Term(NamedTuple):
    energy: float
    linearise: Callable[[], Linearisation]  # deferred, since some states are only tried


def robust_term(
    errors: Array,
    sigmas: Array | float,
    weights: Array | float,
    robust_scale: float,
    jacobians: Callable[[], tuple[Sequence[Array], Mapping[Hashable, Array]]],
) -> Term:
    """Cauchy's loss, w c^2 / 2 log(1 + |e / sigma|^2 / c^2), on each of `errors` [group, point, axis].

    `sigmas` and `weights` are [group, point], and `jacobians` gives those of the errors, [group, point, axis, unknown].
    Gauss-Newton sees the quadratic that touches the loss from above, as in iteratively reweighted least squares.
    """
    squares = (errors**2).sum(-1) / (robust_scale * sigmas) ** 2

    def linearise() -> Linearisation:
        return Linearisation(errors, *jacobians()).scaled((np.sqrt(weights / (1 + squares)) / sigmas)[..., None])

    return Term(robust_scale**2 / 2 * float((weights * np.log1p(squares)).sum()), linearise)


def shared_term(residuals: Array, jacobians: Mapping[Hashable, Array], weight: float = 1) -> Term:
    """A sum of squares on shared variables alone, given [residual] and its Jacobians [residual, size]."""
    linear = Linearisation(residuals[None], (), {name: each[None] for name, each in jacobians.items()})
    return Term(weight * float(residuals @ residuals) / 2, lambda: linear.scaled(np.full((1, 1), np.sqrt(weight))))


@dataclass
class NormalEquations:
    """The last column of the border and of the corner holds the gradient."""

    band: Array  # [frame, unknown, (SPAN + 1) * unknown]: each frame's rows from its own block on; the last is padding
    border: Array  # [frame, unknown, shared + 1]
    corner: Array  # [shared + 1, shared + 1]
    columns: dict[Hashable, Array]  # of each free variable

    @classmethod
    def of(cls, terms: Sequence[Term], state: Variables, free: Sequence[Hashable]) -> "NormalEquations":
        (count, width), ends = state.frame_shape, np.cumsum([0, *(state.shared_sizes[name] for name in free)])
        columns = {name: np.arange(start, end) for name, start, end in zip(free, ends, ends[1:], strict=False)}
        band, border = np.zeros((count, width, (SPAN + 1) * width)), np.zeros((count, width, ends[-1] + 1))
        corner = np.zeros((ends[-1] + 1,) * 2)
        for residuals, frames, shared in (term.linearise() for term in terms):
            names = [name for name in shared if name in columns]
            own = np.concatenate([*(columns[name] for name in names), ends[-1:]])
            dense = np.concatenate([*(shared[name] for name in names), residuals[..., None]], -1)
            for lag, jacobian in enumerate(frames):
                rows = slice(lag, lag + len(jacobian))
                border[rows, :, own] += jacobian.mT @ dense
                for ahead, later in enumerate(frames[lag:]):
                    band[rows, :, ahead * width : (ahead + 1) * width] += jacobian.mT @ later
            flat = dense.reshape(-1, len(own))
            corner[np.ix_(own, own)] += flat.T @ flat
        return cls(band, border, corner, columns)

    def step(self, damping: float) -> tuple[Array, dict[Hashable, Array]]:
        factor, whitened, schur = self._factorised(damping)
        shared = -np.linalg.solve(schur[:-1, :-1], schur[:-1, -1])
        own = -dtbtrs(factor, whitened @ np.append(shared, 1)[:, None], uplo="L", trans="T")[0]
        return own.reshape(self.band.shape[:2]), {name: shared[each] for name, each in self.columns.items()}

    def draws(self, count: int, random: np.random.Generator) -> tuple[Array, dict[Hashable, Array]]:
        """Steps from the Laplace approximation of the posterior, each with a last axis of `count`."""
        factor, whitened, schur = self._factorised(_POSTERIOR_DAMPING)
        shared = np.linalg.solve(np.linalg.cholesky(schur[:-1, :-1]).T, random.standard_normal((len(schur) - 1, count)))
        noise = random.standard_normal((len(whitened), count)) - whitened[:, :-1] @ shared
        own = dtbtrs(factor, noise, uplo="L", trans="T")[0]
        return own.reshape(*self.band.shape[:2], count), {name: shared[each] for name, each in self.columns.items()}

    def _factorised(self, damping: float) -> tuple[Array, Array, Array]:
        """The band's Cholesky factor L, the inverse of L times the border, and the corner's Schur complement."""
        (count, width, _), (by_frame, by_row, by_column) = self.band.shape, self.band.strides
        from_diagonal = as_strided(self.band, (count, width, SPAN * width), (by_frame, by_row + by_column, by_column))
        diagonals = from_diagonal.copy().reshape(count * width, -1).T
        diagonals[0] += damping
        factor = cholesky_banded(diagonals[: count * width], overwrite_ab=True, lower=True, check_finite=False)
        whitened = dtbtrs(factor, self.border.reshape(count * width, -1), uplo="L")[0]
        return factor, whitened, self.corner + damping * np.eye(len(self.corner)) - whitened.T @ whitened


State = TypeVar("State", bound=Variables)


def solve(
    state: State,
    costs: Sequence[Callable[[State], Term]],
    steps: int,
    free: Sequence[Hashable],
    tick: Callable[[], None],
) -> State:
    """Descend until the energy stops falling. Of the shared variables, only those named in `free` move."""
    terms, damping = [cost(state) for cost in costs], 1.0
    for _ in range(steps):
        tick()
        energy, equations = sum(term.energy for term in terms), NormalEquations.of(terms, state, free)
        while True:
            own, shared = equations.step(damping)
            # The quadratics of robust losses and mixtures lie above them, so a longer step often pays.
            for reach in (1.7, 1):
                tried = state.moved(reach * own, {name: reach * each for name, each in shared.items()})
                tried_terms = [cost(tried) for cost in costs]
                if (gain := energy - sum(term.energy for term in tried_terms)) > _CONVERGED_PER_FRAME * len(own):
                    break
            if gain > 0:
                break
            if (damping := 10 * damping) > _MOST_DAMPING:
                return state
        state, terms, damping = tried, tried_terms, max(damping / 4, _LEAST_DAMPING)
        if gain < _CONVERGED_PER_FRAME * len(own):
            break
    return state
