"""From the subject's track in each view to one set of cameras and one track: clocks, extrinsics and sides."""

from dataclasses import dataclass, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.cameras.association import Candidate
from limbwise.cameras.camera_set import CameraSet
from limbwise.cameras.checks import check_agreement, check_height, measured_height, miscalibrated_views
from limbwise.cameras.units import scaled, unit_from_height
from limbwise.cameras.vanishing_points import Perspective
from limbwise.cameras.voting import outvoted
from limbwise.geometry.camera_path import CameraPath
from limbwise.inputs.request import Request
from limbwise.lifting.temporal import lift
from limbwise.methods.association import Subject
from limbwise.methods.subject import noise_of
from limbwise.motion import ASSUMED_HEIGHT_M
from limbwise.optimize.fit import bundle_adjust
from limbwise.optimize.problem import Problem
from limbwise.optimize.windows import excerpts_of
from limbwise.result import Notice
from limbwise.tracking.track import Track

_BUNDLE_KEYFRAMES = 150
_USUAL_MISMEASURE = 0.06  # Legs and trunk make up about this much more or less of one person's height than another's.


@dataclass(frozen=True)
class Views:
    subject: Subject
    cameras: CameraSet
    height_m: float
    notices: list[Notice]
    sigma_factors: Array  # [view], over 1 where a calibration is slightly off

    def track(self, time_s: Array) -> Track:
        """All views' keypoints, on the result's clock and over the span of `time_s`."""
        tracks = [each.track for each in self.subject.matches]
        if len(tracks) == 1:
            return tracks[0]
        track = Track.together(tracks, self.cameras.offsets_s, time_s[[0, -1]])
        return replace(track, sigmas=track.sigmas * self.sigma_factors[:, None])

    def cuts_s(self, request: Request) -> Array:
        """When each later shot begins in any view, on the result's clock. A jump that was retimed is no cut."""
        times_s = [
            request.recordings[person.view].clock_s[list(person.cuts)] - self.cameras.offsets_s[view]
            for view, person in enumerate(self.subject.people)
            if view not in self.cameras.drifts
        ]
        return np.sort(np.concatenate([np.empty(0), *times_s]))

    def shared_track(self) -> Track:
        """Excerpts of what two views or more see, which are enough to judge the cameras by."""
        ends_s = [each.track.time_s[[0, -1]] for each in self.subject.matches] - self.cameras.offsets_s[:, None]
        track = self.track(np.sort(ends_s, None))
        track = track.only(np.flatnonzero(track.seen.sum(1) > 1))
        return track.only(excerpts_of(len(track.time_s), _BUNDLE_KEYFRAMES))

    @property
    def perspectives(self) -> tuple[Perspective, ...]:
        """A calibration leaves only the first view's to be of use."""
        return tuple(self.subject.perspectives[: 1 if self.cameras.calibration else None])

    def problem(self, request: Request, track: Track) -> Problem:
        return lifted_problem(request, track, self.cameras, self.perspectives, self.height_m)


def lifted_problem(
    request: Request,
    track: Track,
    cameras: CameraSet,
    perspectives: tuple[Perspective, ...],
    height_m: float,
    path: CameraPath | None = None,
) -> Problem:
    """Up is carried from the first view's scene to the other views, or along a lone camera's `path`."""
    scene, rotations = perspectives[0], [path.rotations] if path else [each.rotation for each in cameras.cameras]
    ups = [rotation @ scene.up if scene.measured else None for rotation in rotations]
    lifts = lift(track, cameras.cameras, ups, request.model.temporal)
    return Problem(track, lifts, cameras, perspectives, height_m, noise_of(request).offsets, request.model, path=path)


def joined_views(request: Request, subject: Subject, sided: bool) -> Views:
    """A calibration is put in metres, and held to the footage as far as the keypoints allow."""
    matches, given_m = subject.matches, request.options.height_m
    views, own = tuple(each.view for each in matches), {each.view: each.cameras[0] for each in matches}
    drifts = {place: each.drift for place, each in enumerate(matches) if each.drift}
    cameras = CameraSet(
        views,
        tuple(own.values()),
        _from_the_first_recording(views, np.array([each.offset_s for each in matches])),
        drifts=drifts,
    )
    if request.calibrated:
        cameras = cameras.with_calibration(
            tuple(own.get(view, recording.cameras[0]) for view, recording in enumerate(request.recordings))
        )
    joined = Views(subject, cameras, given_m or ASSUMED_HEIGHT_M, _notices(request, matches), np.ones(len(views)))
    if len(views) == 1 or not request.calibrated:
        return joined
    names, track = [request.recordings[view].name for view in views], joined.shared_track()
    measured, by_stature = measured_height(cameras.cameras, track)
    unit_m = unit_from_height(measured, given_m, ASSUMED_HEIGHT_M)
    joined, measured_m = (
        replace(joined, cameras=cameras.with_calibration(scaled(cameras.calibration, unit_m))),
        unit_m * measured,
    )
    if not sided:  # Outlines tell the unit and no more.
        return joined
    track = outvoted(joined.cameras.cameras, track, measured_m, dismiss=False)
    check_agreement(joined.cameras, track, joined.problem(request, track).lifts.joints, names)
    if given_m and not by_stature:
        return joined
    check_height(measured_m, given_m, names)
    return (
        joined
        if given_m and abs(measured_m / given_m - 1) < _USUAL_MISMEASURE
        else replace(joined, height_m=round(measured_m, 3))
    )


def adjusted_views(request: Request, views: Views) -> Views:
    """With the clocks, and cameras that no calibration gives, refined by bundle adjustment on the body."""
    cameras, track = views.cameras, views.shared_track() if len(views.cameras.views) > 1 else None
    if track is None:
        return views
    problem = views.problem(
        request,
        outvoted(cameras.cameras, track, views.height_m, False) if cameras.calibration else track,
    )
    state = bundle_adjust(problem)
    offsets_s = _from_the_first_recording(cameras.views, cameras.offsets_s + state.lags_s)
    cameras = replace(cameras, cameras=cameras.cameras if cameras.calibration else state.cameras, offsets_s=offsets_s)
    views, names = replace(views, cameras=cameras), [request.recordings[view].name for view in cameras.views]
    track = outvoted(cameras.cameras, views.shared_track(), views.height_m, False)
    off, factor = miscalibrated_views(cameras, state.cameras, track, problem.lifts.joints, names)
    if not off:
        return views
    message = f"The calibration of {' or '.join(names[view] for view in off)} is slightly off, so it counts less."
    notice = Notice("calibration_doubtful", f"{message} Positions may be off by several centimetres.")
    return replace(
        views, notices=[*views.notices, notice], sigma_factors=np.where(np.isin(range(len(names)), off), factor, 1)
    )


def _from_the_first_recording(views: tuple[int, ...], offsets_s: Array) -> Array:
    return offsets_s - offsets_s[views.index(0) if 0 in views else 0]


def _notices(request: Request, matches: list[Candidate]) -> list[Notice]:
    by_view, first, notices = {each.view: each for each in matches}, request.recordings[matches[0].view].name, []
    for view, recording in enumerate(request.recordings):
        if view not in by_view:
            message = (
                f"The subject was not found in {recording.name}, so it was not used, and its time offset is unknown."
            )
            clock = f" The result's times are those of {first}." * (view == 0)
            notices.append(Notice("view_unused", message + clock))
        elif drift := by_view[view].drift:
            message = f"{recording.name} slips by {np.ptp(drift.ahead_s):.2f} s against {first}"
            notices.append(
                Notice("clock_drift", f"{message}, and was retimed. One of them drops frames or has a wrong rate.")
            )
        elif not by_view[view].sure and len(recording.clock_s) > 1:
            message = f"The time offset of {recording.name} may be wrong: the motion that it shares with another view"
            notices.append(Notice("offset_uncertain", f"{message} is brief, is slight or repeats itself."))
    return notices
