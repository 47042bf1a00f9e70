"""Where the network has no answer though the person is in view, AMDMC follows them: from both ends of a gap."""

from collections.abc import Callable
from itertools import product

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS, MARKERS
from limbwise.detection.detector import Crop
from limbwise.inputs.recording import Recording
from limbwise.inputs.request import Request
from limbwise.methods.outline_runs import outline_run
from limbwise.missing import known_mean
from limbwise.resampling import nearest
from limbwise.tracking.keyframes import Keyframe
from limbwise.tracking.person import Person
from limbwise.tracking.reidentification import colours_of, similarity

_STEP_S = 1 / 30
# The person is in view if, at these shares of the gap, colours this like theirs lie near the line between its ends.
_PROBE_SHARES, _SIMILAR = (1 / 3, 1 / 2, 2 / 3), 0.55
_CLEAR_S = 0.3  # Their colours are read so far from the gap: at its ends they are half behind whatever hides them.
_SEARCH_HEIGHTS = np.array(list(product(np.linspace(-0.32, 0.32, 9), np.linspace(-0.32, 0.32, 5))))
# How far a run ends from the joint that is known there, in body heights: as a rule, and if it does not get there.
_USUAL_RESIDUAL, _LOST_RESIDUAL = 0.04, 0.2
# Means in body heights. On rendered clips, runs lie 0.16 apart at most, and 0.42 or more if a pillar misleads them.
_AGREED_WITHIN, _ARRIVED_WITHIN = 0.29, 0.19
# They move if this share of a small picture about them changes by so many levels.
_PATCH_PX, _CHANGE_LEVELS, _LEAST_CHANGED = 64, 25, 0.03
_CONFIDENCE, _SIGMA = 0.6, 0.005  # of a joint next to a known pose


def gap_keyframes(request: Request, person: Person, ends: Array, tick: Callable[[], None]) -> list[Keyframe]:
    """Between two rows that show the person. There are none unless the pictures show them too."""
    recording, track = request.recordings[person.view], person.track
    frames, ends_px = _spaced(recording, *person.frames[ends]), track.keypoints_px[ends, 0, : len(JOINTS)]
    if len(frames) < 3 or not _moves_in_view(recording, person, ends):
        return []
    shares = np.interp(recording.clock_s[frames], track.time_s[ends], (0, 1))
    heights_px = np.interp(shares, (0, 1), track.height_px[ends, 0])
    runs_px = np.array([outline_run(request, person, int(frames[end]), ends_px[end], frames, tick) for end in (0, -1)])
    runs, known = runs_px / heights_px.mean(), ends_px / heights_px.mean()
    residuals = np.linalg.norm(runs[[0, 1], [-1, 0]] - known[::-1], axis=-1)
    if not _confirmed(runs, residuals):
        return []
    # A run counts the less the further it has gone, and the further it ends from the joint that is known there.
    sigmas = np.hypot(_USUAL_RESIDUAL, np.nan_to_num(residuals, nan=_LOST_RESIDUAL))
    weights = np.isfinite(runs[..., 0]) / (sigmas[:, None] * np.array([shares, 1 - shares])[..., None] + 1e-4) ** 2
    totals = np.where(weights.any(0), weights.sum(0), np.nan)
    joints_px = (weights[..., None] * np.nan_to_num(runs_px)).sum(0) / totals[..., None]
    return _keyframes(frames, joints_px, totals**-0.5 / 2, heights_px)[1:-1]


def outward_keyframes(
    request: Request, person: Person, start: Keyframe, last: int, tick: Callable[[], None]
) -> list[Keyframe]:
    """From a correction into an absence, toward the played frame `last`, until the pictures cease to support it."""
    recording, sense = request.recordings[person.view], 1 if last > start.frame else -1
    frames = _spaced(recording, min(start.frame, last), max(start.frame, last))
    joints_px = outline_run(request, person, start.frame, start.xy_px, frames, tick)[::sense]
    count, frames = int(np.logical_and.accumulate(np.isfinite(joints_px[:, 0, 0])).sum()), frames[::sense]
    sigmas = _USUAL_RESIDUAL * np.abs(recording.clock_s[frames] - recording.clock_s[start.frame])[:, None]
    return _keyframes(frames, joints_px, sigmas, np.full(len(frames), start.height_px))[1:count]


def _spaced(recording: Recording, first: int, last: int) -> Array:
    first_s, last_s = recording.clock_s[[first, last]]
    return np.unique(np.linspace(first, last, max(2, 1 + round((last_s - first_s) / _STEP_S))).round().astype(int))


def _moves_in_view(recording: Recording, person: Person, ends: Array) -> bool:
    """A quick test, which spares the runs where the person is hidden or gone, or keeps still."""
    ends_px, height_px = person.track.keypoints_px[ends, 0], person.track.height_px[ends, 0].mean()
    probes = np.unique(np.interp((0, *_PROBE_SHARES, 1), (0, 1), person.frames[ends]).round().astype(int))
    seen = np.flatnonzero(person.track.seen[:, 0] & (person.shots_of(person.frames) == person.shots_of(probes[0])))
    clear = seen[nearest(person.track.time_s[ends] + (-_CLEAR_S, _CLEAR_S), person.track.time_s[seen])]
    wanted = np.union1d(probes, person.frames[clear])
    if len(pictures := dict(recording.source.read(wanted))) < len(wanted):
        return False

    def colours(frame: int, xy_px: Array) -> Array:
        return colours_of(pictures[frame], xy_px, Crop.of_person(xy_px, height_px))

    def shows(frame: int) -> bool:
        between_px = ends_px[0] + (frame - probes[0]) / np.ptp(probes) * (ends_px[1] - ends_px[0])
        found = (colours(frame, between_px + height_px * shift) for shift in _SEARCH_HEIGHTS)
        return any(similarity(each, other) > _SIMILAR for each in found for other in known)

    shown_from_patch = Crop.of_person(ends_px[0], height_px).shown_from_crop(_PATCH_PX)
    patches = np.array([pictures[frame].crop(shown_from_patch, (_PATCH_PX, _PATCH_PX)) for frame in probes])
    changed = (np.ptp(patches, axis=0).max(-1) > _CHANGE_LEVELS).mean()
    known = [colours(person.frames[row], person.track.keypoints_px[row, 0]) for row in clear]
    return changed > _LEAST_CHANGED and all(map(shows, probes[1:-1]))


def _confirmed(runs: Array, residuals: Array) -> bool:
    """The runs agree where they meet, or one that kept the person most of the way ends on the known pose."""
    apart = known_mean(np.linalg.norm(runs[0] - runs[1], axis=-1)[1:-1, LIMB_JOINTS])
    kept = np.isfinite(runs[:, :, 0, 0]).mean(1) > 2 / 3
    return bool(apart < _AGREED_WITHIN or (known_mean(residuals[kept][:, LIMB_JOINTS], 1) < _ARRIVED_WITHIN).any())


def _keyframes(frames: Array, joints_px: Array, sigmas: Array, heights_px: Array) -> list[Keyframe]:
    """Of the joints [frame, joint, 2] and what their sigmas have grown by, in body heights."""
    xy_px = np.pad(joints_px, ((0, 0), (0, len(MARKERS) - len(JOINTS)), (0, 0)), constant_values=np.nan)
    scatter_px, no_depths = 0 * xy_px[..., 0], np.full((len(MARKERS), 3), np.nan)
    scatter_px[:, : len(JOINTS)] = np.hypot(_SIGMA, sigmas) * heights_px[:, None]
    return [
        Keyframe(frame, points_px, _CONFIDENCE + 0 * scatter, no_depths, scatter, height_px)
        if np.isfinite(points_px[LIMB_JOINTS]).all()
        else Keyframe.unseen(frame)
        for frame, points_px, scatter, height_px in zip(frames.tolist(), xy_px, scatter_px, heights_px, strict=True)
    ]
