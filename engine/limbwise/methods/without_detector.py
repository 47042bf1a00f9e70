"""What `auto` does with no keypoints: AMDMC from the initial pose, or else the two-stage model, stands in for them."""

from dataclasses import replace

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.inputs.checks import MIN_JOINTS_WITHOUT_DETECTOR
from limbwise.inputs.request import Request
from limbwise.lifting.two_stage import TwoStage
from limbwise.methods.bayesian import infer_frames
from limbwise.methods.outline_fit import fit_to_outlines, sample_and_fit
from limbwise.methods.outlines import person_in_motion
from limbwise.motion import Motion
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.progress import Stages


def without_detector(request: Request, stages: Stages) -> Motion:
    if any(recording.initial_pose for recording in request.recordings):
        return sample_and_fit(request, stages, amdmc)
    rough = infer_frames(request, stages, TwoStage)
    motion = fit_to_outlines(request, stages, rough, person_in_motion(request, rough))
    message = "With no detector and no initial pose, outlines alone give the pose, and often a wrong one. Send either."
    motion.warn("outlines_only", message, np.ones(len(request.frames), bool))
    return motion


def after_failed_detection(request: Request, stages: Stages, error: LimbwiseError) -> Motion:
    """One camera and an initial pose are enough without the network."""
    recording = request.recordings[0]
    pose = recording.initial_pose if len(request.recordings) == 1 and not recording.keypoints else None
    if error.code != "no_person" or not pose or len(pose.xy_px) < MIN_JOINTS_WITHOUT_DETECTOR:
        raise error
    try:
        motion = without_detector(
            replace(request, options=request.options.model_copy(update={"detector": False})), stages
        )
    except LimbwiseError as second:
        raise error if second.code == "no_person" else second from None
    message = "The network saw nobody at the initial pose, so silhouettes and colours alone were used."
    motion.warn("detector_failed", message, np.ones(len(request.frames), bool))
    return motion
