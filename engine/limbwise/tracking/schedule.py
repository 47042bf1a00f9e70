"""When one person is next detected, and whether a detection needs test-time augmentation."""

from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS
from limbwise.tracking.keyframes import SHORTEST_STEP_S, KeyframeSettings
from limbwise.tracking.tracklet import Observation


@dataclass
class Schedule:
    tried_s: float
    wait_s: float = SHORTEST_STEP_S
    last: Observation | None = None  # if that try found them
    masked_s: float = np.inf
    velocities_px_s: Array | None = None  # [limb joint, 2] over the last step

    def is_due(self, time_s: float) -> bool:
        return abs(time_s - self.tried_s) >= self.wait_s - SHORTEST_STEP_S / 2

    def takes_mask(self, time_s: float, every_s: float) -> bool:
        if due := abs(time_s - self.masked_s) >= every_s:
            self.masked_s = time_s
        return due

    def advance(self, seen: Observation | None, time_s: float, settings: KeyframeSettings) -> bool:
        """The faster they move, the sooner the next try.

        True where the detection is in doubt: they had been lost, or the keypoints jumped off their course.
        """
        elapsed_s, step_sides, surprise_sides = abs(time_s - self.tried_s) + 1e-9, np.inf, np.inf
        before_px_s, self.velocities_px_s = self.velocities_px_s, None
        if seen and self.last:
            steps_px = (seen.detection.xy_px - self.last.detection.xy_px)[LIMB_JOINTS]
            side_px, self.velocities_px_s = self.last.detection.crop.side_px, steps_px / elapsed_s
            step_sides = _second_longest(steps_px) / side_px
            if before_px_s is not None:
                surprise_sides = _second_longest(steps_px - before_px_s * elapsed_s) / side_px
        wait_s = elapsed_s * settings.step_sides / (step_sides + 1e-6) if seen or self.last else np.inf
        self.tried_s, self.wait_s, self.last = time_s, np.clip(wait_s, SHORTEST_STEP_S, settings.longest_step_s), seen
        jumped = step_sides > settings.jump_sides * max(1, elapsed_s / settings.jump_s)
        return bool(jumped and surprise_sides > settings.surprise_sides)


def _second_longest(vectors: Array) -> float:
    """The longest may just flicker."""
    return float(np.sort(np.linalg.norm(vectors, axis=1))[-2])
