"""With no keypoints, the joints that a method found from outlines stand in for them."""

import numpy as np

from limbwise.body.skeleton import MARKERS, NECK, PELVIS
from limbwise.inputs.request import Request
from limbwise.methods.pins import posed_rows
from limbwise.motion import Motion
from limbwise.tracking.person import Person
from limbwise.tracking.track import Track, rows_present
from limbwise.tracking.user_poses import EXACT_PIN_SIGMA

_SIGMA = 0.02  # body heights


def person_in_motion(request: Request, motion: Motion) -> Person:
    """In all of the motion's views, on the result's clock. Exact joints stay pinned."""
    kept, joined = rows_present(request.time_s, np.isfinite(motion.xyz_m[:, PELVIS, 0]))
    cameras, time_s = motion.cameras, request.time_s[kept]
    xyz_m = np.pad(
        motion.xyz_m[kept], ((0, 0), (0, len(MARKERS) - motion.xyz_m.shape[1]), (0, 0)), constant_values=np.nan
    )
    points_px = np.stack([camera.project(xyz_m) for camera in cameras.cameras], 1)
    height_px = np.transpose(
        [each.focal_px * motion.height_m / each.depths_m(xyz_m[:, PELVIS]) for each in cameras.cameras]
    )
    found, recording = np.isfinite(points_px[..., 0]), request.recordings[cameras.views[0]]
    pinned_px = np.nan * points_px
    for view, pose, rows in posed_rows(request, cameras, time_s):
        if pose.exact:
            pinned_px[rows, view] = pose.points_px()
    sigmas, everywhere = np.where(found, _SIGMA, np.nan), np.ones(height_px.shape, bool)
    sigmas[..., [PELVIS, NECK]] = np.nan
    inside = np.stack([camera.contains(points_px[:, view]) for view, camera in enumerate(cameras.cameras)], 1)
    track = Track(
        time_s,
        joined,
        points_px,
        sigmas,
        1.0 * inside,
        np.nan * sigmas,
        height_px,
        pinned_px,
        EXACT_PIN_SIGMA * everywhere,
        everywhere,
    )
    return Person(cameras.views[0], track, request.frames[kept], [None] * len(kept), int(recording.frames[0]))
