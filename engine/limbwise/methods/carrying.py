"""Carrying a correction to the frames around it.

Two things say where a corrected joint is in another frame. The network errs alike while the body looks alike, so the
fitted joint is moved as it was in the corrected frame, less so the more the body has moved since. And AMDMC follows the
corrected pose through the pictures. They are weighed by their variances.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.model import NEAREST_JOINTS
from limbwise.body.skeleton import ANKLES, JOINTS, LIMB_JOINTS, PELVIS, TOES
from limbwise.cameras.camera_set import CameraSet
from limbwise.cameras.vanishing_points import Perspective
from limbwise.geometry.camera import Camera
from limbwise.inputs.initial_pose import InitialPose
from limbwise.inputs.request import Request
from limbwise.lifting.temporal import lift
from limbwise.methods.outline_runs import outline_run
from limbwise.methods.subject import noise_of
from limbwise.motion import ASSUMED_HEIGHT_M
from limbwise.optimize.problem import Problem
from limbwise.optimize.windows import fit_track
from limbwise.resampling import interpolate
from limbwise.tracking.person import Person
from limbwise.tracking.track import Track


@dataclass(frozen=True)
class CarrySettings:
    """Lengths are in body heights. Chosen on rendered clips behind bars, of motion that nothing was trained on."""

    # A frame is one unit of change away after this long, or this motion of the joint about the pelvis or of the body.
    unit_s: float = 1.15
    unit_of_joint: float = 0.21
    unit_of_body: float = 0.31
    fade_power: float = 1.75
    reach_units: float = 2.2
    # The fit's error where it is not known: this, and this share of what was corrected.
    fit_sigma: float = 0.024
    fit_sigma_share: float = 0.58
    # AMDMC's error after one unit, the power by which it grows, and the disagreement that doubles its variance.
    outline_sigma: float = 0.087
    outline_power: float = 0.72
    outline_robust_scale: float = 0.13
    outline_reach_units: float = 1.6
    outline_step_units: float = 0.15
    outline_least_shift: float = 0.03  # A smaller correction is within AMDMC's own error.
    keypoint_sigma: float = 0.008  # of a carried joint, next to the correction
    keypoint_power: float = 0.25  # on what is left of a correction: the fitted joint is better than its keypoint anyway


SETTINGS = CarrySettings()
_CARRIERS = NEAREST_JOINTS.copy()  # [marker]: the joint that it goes with, unless it is placed itself
_CARRIERS[TOES] = ANKLES


def with_carried(request: Request, person: Person, poses: list[InitialPose], tick: Callable[[], None]) -> Person:
    """`person` has not taken in the exact `poses`, each of which is on a keyframe."""
    track, reach_s = person.track, SETTINGS.reach_units * SETTINGS.unit_s
    posed, runs = np.searchsorted(person.frames, [pose.frame for pose in poses]), np.cumsum(~track.joined)
    near = (np.abs(track.time_s[:, None] - track.time_s[posed]) < reach_s) & (runs[:, None] == runs[posed])
    near &= (near & track.seen).any(0)
    if len(rows := np.flatnonzero(near.any(1))) < 2:
        return person
    markers_px, keypoints_px = _fitted_px(request, person.view, track.only(rows), tick)
    moves_px, odds = np.zeros_like(markers_px), np.zeros(markers_px.shape[:2])
    for pose, own in zip(poses, near[rows].T, strict=True):
        if own.any():
            move_px, share = _carried(request, person, pose, rows[own], markers_px[own], tick)
            weights = share / (1.001 - share)  # Among several corrections, each has its own frame to itself.
            moves_px[own] += weights[..., None] * move_px
            odds[own] += weights
    carried_px = keypoints_px + moves_px / np.maximum(odds, 1e-9)[..., None]
    return replace(person, track=_with_keypoints(track, rows, carried_px, odds / (1 + odds)))


def _fitted_px(request: Request, view: int, track: Track, tick: Callable[[], None]) -> tuple[Array, Array]:
    """The markers [keyframe, marker, 2] of a body fitted to this view alone, and where its keypoints would be."""
    size, offsets = request.recordings[view].source.size, noise_of(request).offsets
    cameras, height_m = CameraSet.lone(Camera.typical(size)), request.options.height_m or ASSUMED_HEIGHT_M
    lifts = lift(track, cameras.cameras, [None], request.model.temporal)
    problem = Problem(track, lifts, cameras, (Perspective.typical(size),), height_m, offsets, request.model, tick=tick)
    state = fit_track(problem)
    keypoints_m = state.markers_m + state.pose.offsets_m(state.sizes_m, offsets)
    return state.cameras[0].project(state.markers_m), state.cameras[0].project(keypoints_m)


def _carried(
    request: Request, person: Person, pose: InitialPose, rows: Array, markers_px: Array, tick: Callable[[], None]
) -> tuple[Array, Array]:
    """How far the fitted markers move [row, marker, 2], and [row, marker] how much of the correction is left."""
    frames, time_s = person.frames[rows], person.track.time_s[rows]
    at, height_px = int(np.searchsorted(frames, pose.frame)), np.nanmedian(person.track.height_px[rows])
    fitted, shift = markers_px / height_px, (pose.points_px() - markers_px[at]) / height_px
    change, placed, sizes = _change(time_s, fitted, at), np.isfinite(shift[:, 0]), np.linalg.norm(shift, axis=1)
    share = np.exp(-(change**SETTINGS.fade_power)) * (change < SETTINGS.reach_units)
    moves = share[..., None] * shift

    large = np.flatnonzero(sizes[: len(JOINTS)] > SETTINGS.outline_least_shift)
    if len(chosen := _outline_rows(change[:, large].min(1, initial=np.inf), at)) > 1:
        start_px = np.where(placed[:, None], pose.points_px(), markers_px[at])
        run = outline_run(request, person, pose.frame, start_px, frames[chosen], tick) / height_px
        within = np.s_[chosen[0] : chosen[-1] + 1, : len(JOINTS)]
        off = interpolate(time_s[within[0]], time_s[chosen], run) - fitted[within] - moves[within]
        of_fit = ((SETTINGS.fit_sigma**2 + (SETTINGS.fit_sigma_share * sizes) ** 2) * (1 - share**2))[within]
        inflation = 1 + (off**2).sum(-1) / SETTINGS.outline_robust_scale**2
        of_run = (SETTINGS.outline_sigma * change[within] ** SETTINGS.outline_power) ** 2 * inflation + 1e-9
        moves[within] += np.nan_to_num((of_fit / (of_fit + of_run))[..., None] * off)

    leaders = np.where(placed, np.arange(len(placed)), _CARRIERS)
    return height_px * np.nan_to_num(moves[:, leaders]), (share * placed)[:, leaders]


def _change(time_s: Array, fitted: Array, at: int) -> Array:
    """[row, marker] in units since row `at`. It never shrinks: a correction that has faded is not taken up again."""
    moves = fitted - fitted[at]
    of_joint = np.linalg.norm(moves - moves[:, [PELVIS]], axis=-1) / SETTINGS.unit_of_joint
    of_body = np.linalg.norm(moves[:, LIMB_JOINTS], axis=-1).mean(1, keepdims=True) / SETTINGS.unit_of_body
    motion = of_joint + of_body
    motion[at:], motion[at::-1] = np.maximum.accumulate(motion[at:]), np.maximum.accumulate(motion[at::-1])
    return motion + np.abs(time_s - time_s[at])[:, None] / SETTINGS.unit_s


def _outline_rows(change: Array, at: int) -> Array:
    """Those that AMDMC visits: evenly spaced in change, so that a slow motion costs no more than a fast one."""
    reached = np.flatnonzero(change < SETTINGS.outline_reach_units)
    steps = np.sign(reached - at) * np.ceil(change[reached] / SETTINGS.outline_step_units)
    return reached[np.unique(steps, return_index=True)[1]]


def _with_keypoints(track: Track, rows: Array, carried_px: Array, shares: Array) -> Track:
    """The keypoints give way to the carried joints, as far as the corrections reach."""
    xy_px, sigmas, confidence = track.keypoints_px.copy(), track.sigmas.copy(), track.confidence.copy()
    weights = shares**SETTINGS.keypoint_power
    xy_px[rows, 0] += weights[..., None] * (carried_px - xy_px[rows, 0])
    sigmas[rows, 0] *= np.minimum(SETTINGS.keypoint_sigma / sigmas[rows, 0], 1) ** weights
    inside = confidence[rows, 0] > 0  # What lies beyond the picture's border stays a guess.
    confidence[rows, 0] = np.maximum(confidence[rows, 0], weights * inside)
    return replace(track, keypoints_px=xy_px, sigmas=sigmas, confidence=confidence)
