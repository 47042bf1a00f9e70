"""Visual odometry for a person's view, and what it says of cameras that are meant to stand still."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.cameras.features import scene_features
from limbwise.cameras.odometry import Odometry, odometry_of
from limbwise.cameras.orientation import Orientation, orientation_of, roll_of
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_vectors
from limbwise.inputs.recording import Recording
from limbwise.inputs.request import Request
from limbwise.methods.association import Subject
from limbwise.progress import Stages
from limbwise.resampling import nearest
from limbwise.tracking.keyframes import first_in_each_step
from limbwise.tracking.person import Person

_MOVED_RAD = np.radians(0.3)


def orientation_in(request: Request, person: Person, stages: Stages) -> Orientation:
    """Under a camera that moves, someone who lies still seems to move too."""
    found, recording = orientation_of(person.track), request.recordings[person.view]
    if not (found.quarter_turns and found.sure) or person.track.still_camera.all():
        return found
    camera, up = Camera.typical(recording.source.size), roll_of(found.quarter_turns).T @ (0, -1, 0)
    odometry = odometry_in(recording, recording.frames, person, camera, up, 0, stages)
    return found._replace(sure=not odometry or stands_still(odometry))


def with_moving_views_marked(request: Request, subject: Subject, stages: Stages) -> Subject:
    """The path of one of several cameras is not followed, so `still_camera` is false where it is out of its place.

    Of a view that cuts to another scene, only the shot in which the subject was found is used.
    """
    matches = []
    for view, (person, match) in enumerate(zip(subject.people, subject.matches, strict=True)):
        recording, scene, track = request.recordings[person.view], subject.perspectives[view], match.track
        still = np.ones_like(track.still_camera)
        if not track.still_camera.all():
            frames = recording.frames[(recording.frames >= person.frames[0]) & (recording.frames <= person.frames[-1])]
            frames = frames[person.shots_of(frames) == person.shots_of(person.start_frame)]
            first_s, last_s = recording.clock_s[frames[[0, -1]]] if person.cuts and len(frames) else (-np.inf, np.inf)
            track = track.only(np.flatnonzero((track.time_s >= first_s) & (track.time_s <= last_s)))
            camera, still = Camera(recording.source.size, scene.focal_px), np.ones_like(track.still_camera)
            if len(frames) and (odometry := odometry_in(recording, frames, person, camera, scene.up, 0, stages)):
                turns_rad = rotation_vectors(odometry.path.rotations)
                turned = np.linalg.norm(turns_rad - np.median(turns_rad, 0), axis=1) > _MOVED_RAD
                rows = nearest(track.time_s, recording.clock_s[odometry.frames])
                still[:, 0] = ~(turned | (odometry.stretches >= 0))[rows]
        matches.append(replace(match, track=replace(track, still_camera=still)))
    return replace(subject, matches=matches)


def stands_still(odometry: Odometry) -> bool:
    """But for a turn so slight that a fade or a shadow gives as much."""
    turns_rad = np.linalg.norm(rotation_vectors(odometry.path.rotations), axis=1)
    return bool(turns_rad.max() < _MOVED_RAD and odometry.stretches.max() < 0 and np.ptp(odometry.path.zooms) < 1e-9)


def odometry_in(
    recording: Recording, frames: Array, person: Person, camera: Camera, up: Array, focal_sigma: float, stages: Stages
) -> Odometry | None:
    frames = np.union1d(
        frames[first_in_each_step(recording.clock_s[frames] - recording.clock_s[frames[0]])], frames[-1:]
    )
    pictures = stages.counting("following the camera", recording.source.read(frames), len(frames))
    features = scene_features(pictures, recording.clock_s, [each.track for each in (person, *person.bystanders)])
    return odometry_of(features, recording.clock_s, camera, up, focal_sigma)
