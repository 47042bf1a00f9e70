"""Putting new keyframes into a person's track."""

from dataclasses import fields, replace

import numpy as np

from limbwise.detection.noise_model import NoiseModel
from limbwise.inputs.recording import Recording
from limbwise.resampling import nearest
from limbwise.tracking.keyframes import Keyframe
from limbwise.tracking.person import Person, person_of, rows_kept
from limbwise.tracking.track import Track


def without_poses(person: Person) -> Person:
    """As they were detected, but for their sides."""
    track = replace(person.detected or person.track, still_camera=person.track.still_camera)
    return replace(person, track=track, detected=None)


def with_keyframes(person: Person, recording: Recording, keyframes: list[Keyframe], noise: NoiseModel) -> Person:
    """Rising `keyframes`, of which one must show the person, take the place of all from their first to their last."""
    new = person_of(person.view, replace(recording, poses=()), keyframes, noise, keyframes[0].frame, person.cuts)
    outside = (person.frames < keyframes[0].frame) | (person.frames > keyframes[-1].frame)
    posed = np.isin(person.frames, [pose.frame for pose in recording.poses]) & ~np.isin(person.frames, new.frames)
    frames, seen = np.append(person.frames, new.frames), np.append(person.track.seen, new.track.seen)
    rows = np.flatnonzero(np.append(outside | posed, np.ones(len(new.frames), bool)))
    rows = rows[np.argsort(frames[rows])]
    kept, joined = rows_kept(recording, frames[rows], seen[rows], person.cuts)
    rows, masks = rows[kept], person.masks + new.masks
    values = {
        each.name: np.concatenate([getattr(person.track, each.name), getattr(new.track, each.name)])[rows]
        for each in fields(Track)
    }
    values |= {"joined": joined, "still_camera": person.track.still_camera[nearest(frames[rows], person.frames)]}
    return replace(person, track=Track(**values), frames=frames[rows], masks=[masks[row] for row in rows])
