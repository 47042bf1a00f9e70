"""From a fitted track to the motion at the selected frames, with what should not be trusted in it."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS, PELVIS
from limbwise.tracking.track import Track
from limbwise.optimize.fit import ClipFit
from limbwise.motion import Motion
from limbwise.optimize.state import State
from limbwise.optimize.uncertainty import radii90_m
from limbwise.optimize.windows import deviations_m, resampled

_UNCERTAIN_HEIGHTS = 0.15


def read_motion(fit: ClipFit, track: Track, state: State, time_s: Array, random: np.random.Generator) -> Motion:
    motion = Motion.empty(len(time_s), replace(fit.rig, cameras=state.cameras), fit.height_m)
    motion.xyz_m = resampled(state, track, time_s).joints_m
    found = np.isfinite(motion.xyz_m[:, PELVIS, 0])

    def at_frames(values: Array) -> Array:
        return np.transpose([np.interp(time_s, track.time_s, column) for column in values.reshape(len(values), -1).T])

    motion.radius90_m[found] = at_frames(
        radii90_m(track, state, deviations_m(fit, track, state, random), fit.height_m)
    )[found]
    motion.observed = at_frames(track.observed).reshape(motion.observed.shape) > 0.5
    motion.warn(
        "bridged", "The subject was hidden here, so their joints are carried over from before and after.",
        found & (at_frames(track.seen.sum(1) == 0)[:, 0] > 0.5),
    )  # fmt: skip
    motion.warn(
        "uncertain", "Several joints are hidden, blurred or ambiguous in depth here: see radius90_m.",
        (motion.radius90_m[:, LIMB_JOINTS] > _UNCERTAIN_HEIGHTS * fit.height_m).sum(1) > 2,
    )  # fmt: skip
    motion.warn(
        "camera_moving", "The camera moves. Poses hold, but the path, the floor and up are not reliable.",
        found & (at_frames((track.still_camera | ~track.seen).all(1) & track.still_camera[:, 0])[:, 0] < 0.5),
    )  # fmt: skip
    motion.warn(
        "depth_unmeasured", "No second camera sees the subject from another side here, so depths are estimated.",
        found & (at_frames(state.unmeasured(track.seen))[:, 0] > 0.7) & (len(state.cameras) > 1),
    )  # fmt: skip
    grounded = fit.planted(track, state).any()
    motion.warn(
        "floor_assumed", "No foot was seen at rest, so the floor is put under the lowest feet.", found & (not grounded)
    )  # fmt: skip
    motion.up, motion.floor_m = state.up, state.floor_m if grounded else None
    return motion
