"""What all the people in one shot share: the cameras, and where a lone one moves, its path."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.support import CLEARANCES, SUPPORTS
from limbwise.cameras.camera_set import CameraSet
from limbwise.cameras.odometry import Odometry
from limbwise.cameras.orientation import Orientation, roll_of
from limbwise.cameras.stabilisation import levelled, smoothed_path, stabilised
from limbwise.cameras.vanishing_points import Perspective
from limbwise.geometry.camera_path import CameraPath
from limbwise.inputs.request import Request
from limbwise.media.turned import Turned
from limbwise.methods.association import scene_perspective
from limbwise.methods.camera_motion import odometry_in, stands_still
from limbwise.methods.views import Views, lifted_problem
from limbwise.optimize.camera_travel import camera_positions_m
from limbwise.optimize.problem import Problem
from limbwise.optimize.windows import floating_fit
from limbwise.progress import Stages
from limbwise.resampling import nearest
from limbwise.tracking.person import Person
from limbwise.tracking.track import Track

_STILL_M_S = 0.25  # With nothing to see but the person, a camera that their feet make slower than this stands still.
_FEATURELESS_S = 0.3


@dataclass(frozen=True, eq=False)
class Shot:
    rows: Array  # positions in the result's `time_s`
    span_s: tuple[float, float]  # the first time, and the next shot's
    cameras: CameraSet
    perspectives: tuple[Perspective, ...]  # of the first views, in the fit's world
    # Where a lone camera moves or is not upright: its path, and the steady one's that the fit sees through.
    time_s: Array | None = None
    filmed: CameraPath | None = None
    steady: CameraPath | None = None
    odometry: Odometry | None = None  # until its travel has been put in metres
    lost: Array | None = None  # [time]: neither the scene nor any feet give the way that the camera goes

    def part_of(self, track: Track) -> Track:
        return track.only(np.flatnonzero((track.time_s >= self.span_s[0]) & (track.time_s < self.span_s[1])))

    def filmed_at(self, time_s: Array) -> CameraPath | None:
        return None if self.time_s is None or not self.filmed else self.filmed.at(time_s, self.time_s)

    def problem(self, request: Request, track: Track, height_m: float) -> Problem:
        path = None
        if self.time_s is not None and self.filmed and self.steady:
            steady = self.steady.at(track.time_s, self.time_s)
            track = stabilised(track, self.cameras.cameras[0], self.filmed.at(track.time_s, self.time_s), steady)
            path = steady if len(self.time_s) > 1 else None  # A picture that is only turned has a still camera.
        return lifted_problem(request, track, self.cameras, self.perspectives, height_m, path)


def shots_of(request: Request, views: Views, orientation: Orientation, stages: Stages) -> list[Shot]:
    """Cuts within one still camera's picture leave one shot, since its world stays the same."""
    person = views.subject.people[0]
    whole = Shot(np.arange(len(request.time_s)), (-np.inf, np.inf), views.cameras, views.perspectives)
    if len(views.cameras.views) > 1:
        return [whole]
    recording, turns = request.recordings[person.view], orientation.quarter_turns * orientation.sure
    if turns:
        upright = replace(recording, source=Turned(recording.source, 90 * turns))
        camera = views.cameras.cameras[0]
        filmed, steady = CameraPath.still(replace(camera, rotation=roll_of(turns).T), 1), CameraPath.still(camera, 1)
        whole = _seen_as(whole, request, scene_perspective(upright, person.start_frame))
        return [replace(whole, time_s=np.zeros(1), filmed=filmed, steady=steady)]
    if person.track.still_camera.all():
        return [whole]
    shots = []
    for span_s in pairwise([-np.inf, *recording.clock_s[list(person.cuts)], np.inf]):
        if len(rows := np.flatnonzero((request.time_s >= span_s[0]) & (request.time_s < span_s[1]))):
            shots.append(_with_odometry(request, person, replace(whole, rows=rows, span_s=span_s), stages))
    return shots


def with_travel(request: Request, shot: Shot, track: Track, height_m: float) -> Shot:
    """The camera's positions in metres, from the scene and from the planted parts of the person of `track`."""
    if not shot.odometry or shot.time_s is None or not shot.filmed or not shot.steady:
        return shot
    odometry, time_s, up = shot.odometry, shot.time_s, shot.perspectives[0].up
    problem = shot.problem(request, track, height_m)
    undersides_m = floating_fit(problem).markers_m[:, SUPPORTS] - np.outer(CLEARANCES * height_m, up)
    undersides_m[~track.observed[:, 0, sk.ANKLES].any(1)] = np.nan
    undersides_m = track.between(undersides_m, time_s)
    positions_m, footed = camera_positions_m(time_s, odometry, undersides_m, up), np.isfinite(undersides_m[:, 0, 0])
    unscaled = (odometry.stretches >= 0) & ~np.isin(odometry.stretches, odometry.stretches[footed])
    speeds_m_s = np.linalg.norm(np.diff(positions_m, axis=0), axis=1) / np.diff(time_s)
    featureless = ~odometry.known[1:]
    if stands_still(odometry) and (
        np.diff(time_s) @ featureless < _FEATURELESS_S or np.median(speeds_m_s[featureless]) < _STILL_M_S
    ):
        return Shot(shot.rows, shot.span_s, shot.cameras, shot.perspectives)
    filmed, steady = (replace(path, positions_m=positions_m) for path in (shot.filmed, shot.steady))
    return replace(shot, filmed=filmed, steady=steady, odometry=None, lost=(~odometry.known & ~footed) | unscaled)


def _seen_as(shot: Shot, request: Request, perspective: Perspective) -> Shot:
    camera = shot.cameras.cameras[0]
    camera = camera if request.calibrated else replace(camera, focal_px=perspective.focal_px)
    return replace(shot, cameras=replace(shot.cameras, cameras=(camera,)), perspectives=(perspective,))


def _with_odometry(request: Request, person: Person, shot: Shot, stages: Stages) -> Shot:
    """The fit's world is the camera's frame in the picture whose perspective was read."""
    recording, (first, last) = request.recordings[person.view], request.frames[shot.rows[[0, -1]]]
    anchor = person.start_frame
    if not first <= anchor <= last:
        anchor = int(first)
        shot = _seen_as(shot, request, scene_perspective(recording, anchor))
    scene, camera = shot.perspectives[0], shot.cameras.cameras[0]
    focal_sigma = 0 if request.calibrated else scene.focal_sigma
    odometry = odometry_in(recording, np.arange(first, last + 1), person, camera, scene.up, focal_sigma, stages)
    if not odometry or (stands_still(odometry) and odometry.known.all()):
        return shot
    time_s, at = recording.clock_s[odometry.frames], int(nearest(np.array(anchor), odometry.frames))
    path = levelled(odometry.path, time_s, scene.up)
    path = replace(path.in_world(path.rotations[at], np.zeros(3)), zooms=path.zooms / path.zooms[at])
    shot = _seen_as(shot, request, replace(scene, focal_px=camera.focal_px * odometry.path.zooms[at]))
    turning = replace(path, positions_m=0 * path.positions_m)
    return replace(
        shot,
        time_s=time_s,
        filmed=turning,
        steady=smoothed_path(turning, time_s),
        odometry=replace(odometry, path=path),
    )
