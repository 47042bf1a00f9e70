"""The normal equations of a whole clip.

A cost joins only neighbouring frames, and variables that all frames share. The matrix is then a band of blocks with a
border. Eliminating one frame after another, a block LDL' factorisation, solves it in time linear in the frames.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.optimize.terms import Linearisation, Term

SPAN = 3
"""The most consecutive frames that one error may involve."""
_POSTERIOR_DAMPING = 0.5
# Products are taken in single precision, at twice the speed. These shares of the diagonal outweigh its rounding.
_STEP_RIDGE, _POSTERIOR_RIDGE = 1e-6, 1e-5

Steps = tuple[Array, dict[Hashable, Array]]
"""Of the frames' unknowns [frame, unknown, ...], and of each free variable."""


@dataclass
class NormalEquations:
    """The last column of the border and of the corner holds the gradient."""

    band: Array  # [frame, lag, unknown, unknown]: the blocks between each frame and itself, and the next ones
    border: Array  # [frame, unknown, shared + 1]
    corner: Array  # [shared, shared + 1]
    columns: dict[Hashable, Array]  # of each free variable

    @classmethod
    def of(cls, terms: Sequence[Term], frame_shape: tuple[int, int], free: Mapping[Hashable, int]) -> "NormalEquations":
        """`free` has the size of each shared variable that may move."""
        (count, width), ends = frame_shape, np.cumsum([0, *free.values()])
        equations = cls(
            np.zeros((count, SPAN, width, width), np.float32),
            np.zeros((count, width, ends[-1] + 1)),
            np.zeros((ends[-1], ends[-1] + 1)),
            {name: np.arange(start, end) for name, start, end in zip(free, ends, ends[1:], strict=False)},
        )
        for term in terms:
            equations._add(term.linearise())
        return equations

    def step(self, damping: float) -> Steps:
        _, gains, schur = self._eliminated(damping, _STEP_RIDGE)
        shared = -np.linalg.solve(schur[:, :-1], schur[:, -1:])
        own = _substituted(gains, -gains[..., -schur.shape[1] :] @ np.vstack([shared, [1]]))
        return own[..., 0], {name: shared[each, 0] for name, each in self.columns.items()}

    def draws(self, count: int, random: np.random.Generator) -> Steps:
        """Steps from the Laplace approximation of the posterior, each with a last axis of `count`."""
        inverses, gains, schur = self._eliminated(_POSTERIOR_DAMPING, _POSTERIOR_RIDGE)
        shared = np.linalg.solve(np.linalg.cholesky(schur[:, :-1]).T, random.standard_normal((len(schur), count)))
        noise = np.linalg.cholesky(inverses) @ random.standard_normal((*inverses.shape[:2], count))
        own = _substituted(gains, noise - gains[..., -schur.shape[1] : -1] @ shared)
        return own, {name: shared[each] for name, each in self.columns.items()}

    def _add(self, linear: Linearisation) -> None:
        names = [name for name in linear.by_shared if name in self.columns]
        columns = np.concatenate([*(self.columns[name] for name in names), [-1]])
        gradient, curvature = linear.gradient[..., None], linear.curvature.astype(np.float32)
        by_shared = np.concatenate(
            [gradient[..., :0], *(linear.by_shared[name] for name in names)], -1, dtype=np.float32
        )
        weighted = np.concatenate([_weighted(curvature, by_shared), gradient], -1, dtype=np.float32)
        if names:
            self.corner[np.ix_(columns[:-1], columns)] += (by_shared.mT @ weighted).sum(0, float)
        if linear.by_frame is None:
            return
        stencil = np.ones((len(gradient), 1)) if linear.stencil is None else linear.stencil
        count = len(stencil) + stencil.shape[1] - 1
        by_frame = np.broadcast_to(np.asarray(linear.by_frame, np.float32), (count, *linear.by_frame.shape[1:]))
        self.border[:count, :, columns] += by_frame.mT @ _spread(weighted, stencil)
        for lag in range(stencil.shape[1]):
            between = _spread(curvature, stencil[:, lag:] * stencil[:, : stencil.shape[1] - lag])
            self.band[: count - lag, lag] += by_frame[: count - lag].mT @ _weighted(between, by_frame[lag:])

    def _eliminated(self, damping: float, ridge: float) -> tuple[Array, Array, Array]:
        """Each pivot block's inverse, that times the rest of its rows, and the corner's Schur complement."""
        count, _, width, _ = self.band.shape
        rows = np.zeros((count + SPAN, width, SPAN * width + self.border.shape[-1]))
        rows[:count, :, : SPAN * width] = self.band.swapaxes(1, 2).reshape(count, width, -1)
        rows[:count, :, SPAN * width :], schur = self.border, self.corner.copy()
        for diagonal in (np.einsum("fii->fi", rows[..., :width]), np.einsum("ii->i", schur[:, :-1])):
            diagonal += ridge * diagonal + damping
        inverses, gains = np.empty((count, width, width)), np.empty_like(rows[:count, :, width:])
        ahead = (SPAN - 1) * width
        for frame in range(count):
            pivot, rest = rows[frame, :, :width], rows[frame, :, width:]
            inverses[frame] = np.linalg.inv((pivot + pivot.T) / 2)  # Any asymmetry would grow from frame to frame.
            gain = np.matmul(inverses[frame], rest, gains[frame])
            for first in range(0, ahead, width):
                update, later = rest[:, first : first + width].T @ gain[:, first:], rows[frame + 1 + first // width]
                later[:, : ahead - first] -= update[:, : ahead - first]
                later[:, SPAN * width :] -= update[:, ahead - first :]
        return inverses, gains, schur - (rows[:count, :, SPAN * width : -1].mT @ gains[..., ahead:]).sum(0)


def _weighted(curvature: Array, jacobian: Array) -> Array:
    return curvature @ jacobian if curvature.ndim == 3 else curvature[..., None] * jacobian


def _spread(values: Array, stencil: Array) -> Array:
    """[frame, ...]: each group's `values`, times its `stencil` [group, lag], added to the frames that it spans."""
    sums = np.zeros((len(values) + stencil.shape[1] - 1, *values.shape[1:]), np.float32)
    for lag, column in enumerate(stencil.T.astype(np.float32)):
        sums[lag : lag + len(values)] += column.reshape(-1, *[1] * (values.ndim - 1)) * values
    return sums


def _substituted(gains: Array, offsets: Array) -> Array:
    """From the last frame to the first: each is its offset [frame, unknown, case], less its gains on the next ones."""
    count, width, cases = offsets.shape
    steps = np.concatenate([offsets, np.zeros((SPAN - 1, width, cases))])
    for frame in reversed(range(count)):
        steps[frame] -= gains[frame, :, : (SPAN - 1) * width] @ steps[frame + 1 : frame + SPAN].reshape(-1, cases)
    return steps[:count]
