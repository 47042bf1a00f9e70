"""The people beside the subject: who is who across views, which of them are fitted, and how tall they are."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.assignment import cheapest_pairs
from limbwise.body import skeleton as sk
from limbwise.body.skeleton import LIMB_JOINTS, PELVIS
from limbwise.body.support import underside_m
from limbwise.cameras.checks import measured_height
from limbwise.cameras.clock_drift import steadied
from limbwise.cameras.units import HUMAN_M
from limbwise.geometry.triangulation import ray_directions, ray_distances_m, triangulate
from limbwise.inputs.request import Request
from limbwise.methods.views import Views
from limbwise.missing import known_mean
from limbwise.motion import ASSUMED_HEIGHT_M
from limbwise.optimize.problem import Problem
from limbwise.optimize.state import State
from limbwise.optimize.windows import WINDOW_KEYFRAMES, excerpts_of, floating_fit
from limbwise.resampling import nearest
from limbwise.result import SeenPerson
from limbwise.tracking.person import Person
from limbwise.tracking.start import no_person
from limbwise.tracking.track import Track

_SAME_PERSON_M = 0.06  # the median distance of two views' rays from their point
_HEIGHT_SIGMA = 0.2  # of the log, among adults and children
_FLOOR_SIGMA_M = 0.04
_STANDING_M = (0.7, 2.2)  # Whoever would be shorter or taller stands on another level.


class Figure(NamedTuple):
    """One person in all views."""

    listed: SeenPerson
    track: Track  # on the result's clock
    people: list[Person | None]  # [view]


def everyone_in(request: Request, views: Views, most: int) -> list[Figure]:
    """The subject, and then the others as they appear. With `people` all, the `most` prominent are to be fitted."""
    groups: list[dict[int, Person]] = []
    for view, person in enumerate(views.subject.people):
        costs = np.reshape(
            [_ray_distance_m(request, views, group | {view: one}) for group in groups for one in person.bystanders],
            (len(groups), len(person.bystanders)),
        )
        pairs = {at: row for row, at in cheapest_pairs(costs, _SAME_PERSON_M)}
        for at, one in enumerate(person.bystanders):
            if at in pairs:
                groups[pairs[at]][view] = one
            else:
                groups.append({view: one})
    tracks = [_track_of(request, views, group) for group in groups]
    order = sorted(
        (place for place, track in enumerate(tracks) if _seen_s(request, track).size),
        key=lambda place: _seen_s(request, tracks[place])[0],
    )
    groups = [dict(enumerate(views.subject.people)), *(groups[place] for place in order)]
    tracks = [views.track(request.time_s), *(tracks[place] for place in order)]
    cuts_s = views.cuts_s(request) - 1e-6
    tracks = [
        replace(each, joined=each.joined & (np.diff(np.searchsorted(cuts_s, each.time_s), prepend=0) == 0))
        for each in tracks
    ]
    sizes = [np.nansum(track.height_px * track.independence(1)[:, None]) for track in tracks[1:]]
    fitted = {0, *(1 + np.argsort(sizes)[::-1][: most - 1 if request.options.people == "all" else 0])}
    if not tracks[0].seen.any():
        raise no_person("in the selected frames", "Check start_s and end_s.")
    return [
        Figure(
            _listed(request, number, track, number in fitted),
            track,
            [group.get(view) for view in range(len(views.cameras.views))],
        )
        for number, (group, track) in enumerate(zip(groups, tracks, strict=True))
    ]


def height_in(problem: Problem, world: State) -> float:
    """By triangulation, or else the one at which this person stands on the floor of someone else's fit."""
    if len(world.cameras) > 1 and np.isfinite(measured_m := measured_height(world.cameras, problem.track)[0]):
        return round(float(np.clip(measured_m, *HUMAN_M)), 2)
    problem = problem.only(excerpts_of(len(problem.track.time_s), WINDOW_KEYFRAMES // 4))
    if not problem.track.observed[..., sk.ANKLES].any():
        return ASSUMED_HEIGHT_M
    state = floating_fit(problem, world)
    camera_m = state.paths[int(problem.track.seen.sum(0).argmax())].positions_m @ world.up
    over_soles_m = camera_m - underside_m(state.markers_m, world.up, problem.height_m).min(1)
    over_floor_m = float(np.median(camera_m - world.floor_m))
    # Seen from the floor's own level, every height stands on it.
    trust = 1 / (1 + (_FLOOR_SIGMA_M / over_floor_m / _HEIGHT_SIGMA) ** 2)
    factor = np.clip(np.median((camera_m - world.floor_m) / over_soles_m), 0.1, 10) ** trust
    height_m = round(float(problem.height_m * factor), 2)
    return height_m if _STANDING_M[0] < height_m < _STANDING_M[1] else ASSUMED_HEIGHT_M


def _track_of(request: Request, views: Views, group: dict[int, Person]) -> Track:
    cameras, some = views.cameras, next(iter(group.values())).track
    if len(cameras.views) == 1:
        return some
    tracks = [
        group[view].track if view in group else some.at(some.time_s[:1] - 1e4) for view in range(len(cameras.views))
    ]
    for view, drift in cameras.drifts.items():
        own_s = tracks[view].time_s
        tracks[view] = steadied(tracks[view], own_s - np.interp(own_s, drift.steady_s + drift.ahead_s, drift.ahead_s))[
            0
        ]
    return Track.together(tracks, cameras.offsets_s, request.time_s[[0, -1]])


def _ray_distance_m(request: Request, views: Views, group: dict[int, Person]) -> float:
    track, cameras = _track_of(request, views, group), views.cameras.cameras
    track = track.only(np.flatnonzero(track.seen[:, max(group)] & (track.seen.sum(1) > 1)))
    if not len(track.time_s):
        return np.inf
    directions = ray_directions(cameras, track.keypoints_px[:, :, LIMB_JOINTS])
    points_m = triangulate(cameras, directions, ASSUMED_HEIGHT_M * track.sigmas[..., LIMB_JOINTS])
    distances_m = known_mean(ray_distances_m(cameras, directions, points_m)[:, max(group)], 1)
    return float(np.median(np.nan_to_num(distances_m, nan=np.inf)))


def _seen_s(request: Request, track: Track) -> Array:
    """Within the selected frames."""
    inside = (track.time_s > request.time_s[0] - 0.02) & (track.time_s < request.time_s[-1] + 0.02)
    return track.time_s[track.seen_at_all & inside]


def _listed(request: Request, number: int, track: Track, fitted: bool) -> SeenPerson:
    seen_s = _seen_s(request, track)
    seen_s = seen_s if seen_s.size else request.time_s
    row = int(nearest(seen_s[:1], track.time_s)[0])
    xy_px = track.keypoints_px[row, track.seen[row].argmax()]
    trunk_px = known_mean(xy_px[[PELVIS, sk.NECK]], 0)
    x_px, y_px = np.where(np.isnan(trunk_px), known_mean(xy_px, 0), trunk_px).round(1).tolist()
    first_s, last_s = seen_s[[0, -1]].clip(*request.time_s[[0, -1]]).round(3).tolist()
    return SeenPerson(number, first_s, last_s, (x_px, y_px), fitted)
