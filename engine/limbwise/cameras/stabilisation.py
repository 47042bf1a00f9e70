"""Keypoints as a steadier camera in the same place would see them: no shake, no zoom, and upright."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.filters import gaussian_filter
from limbwise.geometry.camera import Camera
from limbwise.geometry.camera_path import CameraPath
from limbwise.geometry.rotations import axes, swing, unit
from limbwise.resampling import usual_step_s
from limbwise.tracking.track import Track

_SHAKE_S, _DRIFT_S = 0.3, 30


def smoothed_path(path: CameraPath, time_s: Array) -> CameraPath:
    mean = gaussian_filter(path.rotations, _SHAKE_S / usual_step_s(time_s))
    return CameraPath(axes(mean[..., 1], mean[..., 0]), path.positions_m, np.ones(len(time_s)))


def levelled(path: CameraPath, time_s: Array, up: Array) -> CameraPath:
    """Without the odometry's drift in tilt. Over a minute or so, a camera is held alike against `up`."""
    held = (path.rotations @ up)[time_s < time_s[0] + _DRIFT_S].mean(0)
    ups = unit(gaussian_filter(held @ path.rotations, _DRIFT_S / usual_step_s(time_s), "symmetric", reach_sigmas=3))
    turns = swing(ups, np.broadcast_to(ups[0], ups.shape))
    steps_m = (turns @ np.diff(path.positions_m, axis=0, prepend=path.positions_m[:1])[..., None])[..., 0]
    return CameraPath(path.rotations @ turns.mT, path.positions_m[0] + steps_m.cumsum(0), path.zooms)


def stabilised(track: Track, camera: Camera, filmed: CameraPath, steady: CameraPath) -> Track:
    """Both paths are at the track's keyframes."""

    def moved(points_px: Array) -> Array:
        return steady.project(camera, steady.positions_m[:, None] + filmed.directions(camera, points_px[:, 0]))[:, None]

    return replace(
        track,
        keypoints_px=moved(track.keypoints_px),
        pinned_px=moved(track.pinned_px),
        height_px=track.height_px / filmed.zooms[:, None],
    )
