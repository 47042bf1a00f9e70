"""The people in a file of keypoints: its entries linked from frame to frame by the Hungarian algorithm."""

from dataclasses import dataclass
from itertools import chain, pairwise, product

import numpy as np

from limbwise.arrays import Array
from limbwise.assignment import cheapest_pairs
from limbwise.body import skeleton as sk
from limbwise.detection.detector import Crop
from limbwise.detection.keypoints import apparent_height, completed, in_marker_order
from limbwise.inputs.recording import Recording
from limbwise.missing import known_mean
from limbwise.tracking.camera_motion import CameraMotionDetector
from limbwise.tracking.cuts import Step, leaps, steps_of
from limbwise.tracking.identities import Identity, TrackedPeople
from limbwise.tracking.keyframes import Keyframe, first_in_each_step
from limbwise.tracking.start import choice_in
from limbwise.tracking.track import LONGEST_GAP_S

# How far a person may be from where they were expected, in body heights, and how much farther for each second unseen.
_REACH, _REACH_PER_S = 0.3, 1.3
_MOST_PEOPLE = 64
_FEWEST_POINTS, _FLEETING_ENTRIES, _FORGOTTEN_S = 4, 5, 1.0
# An entry with less than this share of a person's usual confidence continues them only from close by.
_WEAK_SHARE, _WEAK_REACH = 0.5, 0.15
_AFFINITY_HEIGHTS, _SAME_SIZE = 0.25, 0.22  # The second is of the log.
_VELOCITY_MEMORY_S, _LONGEST_COAST_S = 0.15, 0.5
_CHOSEN_WITHIN_HEIGHTS, _CHOSEN_WITHIN_S = 0.17, 0.2


@dataclass
class _Tracklet:
    entries: list[int]
    velocity_px_s: Array
    confidence: float  # a running mean


def people_in_file(recording: Recording, every_frame: bool, subject_frame: int | None = None) -> TrackedPeople:
    """The most prominent first, after those whom the user points at. Nobody, where that point is on nobody.

    `subject_frame` is the one that `subject` is a pixel of, if that is not the recording's first.
    """
    file, pose = recording.keypoints, recording.initial_pose
    assert file is not None
    wanted = [*recording.frames[[0, -1]], *([pose.frame] if pose else [])]
    rows = np.flatnonzero((file.frames >= min(wanted)) & (file.frames <= max(wanted)))
    values = np.dstack([file.xy_px[rows], file.confidence[rows]]) + 0 * file.xy_px[rows, :, :1]
    values = completed(in_marker_order(values, file.names))
    xy_px, confidence, frames = values[..., :2], values[..., 2], file.frames[rows]
    height_px = apparent_height(xy_px)
    usable = (np.isfinite(confidence[:, sk.LIMB_JOINTS]).sum(1) >= _FEWEST_POINTS) & (height_px > 1)
    usable &= np.isin(frames, [*recording.frames, *wanted]) | (not every_frame)
    mean_confidence = known_mean(confidence[:, sk.LIMB_JOINTS], 1)
    shown = np.flatnonzero(usable)
    cuts, camera_may_move = _cuts_and_camera(recording, frames[shown], xy_px[shown], height_px[shown])
    people = _linked(
        shown, recording.clock_s[frames], np.searchsorted(cuts, frames, "right"), xy_px, height_px, mean_confidence
    )
    people.sort(key=lambda entries: -(height_px[entries] * np.nansum(confidence[entries], 1)).sum())
    if pose or recording.subject_px:
        choice = choice_in(recording)
        when_s = recording.clock_s[pose.frame if pose else subject_frame or recording.frames[0]]

        def distance(entries: Array) -> tuple[float, float] | None:
            """Whoever is at the user's point soonest, or at their pose in its own frame."""
            waits_s = np.abs(recording.clock_s[frames[entries]] - when_s) // _CHOSEN_WITHIN_S
            tried = entries[[waits_s.argmin()]] if pose else entries[np.unique(waits_s, return_index=True)[1]]
            for entry in tried:
                if (heights := choice.distance_px(xy_px[entry]) / height_px[entry]) < _CHOSEN_WITHIN_HEIGHTS:
                    return waits_s[entries == entry][0], heights
            return None

        ranked = sorted((found, place) for place, entries in enumerate(people) if (found := distance(entries)))
        places = dict.fromkeys([*(place for _, place in ranked), *range(len(people))])
        people = [people[place] for place in places] if ranked else []

    def identity(entries: Array) -> Identity:
        entry_of, unseen = dict(zip(frames[entries].tolist(), entries, strict=True)), Keyframe.unseen(0)
        own = frames[entries]
        chosen = recording.frames if every_frame else _thinned(recording, own[0], own[-1], own)
        keyframes = [
            Keyframe(frame, xy_px[entry], confidence[entry], unseen.xyz_m, unseen.scatter_px, float(height_px[entry]))
            if (entry := entry_of.get(frame)) is not None
            else Keyframe.unseen(frame)
            for frame in np.union1d(chosen, [*wanted, own[-1]]).tolist()
        ]
        return Identity(keyframes, recording.clock_s[[each.frame for each in keyframes]])

    if not people:
        return TrackedPeople([], (), False)
    first, *others = map(identity, people[:_MOST_PEOPLE])
    others = [one for one in others if one.is_lasting(np.ptp(first.time_s))]
    return TrackedPeople([first, *others], cuts, camera_may_move)


def _cuts_and_camera(
    recording: Recording, frames: Array, xy_px: Array, height_px: Array
) -> tuple[tuple[int, ...], bool]:
    """What the pictures add to everyone's entries: the cuts, and whether the camera may move."""

    def entries(frame: int) -> range:
        return range(*np.searchsorted(frames, [frame, frame + 1]))

    clock_s, cuts, moved, camera = recording.clock_s, list[int](), False, CameraMotionDetector()
    run = recording.source.read(recording.frames[first_in_each_step(clock_s[recording.frames])])
    if len(recording.frames) < 2 or not (first := next(run, None)):
        return (), False
    for before, step in pairwise(chain([Step(*first)], steps_of(recording.source, Step(*first), run))):
        elapsed_s, pairs = (
            clock_s[step.frame] - clock_s[before.frame],
            [*product(entries(before.frame), entries(step.frame))],
        )
        if step.new_scene or (
            step.abrupt and pairs and all(leaps(xy_px[a], xy_px[b], height_px[a], elapsed_s) for a, b in pairs)
        ):
            cuts, moved = [*cuts, step.frame], moved or step.new_scene
        crops = (Crop.of_person(xy_px[entry], height_px[entry]) for entry in entries(step.frame))
        moved = moved or camera.moved(step.picture, clock_s[step.frame], crops)
    return tuple(cuts), moved


def _thinned(recording: Recording, first: int, last: int, seen: Array) -> Array:
    """One frame for each of the keyframes' shortest steps, which is one that shows the person where there is any."""
    frames = np.concatenate([seen, np.arange(first, last + 1)])
    return frames[first_in_each_step(recording.clock_s[frames])]


def _linked(
    entries: Array, time_s: Array, shots: Array, xy_px: Array, height_px: Array, confidence: Array
) -> list[Array]:
    """The entries of each person. Whoever was seen last has the first claim, and may be anywhere after a cut.

    After a long absence they are known again only at much the same size, and within a shot near where they left.
    """
    tracklets, retired = list[_Tracklet](), list[_Tracklet]()
    for group in filter(len, np.split(entries, np.flatnonzero(np.diff(time_s[entries])) + 1)):
        now_s = time_s[group[0]]
        tracklets = [
            one
            for one in tracklets
            if len(one.entries) >= _FLEETING_ENTRIES
            or now_s - time_s[one.entries[-1]] < _FORGOTTEN_S
            or len(tracklets) <= len(group)
        ]
        if len(tracklets) > _MOST_PEOPLE + len(group):
            retired.append(tracklets.pop(int(np.argmin([one.entries[-1] for one in tracklets]))))
        last = [one.entries[-1] for one in tracklets]
        waits_s = now_s - time_s[last]
        coasted_px = (
            np.reshape([one.velocity_px_s for one in tracklets], (-1, 2))
            * np.minimum(waits_s, _LONGEST_COAST_S)[:, None]
        )
        steps_px = xy_px[group][None, :, : len(sk.JOINTS)] - xy_px[last][:, None, : len(sk.JOINTS)]
        distances = (
            known_mean(np.linalg.norm(steps_px - coasted_px[:, None, None], axis=-1), -1) / height_px[last][:, None]
        )
        shares = confidence[group] / np.array([one.confidence for one in tracklets])[:, None]
        reaches, cut = _REACH + _REACH_PER_S * np.minimum(waits_s, LONGEST_GAP_S), shots[last] != shots[group[0]]
        near = distances < np.where(shares > _WEAK_SHARE, reaches[:, None], _WEAK_REACH)
        alike = np.abs(np.log(height_px[group] / height_px[last][:, None])) < _SAME_SIZE
        near = (near | cut[:, None]) & (alike | (waits_s < LONGEST_GAP_S)[:, None])
        # Affinities are summed, not costs, so that no good match is given up for the sake of two poor ones.
        ages = np.minimum([len(one.entries) for one in tracklets], _FLEETING_ENTRIES) / (1 + waits_s) ** 4
        affinities = np.exp(-distances / _AFFINITY_HEIGHTS) * np.minimum(shares, 1 / shares) ** 2 * ages[:, None]
        pairs = {column: row for row, column in cheapest_pairs(np.where(near, -affinities - 1e-12, 0), 0)}
        for column, entry in enumerate(group):
            if (row := pairs.get(column)) is None:
                tracklets.append(_Tracklet([entry], np.zeros(2), confidence[entry]))
                continue
            one, blend = tracklets[row], min(1, waits_s[row] / _VELOCITY_MEMORY_S)
            one.velocity_px_s += blend * (known_mean(steps_px[row, column], 0) / waits_s[row] - one.velocity_px_s)
            one.velocity_px_s *= not cut[row]
            one.entries.append(entry)
            if shares[row, column] > _WEAK_SHARE:
                one.confidence += (confidence[entry] - one.confidence) / min(len(one.entries), 2 * _FLEETING_ENTRIES)
    return [np.array(one.entries) for one in retired + tracklets]
