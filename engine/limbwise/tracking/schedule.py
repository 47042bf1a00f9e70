"""When one person is next detected."""

from dataclasses import dataclass

import numpy as np

from limbwise.body.skeleton import LIMB_JOINTS
from limbwise.tracking.keyframes import SHORTEST_STEP_S, KeyframeSettings
from limbwise.tracking.tracklet import Observation


@dataclass
class Schedule:
    tried_s: float
    wait_s: float = SHORTEST_STEP_S
    last: Observation | None = None  # if that try found them
    masked_s: float = np.inf

    def is_due(self, time_s: float) -> bool:
        return abs(time_s - self.tried_s) >= self.wait_s - SHORTEST_STEP_S / 2

    def takes_mask(self, time_s: float, every_s: float) -> bool:
        if due := abs(time_s - self.masked_s) >= every_s:
            self.masked_s = time_s
        return due

    def advance(self, seen: Observation | None, time_s: float, settings: KeyframeSettings) -> None:
        """The faster they move, the sooner the next try."""
        step_sides = np.inf
        if seen and self.last:
            steps_px = np.linalg.norm(seen.detection.xy_px - self.last.detection.xy_px, axis=1)[LIMB_JOINTS]
            step_sides = np.sort(steps_px)[-2] / self.last.detection.crop.side_px  # The longest may just flicker.
        wait_s = abs(time_s - self.tried_s) * settings.step_sides / (step_sides + 1e-6) if seen or self.last else np.inf
        self.tried_s, self.wait_s, self.last = time_s, np.clip(wait_s, SHORTEST_STEP_S, settings.longest_step_s), seen
