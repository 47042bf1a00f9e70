"""What every method hands back."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body.pose import Pose
from limbwise.body.skeleton import MARKERS, RESULT_JOINTS
from limbwise.cameras.camera_set import CameraSet
from limbwise.geometry.camera_path import CameraPath
from limbwise.result import Notice, SeenPerson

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
    path: CameraPath | None = None  # [frame] of a lone camera that moves
    contact: dict[str, Array] = field(default_factory=dict)  # [frame] by joint
    person: int = 0
    height_assumed: bool = False  # of someone beside the subject
    people: list[SeenPerson] = field(default_factory=list)
    others: list["Motion"] = field(default_factory=list)  # in the subject's: everyone else's, in the same world

    @classmethod
    def empty(cls, frames: int, cameras: CameraSet, height_m: float) -> "Motion":
        shape, observed = (frames, len(RESULT_JOINTS)), np.zeros((frames, len(cameras.views), len(MARKERS)), bool)
        fit = np.full((frames, len(FIT_METRICS)), np.nan)
        return cls(cameras, np.full((*shape, 3), np.nan), np.full(shape, np.nan), observed, fit, height_m)

    @property
    def paths(self) -> list[CameraPath]:
        """[view]."""
        return [self.path] if self.path else [CameraPath.still(each, len(self.xyz_m)) for each in self.cameras.cameras]

    def in_world(self, new_from_old: Array, shift_m: Array) -> "Motion":
        """Of a lone camera, after the world has become x_new = new_from_old @ x_old + shift_m."""
        up = None if self.up is None else new_from_old @ self.up
        return replace(
            self,
            xyz_m=self.xyz_m @ new_from_old.T + shift_m,
            pose=self.pose and self.pose.in_world(new_from_old, shift_m),
            up=up,
            floor_m=None if up is None or self.floor_m is None else self.floor_m + float(shift_m @ up),
            path=self.paths[0].in_world(new_from_old, shift_m),
        )

    def warn_of_poor_fits(self) -> None:
        message = "The body explains little of the silhouette, so limbs may be misplaced."
        self.warn("poor_fit", message, self.fit[:, FIT_METRICS.index("silhouette_overlap")] < _POOR_OVERLAP)

    def warn(self, code: str, message: str, frames: Array) -> None:
        """Add a notice if any of `frames` [frame] is set."""
        if frames.any():
            self.notices.append(Notice(code, message, tuple(np.flatnonzero(frames).tolist())))
