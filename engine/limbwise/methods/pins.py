"""The user's joints in the results of methods that fit each frame by itself."""

import numpy as np

from limbwise.body.skeleton import JOINTS
from limbwise.inputs.request import Request
from limbwise.media.playback import frames_at
from limbwise.motion import Motion
from limbwise.tracking.person import Person


def keep_pins(request: Request, motion: Motion, person: Person | None) -> None:
    """Exact joints, and those that overruled a keypoint, go onto their rays at the depths that the method found."""
    camera, recording = motion.cameras.cameras[0], request.recordings[motion.cameras.views[0]]
    if not (pose := recording.initial_pose) or not (person or pose.exact):
        return
    pinned_px = np.fmax.reduce(person.track.pinned_px[:, 0]) if person and not pose.exact else pose.points_px()
    joints = np.flatnonzero(np.isfinite(pinned_px[: len(JOINTS), 0]))
    for row in np.flatnonzero(frames_at(recording.clock_s, motion.cameras.own_time_s(0, request.time_s)) == pose.frame):
        depths_m = camera.depths_m(motion.xyz_m[row, joints])
        motion.xyz_m[row, joints] = camera.unproject(pinned_px[joints], depths_m)
