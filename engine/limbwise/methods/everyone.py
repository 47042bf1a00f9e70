"""The people beside the subject: who is who across views, and which of them are fitted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.assignment import cheapest_pairs
from limbwise.body import skeleton as sk
from limbwise.body.skeleton import LIMB_JOINTS, PELVIS
from limbwise.cameras.clock_drift import steadied
from limbwise.geometry.triangulation import ray_directions, ray_distances_m, triangulate
from limbwise.inputs.request import Request
from limbwise.methods.views import Views
from limbwise.missing import known_mean
from limbwise.motion import ASSUMED_HEIGHT_M
from limbwise.resampling import nearest
from limbwise.result import SeenPerson
from limbwise.tracking.person import Person
from limbwise.tracking.start import no_person
from limbwise.tracking.track import Track

_SAME_PERSON_M = 0.06  # the median distance of two views' rays from their point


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
