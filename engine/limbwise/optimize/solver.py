"""Levenberg-Marquardt over a whole clip."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Protocol, Self, TypeVar

from limbwise.arrays import Array
from limbwise.optimize.normal_equations import NormalEquations
from limbwise.optimize.terms import Term

_LEAST_DAMPING, _MOST_DAMPING = 0.01, 1e5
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


def linearised(terms: Sequence[Term], state: Variables, free: Sequence[Hashable]) -> NormalEquations:
    return NormalEquations.of(terms, state.frame_shape, {name: state.shared_sizes[name] for name in free})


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
        energy, equations = sum(term.energy for term in terms), linearised(terms, state, free)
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
