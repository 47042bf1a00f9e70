"""The user's joints in the results of methods that fit each frame by itself."""

from collections.abc import Iterator

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS
from limbwise.cameras.camera_set import CameraSet
from limbwise.inputs.initial_pose import InitialPose
from limbwise.inputs.request import Request
from limbwise.media.playback import frames_at
from limbwise.motion import Motion
from limbwise.tracking.person import Person

_ROUNDS = 20  # from ray to ray, for a joint that is placed in several views, to end where they meet


def posed_rows(request: Request, cameras: CameraSet, time_s: Array) -> Iterator[tuple[int, InitialPose, Array]]:
    """Every pose, after its view's place in `cameras`, with the positions in `time_s` that show its frame."""
    for view, recording in enumerate(request.recordings[each] for each in cameras.views):
        if recording.poses:
            frames = frames_at(recording.clock_s, cameras.own_time_s(view, time_s))
            yield from ((view, pose, np.flatnonzero(frames == pose.frame)) for pose in recording.poses)


def keep_pins(request: Request, motion: Motion, person: Person | None) -> None:
    """Exact joints, and those that overruled a keypoint of `person`, go onto their rays at their found depths."""
    posed = list(posed_rows(request, motion.cameras, request.time_s))
    for view, pose, rows in posed * (_ROUNDS if len(motion.cameras.views) > 1 else 1):
        if pose.exact:
            pinned_px = pose.points_px()
        elif person and not view and pose.frame in person.frames:
            pinned_px = person.track.pinned_px[np.searchsorted(person.frames, pose.frame), 0]
        else:
            continue
        camera, joints = motion.cameras.cameras[view], np.flatnonzero(np.isfinite(pinned_px[: len(JOINTS), 0]))
        for row in rows:
            motion.xyz_m[row, joints] = camera.unproject(pinned_px[joints], camera.depths_m(motion.xyz_m[row, joints]))
