"""What the whole-clip fit is given: the subject's keypoints at the knots."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from limbwise.arrays import Array


@dataclass(frozen=True)
class Track:
    """NaN marks what was not seen. Spreads and depths are in body heights."""

    time_s: Array  # [knot]
    joined: Array  # [knot]: the person moved here from the knot before, with no long absence between
    keypoints_px: Array  # [knot, joint, 2] from the picture's centre
    spreads: Array  # [knot, joint]
    observed: Array  # [knot, joint]: the keypoint is more than a guess
    clicks_px: Array  # [knot, joint, 2] of the initial pose, where it overrules a keypoint
    fitted_px: Array  # [knot, joint, 2] by AMDMC, on hard frames
    lifted: Array  # [knot, joint, 3]: the two-stage model's pose, from the pelvis
    still_camera: Array  # [knot]

    def only(self, knots: Array | slice) -> "Track":
        rows = np.arange(len(self.time_s))[knots]
        fields = {name: getattr(self, name)[rows] for name in self.__annotations__}
        fields["joined"] = fields["joined"] & np.append(False, np.diff(rows) == 1)
        return Track(**fields)

    @cached_property
    def steps_s(self) -> Array:
        """[knot - 1]; infinite across an absence."""
        return np.where(self.joined[1:], np.maximum(np.diff(self.time_s), 1e-4), np.inf)

    def shares(self, memory_s: float) -> Array:
        """[knot]: how much of an independent observation each is, for errors that last `memory_s`."""
        halves = np.minimum(np.pad(self.steps_s, 1, constant_values=np.inf) / memory_s, 1) / 2
        return halves[1:] + halves[:-1]
