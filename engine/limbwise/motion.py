"""What every method hands back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body.pose import Pose
from limbwise.body.skeleton import MARKERS, RESULT_JOINTS
from limbwise.cameras.camera_set import CameraSet
from limbwise.result import Notice

ASSUMED_HEIGHT_M = 1.7
_POOR_OVERLAP = 0.5
FIT_METRICS = ("silhouette_overlap", "edge_distance_px", "reprojection_px")


@dataclass
class Motion:
    """One row for each selected frame, NaN where nothing is known. Its world is that of `cameras`."""

    cameras: CameraSet
    xyz_m: Array  # [frame, result joint, 3]
    radius90_m: Array  # [frame, result joint]
    observed: Array  # [frame, view, marker]: false where the method knows that it did not see the marker
    fit: Array  # [frame, metric]
    height_m: float
    pose: Pose | None = None  # where the method fitted more than the joints
    angles90_deg: dict[str, Array] = field(default_factory=dict)
    up: Array | None = None  # [3], where the method found it
    floor_m: float | None = None  # along `up`
    settings: dict[str, Any] = field(default_factory=dict)  # options that the method chose itself
    device: str | None = None
    notices: list[Notice] = field(default_factory=list)

    @classmethod
    def empty(cls, frames: int, cameras: CameraSet, height_m: float) -> "Motion":
        shape, observed = (frames, len(RESULT_JOINTS)), np.zeros((frames, len(cameras.views), len(MARKERS)), bool)
        fit = np.full((frames, len(FIT_METRICS)), np.nan)
        return cls(cameras, np.full((*shape, 3), np.nan), np.full(shape, np.nan), observed, fit, height_m)

    def warn_of_poor_fits(self) -> None:
        message = "The body explains little of the silhouette, so limbs may be misplaced."
        self.warn("poor_fit", message, self.fit[:, FIT_METRICS.index("silhouette_overlap")] < _POOR_OVERLAP)

    def warn(self, code: str, message: str, frames: Array) -> None:
        """Add a notice if any of `frames` [frame] is set."""
        if frames.any():
            self.notices.append(Notice(code, message, tuple(np.flatnonzero(frames).tolist())))
