"""How a fit cools."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from limbwise.inputs.options import Options

_SETTINGS = ("samples", "iterations", "cooling")


class Stage(NamedTuple):
    sharpness: float  # lambda, the exponent on the posterior
    stiffness: float  # factor on the connection potentials; 1 at the end
    step_m: float
    turn_rad: float


@dataclass(frozen=True)
class Schedule:
    """Each iteration multiplies the temperature by `cooling`; proposals shrink as its square root.

    One exponent on all terms would never change which sample is best, so the joints stiffen on a
    ramp of their own: loose parts find their evidence first and are pulled together after.
    """

    height_m: float
    samples: int = 150
    iterations: int = 50
    cooling: float = 0.9
    first_sharpness: float = 1.5
    first_stiffness: float = 0.003
    first_step_heights: float = 0.035
    first_turn_rad: float = 0.4

    @classmethod
    def for_tracking(cls, height_m: float) -> "Schedule":
        """Shorter and narrower, since each frame starts near its answer."""
        return cls(height_m, iterations=30, cooling=0.85, first_stiffness=0.01, first_step_heights=0.02)

    def given(self, options: Options) -> "Schedule":
        """With whatever the user set."""
        return replace(self, **options.model_dump(include=set(_SETTINGS), exclude_none=True))

    @property
    def brief(self) -> "Schedule":
        """A third as long and as cold at its end, for a guess that may well come to nothing."""
        return replace(
            self, iterations=max(1, self.iterations // 3), cooling=self.cooling**2.5,
            first_stiffness=0.1, first_step_heights=0.02,
        )  # fmt: skip

    @property
    def fine(self) -> "Schedule":
        """For polishing a fit."""
        return replace(
            self, iterations=max(1, 2 * self.iterations // 3), cooling=self.cooling**0.5,
            first_stiffness=0.1, first_step_heights=0.01, first_turn_rad=0.1,
        )  # fmt: skip

    @property
    def settings(self) -> dict[str, float]:
        """The options, as resolved."""
        return {name: getattr(self, name) for name in _SETTINGS}

    def __iter__(self) -> Iterator[Stage]:
        for iteration in range(self.iterations):
            temperature = max(self.cooling**iteration, 1e-4)
            looseness = max(0.0, 1 - (iteration + 1) / (0.85 * self.iterations))
            yield Stage(
                self.first_sharpness / temperature,
                self.first_stiffness**looseness,
                self.first_step_heights * self.height_m * temperature**0.5,
                self.first_turn_rad * temperature**0.5,
            )
