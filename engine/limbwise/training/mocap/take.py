"""One recording of motion capture, whatever its file was."""

from dataclasses import dataclass, field, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.geometry.rotations import swing
from limbwise.resampling import nearest

RATE_HZ = 30


@dataclass(frozen=True)
class Take:
    """In any unit of length."""

    joints: Array  # [frame, joint, 3]
    rate_hz: float
    # [frame, 3, 3] of `pelvis`, `head`, `left_hand` and `right_hand`, each up to a constant rotation of its own
    rotations: dict[str, Array] = field(default_factory=dict)
    from_markers: bool = False  # The pelvis's rotation and the knees' zero are then anatomical as they are.

    @property
    def trunk(self) -> Array:
        """[3]: the sum over the frames of the line from the hips to the shoulders."""
        return np.nansum(self.joints[:, sk.SHOULDERS] - self.joints[:, sk.HIPS], (0, 1))

    def standardised(self, up: Array) -> "Take":
        """At `RATE_HZ`, and turned so that `up` is Y."""
        time_s, turn = np.arange(len(self.joints)) / self.rate_hz, swing(up, np.array([0.0, 1, 0]))
        frames = nearest(np.arange(0, time_s[-1] + 1e-6, 1 / RATE_HZ), time_s)
        rotations = {name: turn @ each[frames] for name, each in self.rotations.items()}
        return replace(self, joints=self.joints[frames] @ turn.T, rate_hz=RATE_HZ, rotations=rotations)
