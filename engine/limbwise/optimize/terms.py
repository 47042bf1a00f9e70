"""What a cost gives the solver: its energy, and a quadratic model of that."""

from collections.abc import Callable, Hashable, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array

Jacobians = tuple[Array | None, Mapping[Hashable, Array]]
"""By each frame's own unknowns, and by the shared variables."""


class Linearisation(NamedTuple):
    """A cost near a state, in Gauss-Newton's form: g . d + d' C d / 2, where d is the change of its errors.

    A group's errors depend on its own frame, or with a `stencil` on a weighted sum over that frame and the next ones.
    """

    gradient: Array  # [group, error]
    curvature: Array  # [group, error], or [group, error, error] where errors are correlated
    by_frame: Array | None = None  # [frame, error, unknown]; one frame may stand for all
    by_shared: Mapping[Hashable, Array] = {}  # [group, error, size] by name
    stencil: Array | None = None  # [group, lag]


class Term(NamedTuple):
    energy: float
    linearise: Callable[[], Linearisation]  # deferred, since some states are only tried


def robust_term(
    errors: Array,
    sigmas: Array | float,
    weights: Array | float,
    robust_scale: float,
    jacobians: Callable[[], Jacobians],
    stencil: Array | None = None,
) -> Term:
    """Cauchy's loss, w c^2 / 2 log(1 + |e / sigma|^2 / c^2), on each of `errors` [group, point, axis].

    `sigmas` and `weights` are [group, point], and `jacobians` gives those of the errors, [..., point, axis, unknown].
    Gauss-Newton sees the quadratic that touches the loss from above, as in iteratively reweighted least squares.
    """
    squares = np.einsum("...i,...i", errors, errors) / (robust_scale * sigmas) ** 2

    def rows(jacobian: Array) -> Array:
        return jacobian.reshape(-1, errors[0].size, jacobian.shape[-1])

    def linearise() -> Linearisation:
        (by_frame, by_shared), curvature = (
            jacobians(),
            (weights / (1 + squares) / sigmas**2).repeat(errors.shape[-1], 1),
        )
        return Linearisation(
            curvature * errors.reshape(curvature.shape),
            curvature,
            None if by_frame is None else rows(by_frame),
            {name: rows(each) for name, each in by_shared.items()},
            stencil,
        )

    return Term(robust_scale**2 / 2 * float((weights * np.log1p(squares)).sum()), linearise)


def shared_term(residuals: Array, jacobians: Mapping[Hashable, Array], weight: float = 1) -> Term:
    """A sum of squares on shared variables alone, given [residual] and its Jacobians [residual, size]."""
    by_shared = {name: each[None] for name, each in jacobians.items()}
    linear = Linearisation(weight * residuals[None], np.full((1, len(residuals)), weight), None, by_shared)
    return Term(weight * float(residuals @ residuals) / 2, lambda: linear)


def stencilled(values: Array, stencil: Array) -> Array:
    """[group, ...]: the sum over consecutive frames of `stencil` [group, lag] times `values` [frame, ...]."""
    columns = stencil.astype(values.dtype).T.reshape(*stencil.shape[::-1], *[1] * (values.ndim - 1))
    return reduce(np.add, (column * values[lag : lag + len(column)] for lag, column in enumerate(columns)))


def acceleration_stencil(before_s: Array, after_s: Array) -> Array:
    """[group, 3]: the second difference over uneven steps."""
    return np.column_stack([1 / before_s, -1 / before_s - 1 / after_s, 1 / after_s]) * 2 / (before_s + after_s)[:, None]
