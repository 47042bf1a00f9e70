"""What any keypoint network must offer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS, PELVIS, SHOULDERS
from limbwise.geometry.rotations import unit
from limbwise.media.picture import Picture
from limbwise.missing import known_mean

HEIGHTS_PER_SIDE = 1.4
"""About how many body heights the side of a crop spans."""


class Crop(NamedTuple):
    """A square of the picture, turned by `roll_rad` from upright, clockwise as it is shown."""

    x_px: float
    y_px: float
    side_px: float
    roll_rad: float = 0.0

    @classmethod
    def around(cls, centre_px: Array, rim_px: Array, margin: float) -> "Crop":
        """The square about a circle, with the point on its rim at the top."""
        dx, dy = rim_px - centre_px
        return cls(centre_px[0], centre_px[1], max(2 * margin * float(np.hypot(dx, dy)), 8), np.arctan2(dx, -dy))

    @classmethod
    def framing(cls, joints_px: Array) -> "Crop":
        """As the network would frame a pose [joint, 2]."""
        reach_px = np.linalg.norm(joints_px - joints_px[PELVIS], axis=1).max()
        top_px = joints_px[PELVIS] + unit(joints_px[SHOULDERS].mean(0) - joints_px[PELVIS]) * reach_px
        return cls.around(joints_px[PELVIS], top_px, 1.45)

    @classmethod
    def of_person(cls, xy_px: Array, height_px: float) -> "Crop":
        """About the middle of the limbs among the keypoints [marker, 2]."""
        x_px, y_px = known_mean(xy_px[LIMB_JOINTS], 0)
        return cls(x_px, y_px, HEIGHTS_PER_SIDE * height_px)

    @property
    def centre_px(self) -> Array:
        return np.array(self[:2])

    def shown_from_crop(self, resolution: int, mirrored: bool = False) -> Array:
        cos, sin = np.cos(self.roll_rad), np.sin(self.roll_rad)
        linear = self.side_px / resolution * np.array([[cos, -sin], [sin, cos]]) * (-1 if mirrored else 1, 1)
        return np.vstack([np.column_stack([linear, self.centre_px - linear.sum(1) * (resolution - 1) / 2]), (0, 0, 1)])


@dataclass(frozen=True)
class Detection:
    """One person in one picture. Arrays follow `MARKERS`, with NaN for those that the network does not give."""

    presence: float
    xy_px: Array  # [marker, 2]
    confidence: Array  # [marker]: that it can be seen
    xyz_m: Array  # [marker, 3] from the hips, along the picture's x and y and the line of sight
    mask: Callable[[], Picture]  # log-odds that a pixel is the person's; the first call takes a third of a detection
    crop: Crop  # that frames this pose best


class Detector(Protocol):
    def find(self, picture: Picture, region: Crop, min_score: float) -> list[Crop]:
        """A crop for each person in a region."""
        ...

    def detect(self, picture: Picture, crop: Crop, mirrored: bool = False) -> Detection:
        """The person in a crop, which the network may be shown in a mirror."""
        ...
