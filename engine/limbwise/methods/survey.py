"""From the subject's track in each view to one rig and one track: clocks, cameras and sides settled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.inputs.request import Request
from limbwise.result import Notice
from limbwise.cameras.association import Member, assemble
from limbwise.cameras.camera_set import Rig
from limbwise.tracking.track import Track
from limbwise.cameras.voting import outvoted
from limbwise.cameras.checks import check_height, doubted_views, in_metres
from limbwise.optimize.fit import ClipFit
from limbwise.motion import ASSUMED_HEIGHT_M
from limbwise.optimize.windows import excerpts_of

_SETTLING_KNOTS = 200
_USUAL_MISMEASURE = 0.06  # Legs and trunk make up about this much more or less of one person's height than another's.


@dataclass(frozen=True)
class Survey:
    members: list[Member]  # in the rig's order
    rig: Rig
    height_m: float
    notices: list[Notice]

    def track(self, time_s: Array) -> Track:
        """All views' keypoints, on the result's clock and over the span of `time_s`."""
        if len(self.members) == 1:
            return self.members[0].track
        return Track.together([member.track for member in self.members], self.rig.offsets_s, time_s[[0, -1]])

    def excerpts(self) -> Track:
        """Enough of the track to judge the rig by."""
        ends_s = [
            one.track.time_s[[0, -1]] - late_s for one, late_s in zip(self.members, self.rig.offsets_s, strict=True)
        ]
        track = self.track(np.sort(ends_s, None))
        track = track.only(np.flatnonzero(track.seen.sum(1) > 1))
        return track.only(excerpts_of(len(track.time_s), _SETTLING_KNOTS))


def survey_views(request: Request, first: Member, people_in: Callable[[int], Iterator[Member]]) -> Survey:
    """Join the views. A calibration is put in metres, and held to the footage as far as the keypoints allow."""
    shots, given_m, sided = request.shots, request.options.height_m, request.options.detector
    height_m = given_m or ASSUMED_HEIGHT_M
    members = assemble(shots, first, people_in, height_m, sided)
    views, cameras = tuple(member.view for member in members), {member.view: member.cameras[0] for member in members}
    offsets_s = _from_the_first_shot(views, np.array([member.offset_s for member in members]))
    rig = Rig(views, tuple(cameras.values()), offsets_s)
    if request.calibrated:
        calibration = tuple(cameras.get(view, shot.cameras[0]) for view, shot in enumerate(shots))
        rig = Rig.calibrated(views, calibration, offsets_s)
    survey = Survey(members, rig, height_m, _notices(request, members))
    if len(members) == 1 or not request.calibrated:
        return survey
    names, track = [shots[view].name for view in views], survey.excerpts()
    rig, measured_m = in_metres(rig, track, height_m)
    if sided:  # Outlines tell the unit and no more.
        doubted_views(rig, rig.cameras, outvoted(rig.cameras, track, measured_m, dismiss=False), names)
        check_height(measured_m, given_m, names)
        height_m = given_m if given_m and abs(measured_m / given_m - 1) < _USUAL_MISMEASURE else round(measured_m, 3)
    return replace(survey, rig=rig, height_m=height_m)


def settled(request: Request, survey: Survey, fit: ClipFit) -> tuple[ClipFit, Track, list[Notice]]:
    """The fit, with clocks and cameras refined on the body, and its track, in which the views have voted."""
    if len(survey.members) == 1:
        return fit, survey.track(request.time_s), survey.notices
    rig, track = survey.rig, survey.excerpts()
    state = fit.with_rig_settled(outvoted(rig.cameras, track, fit.height_m, False) if rig.calibration else track)
    offsets_s = _from_the_first_shot(rig.views, rig.offsets_s + state.lags_s)
    rig = replace(rig, cameras=rig.cameras if rig.calibration else state.cameras, offsets_s=offsets_s)
    survey, names = replace(survey, rig=rig), [request.shots[view].name for view in rig.views]
    track = outvoted(rig.cameras, survey.excerpts(), fit.height_m, False)
    doubted, factor = doubted_views(rig, state.cameras, track, names)
    track, notices = survey.track(request.time_s), survey.notices
    track.spreads[:, doubted] *= factor
    if doubted:
        message = (
            f"The calibration of {' or '.join(names[view] for view in doubted)} is slightly off, so it counts less."
        )
        notices = [*notices, Notice("calibration_doubtful", f"{message} Positions may be off by several centimetres.")]
    return replace(fit, rig=rig), outvoted(rig.cameras, track, fit.height_m), notices


def _from_the_first_shot(views: tuple[int, ...], offsets_s: Array) -> Array:
    return offsets_s - offsets_s[views.index(0) if 0 in views else 0]


def _notices(request: Request, members: list[Member]) -> list[Notice]:
    sure, notices = {member.view: member.sure for member in members}, []
    for view, shot in enumerate(request.shots):
        if view not in sure:
            message = f"The subject was not found in {shot.name}, so it was not used, and its time offset is unknown."
            clock = f" The result's times are those of {request.shots[members[0].view].name}." * (view == 0)
            notices.append(Notice("view_unused", message + clock))
        elif not sure[view] and len(shot.clock_s) > 1:
            message = f"The time offset of {shot.name} may be wrong: the motion that it shares with another view"
            notices.append(Notice("offset_uncertain", f"{message} is brief, is slight or repeats itself."))
    return notices
