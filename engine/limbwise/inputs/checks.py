"""What a job's inputs must satisfy together."""

from collections.abc import Sequence

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.inputs.initial_pose import InitialPose
from limbwise.inputs.options import BAYESIAN_METHODS, Options
from limbwise.inputs.recording import Recording
from limbwise.media import Source
from limbwise.resampling import usual_step_s

MIN_JOINTS_WITHOUT_DETECTOR = 4


def check_recordings(recordings: Sequence[Recording], options: Options) -> None:
    _check_subject(recordings[0])
    posed = next((recording for recording in recordings if recording.initial_pose), None)
    placed = len(posed.initial_pose.xy_px) if posed and posed.initial_pose else 0
    needs_pose = options.method not in BAYESIAN_METHODS and (options.method != "auto" or placed or len(recordings) > 1)
    if needs_pose and not (options.detector or recordings[0].keypoints) and placed < MIN_JOINTS_WITHOUT_DETECTOR:
        detail = (
            f"With detector false, {options.method} needs an initial_pose of {MIN_JOINTS_WITHOUT_DETECTOR} "
            "joints or more. Send one, or set detector to true."
        )
        raise LimbwiseError("invalid_initial_pose", detail)
    if len(recordings) > 1:
        _check_views(recordings, options)


def _check_subject(recording: Recording) -> None:
    width, height = size = recording.source.size
    if recording.subject_px and not all(
        -0.5 <= at <= side for at, side in zip(recording.subject_px, size, strict=True)
    ):
        raise LimbwiseError("invalid_options", f"options.subject lies outside the {width} x {height} picture.")


def check_pose(pose: InitialPose, field: str, source: Source) -> None:
    if pose.frame >= len(source.time_s):
        detail = f"{field}.frame is {pose.frame}, but the media's last frame is {len(source.time_s) - 1}."
        raise LimbwiseError("invalid_initial_pose", detail)
    points_px = np.array(list(pose.xy_px.values()))
    size_px = np.array(source.size)
    # A cropped person has joints beyond the border, but neither all of them nor far beyond it.
    overshoot = np.abs(points_px / size_px - 0.5).max(1) - 0.5
    if overshoot.min() > 0 or overshoot.max() > 2:
        detail = f"{field} lies outside the {size_px[0]} x {size_px[1]} picture. Give pixels as a viewer shows it."
        raise LimbwiseError("invalid_initial_pose", detail)
    if len(points_px) > 1 and np.ptp(points_px, axis=0).max() < 4:
        detail = f"{field} puts all its joints within 4 pixels. Give pixels, not fractions of the picture."
        raise LimbwiseError("invalid_initial_pose", detail)


def _check_views(recordings: Sequence[Recording], options: Options) -> None:
    if options.method in BAYESIAN_METHODS:
        detail = f"{options.method} works from one camera. Send one of the media, or use the method auto."
        raise LimbwiseError("invalid_options", detail)
    if not (options.detector or recordings[0].keypoints or recordings[0].cameras):
        detail = "Cameras are placed from the detector's keypoints. Send a calibration, or set detector to true."
        raise LimbwiseError("invalid_options", detail)
    photos = [recording.name for recording in recordings if len(recording.clock_s) == 1]
    if 0 < len(photos) < len(recordings):
        detail = f"{photos[0]} is a photo among videos. Send one video from each camera, or one photo from each."
        raise LimbwiseError("unreadable_media", detail)
    if options.capture_fps and not photos:
        steps_s = [usual_step_s(recording.source.time_s) for recording in recordings]
        if max(steps_s) > 1.1 * min(steps_s):
            detail = "capture_fps is one rate for all cameras, but these videos play at different rates. Leave it out."
            raise LimbwiseError("invalid_options", detail)
