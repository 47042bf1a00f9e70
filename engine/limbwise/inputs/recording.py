"""One camera's part of a job."""

from dataclasses import dataclass
from functools import cached_property

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.inputs.initial_pose import InitialPose
from limbwise.inputs.keypoints import KeypointFile
from limbwise.media import Source
from limbwise.media.playback import clock_of

MAX_OFFSET_S = 60
"""How long after another a camera may have been started."""


@dataclass(frozen=True)
class Recording:
    name: str
    source: Source
    frames: Array  # the played frames that are searched for the person
    capture_fps: float | None
    background: Source | None
    cameras: tuple[Camera, ...]  # from the calibration, one for each way that the picture may be turned
    initial_pose: InitialPose | None  # says whom to follow and where the samplers start; one view has it at most
    subject_px: tuple[float, float] | None
    keypoints: KeypointFile | None = None  # from another network, in the detector's place
    poses: tuple[InitialPose, ...] = ()  # all that the user placed in this view, in the order of their frames

    @cached_property
    def clock_s(self) -> Array:
        """True time of every played frame."""
        return clock_of(self.source, self.capture_fps)
