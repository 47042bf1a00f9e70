"""What one whole-clip fit is given."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from limbwise.arrays import Array
from limbwise.cameras.camera_set import CameraSet
from limbwise.cameras.vanishing_points import Perspective
from limbwise.geometry.camera_path import CameraPath
from limbwise.lifting.temporal import Lifts
from limbwise.optimize.settings import FitSettings
from limbwise.priors.model import Model
from limbwise.tracking.track import Track


@dataclass(frozen=True)
class Problem:
    track: Track
    lifts: Lifts
    cameras: CameraSet
    perspectives: tuple[Perspective, ...]  # of the first views
    height_m: float
    keypoint_offsets: Array  # [marker, 3] as in `NoiseModel`
    model: Model
    settings: FitSettings = field(default_factory=FitSettings)
    tick: Callable[[], None] = lambda: None  # is called at each step, so that a job can be stopped
    path: CameraPath | None = None  # [keyframe], where a lone camera moves

    def only(self, keyframes: Array | slice) -> "Problem":
        path = self.path and self.path.only(keyframes)
        return replace(self, track=self.track.only(keyframes), lifts=self.lifts.only(keyframes), path=path)
