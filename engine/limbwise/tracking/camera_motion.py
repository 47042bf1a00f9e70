"""Whether the camera moves, from how the scene around the person does."""

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.detection.detector import Crop
from limbwise.inputs.recording import Recording
from limbwise.media.picture import Picture, bounded_size

_SIDE_PX, _MIN_CORNERS = 320, 8
_EVERY_S, _RENEW_S = 0.15, 1.0
_MOVED_SHARE = 0.004  # of the frame's longer side, within `_RENEW_S`


class CameraMotionDetector:
    def __init__(self) -> None:
        self._scene: tuple[float, Array, Array] | None = None
        self._checked_s, self._moving = np.inf, False

    def moving(self, picture: Picture, time_s: float, person: Crop) -> bool:
        if abs(time_s - self._checked_s) < _EVERY_S:
            return self._moving
        self._checked_s, size = time_s, bounded_size(picture.size, _SIDE_PX)
        grey = cv2.cvtColor(picture.whole(size), cv2.COLOR_RGB2GRAY)
        if self._scene:
            since_s, before, corners = self._scene
            found = cv2.calcOpticalFlowPyrLK(before, grey, corners, corners.copy())[0]
            if grey.std() < 0.3 * before.std():  # A flash or a black frame says nothing of the camera.
                return self._moving
            # Other people move too, so it takes most of the corners to tell of the camera.
            moved = bool(np.percentile(np.linalg.norm(found - corners, axis=-1), 35) > _MOVED_SHARE * max(size))
            aged = abs(time_s - since_s) > _RENEW_S
            self._moving = moved or (self._moving and not aged)
            if not (moved or aged):
                return self._moving
        outside, scale = np.full(grey.shape, 255, np.uint8), size[0] / picture.size[0]
        cv2.circle(outside, (person.centre_px * scale).astype(int).tolist(), int(0.45 * person.side_px * scale), 0, -1)
        corners = cv2.goodFeaturesToTrack(grey, 80, 0.02, 10, mask=outside)
        self._scene = (time_s, grey, corners) if corners is not None and len(corners) >= _MIN_CORNERS else None
        return self._moving


def moving_in_frames(recording: Recording, frames: Array, xy_px: Array, height_px: Array) -> Array:
    """[played frame], for keypoints from a file. The person is at `xy_px` [frame, marker, 2] in `frames`."""
    detector, moving = CameraMotionDetector(), np.zeros(len(recording.clock_s), bool)
    # A little over the detector's own interval, so that it skips none of the frames that were decoded for it.
    steps = (recording.clock_s[frames] - recording.clock_s[frames[0]]) // (1.5 * _EVERY_S)
    rows = np.unique(steps, return_index=True)[1]
    for frame, picture in recording.source.read(frames[rows]) if len(rows) > 1 else ():
        row = np.searchsorted(frames, frame)
        moving[frame:] = detector.moving(picture, recording.clock_s[frame], Crop.of_person(xy_px[row], height_px[row]))
    return moving
