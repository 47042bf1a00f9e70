"""One frame's search: many rival bodies get a brief fit, the promising ones a whole one, and the best are kept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.particles.appearance import Patch
from limbwise.particles.fitter import Fitter
from limbwise.particles.hypotheses import Forecast, Hypothesis
from limbwise.particles.rivals import ARMS, LEGS, cheapest_distinct, exchanged, fresh_bodies
from limbwise.particles.samplers.amdmc import Posterior
from limbwise.particles.samplers.schedule import Schedule

_CONTINUED, _FRESH, _FINALISTS = 3, 3, 3
# In units of the image's energy: how far behind the best a hypothesis may be and still be worked on, or kept.
_PROMISING, _BEAM_WIDTH = 50, 70


def promising(joints_m: Array | None, costs: Array, most: int = _CONTINUED) -> list[int]:
    """The bodies that are worth more work, the cheapest first. Given [body, joint, 3], no two of them are alike."""
    cheapest = np.argsort(costs)[:most].tolist() if joints_m is None else cheapest_distinct(joints_m, costs, most)
    return [index for index in cheapest if costs[index] < costs.min() + _PROMISING]


@dataclass(frozen=True)
class BeamSearch:
    fitter: Fitter
    schedule: Schedule
    patches: Sequence[Patch]
    posterior: Posterior
    forecasts: Sequence[Forecast]  # of the last frame's beam

    def beam(self, continued: list[Array]) -> list[Hypothesis]:
        """This frame's hypotheses, the best first, given the bodies that carry on from the last frame."""
        fitter, posterior, schedule = self.fitter, self.posterior, self.schedule
        camera = self.patches[0].appearance.camera
        leader = self._promising(continued, continued[0], 1)[0]
        fresh = fresh_bodies(fitter, camera, leader, schedule.samples)
        chosen = cheapest_distinct(fitter.shape.joints_m(fresh), self._costs(fresh, leader).min(0), _FRESH)
        rivals = [fitter.try_briefly(body, posterior, schedule) for body in fresh[chosen]]
        finalists = self._promising(continued + rivals, leader, _FINALISTS)
        bodies = [fitter.finish(body, posterior, schedule) for body in finalists]
        leader = self._promising(bodies, leader, 1)[0]
        bodies += [exchanged(fitter, camera, leader, parts, posterior, schedule) for parts in (LEGS, ARMS)]
        return self.linked(bodies, leader)

    def _costs(self, bodies: Array, leader: Array) -> Array:
        """[forecast, body] of the paths. The head is read in one place for all, where `leader` has it."""
        shape = self.fitter.shape
        joints_m = shape.joints_m(bodies)
        own = self.posterior.energy(bodies) + sum(each.facing_costs(leader, shape, joints_m) for each in self.patches)
        return own + [each.costs(joints_m, shape.height_m) for each in self.forecasts]

    def _promising(self, bodies: list[Array], leader: Array, most: int) -> list[Array]:
        stack = np.array(bodies)
        return list(stack[promising(self.fitter.shape.joints_m(stack), self._costs(stack, leader).min(0), most)])

    def linked(self, bodies: list[Array], leader: Array) -> list[Hypothesis]:
        """Viterbi's step: each body follows the hypothesis from which it is cheapest."""
        costs = self._costs(np.array(bodies), leader)
        shown = max(each.shown(leader, self.fitter.shape) for each in self.patches)
        behind, forecasts = costs.min(0) - costs.min(), [self.forecasts[index] for index in costs.argmin(0)]
        return [
            forecasts[index].source.followed_by(
                forecasts[index].time_s, self.fitter.scored(bodies[index], self.patches), behind[index], shown
            )
            for index in np.argsort(behind)
            if behind[index] < _BEAM_WIDTH
        ]
