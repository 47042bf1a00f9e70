"""A short run of AMDMC in one view, from a pose that is known, with no network."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS
from limbwise.errors import LimbwiseError
from limbwise.inputs.checks import MIN_JOINTS_WITHOUT_DETECTOR
from limbwise.inputs.initial_pose import InitialPose
from limbwise.inputs.request import Request
from limbwise.methods.samplers import track_parts
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.progress import Stages
from limbwise.tracking.person import Person

_SCENE_S, _SCENE_FRAMES = 1.5, 25  # The background is learned from so far around the run.
_LEAST_OVERLAP = 0.4  # of the body and its silhouette. Below it, the pictures no longer support the pose.


def outline_run(
    request: Request, person: Person, start: int, joints_px: Array, frames: Array, tick: Callable[[], None]
) -> Array:
    """[frame, joint, 2] in rising `frames`, one of which is `start`. NaN where the pictures do not support it."""
    recording, nothing = request.recordings[person.view], np.full((len(frames), len(JOINTS), 2), np.nan)
    placed = {name: (x, y) for name, (x, y) in zip(JOINTS, joints_px.tolist(), strict=False) if np.isfinite(x)}
    if len(placed) < MIN_JOINTS_WITHOUT_DETECTOR:
        return nothing
    pose, (first_s, last_s) = InitialPose(frame=start, xy_px=placed, exact=True), recording.clock_s[frames[[0, -1]]]
    around = np.searchsorted(recording.clock_s[:-1], np.linspace(first_s - _SCENE_S, last_s + _SCENE_S, _SCENE_FRAMES))
    around = np.union1d(around[person.shots_of(around) == person.shots_of(frames[0])], frames[[0, -1]])
    alone = replace(recording, frames=around, cameras=(), initial_pose=pose, poses=(pose,), keypoints=None)
    run = replace(
        request, recordings=(alone,), frames=frames, options=request.options.model_copy(update={"detector": False})
    )
    try:
        # A rival that fits the outline better would undo what is known of a hidden limb.
        motion = track_parts(run, Stages(lambda *_: tick()), amdmc, rivals=False)
    except LimbwiseError as error:
        if error.code != "no_person":
            raise
        return nothing
    xy_px = motion.cameras.cameras[0].project(motion.xyz_m[:, : len(JOINTS)])
    return np.where(motion.fit[:, :1, None] > _LEAST_OVERLAP, xy_px, np.nan)
