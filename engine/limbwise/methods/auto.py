"""The default method: keypoints are tracked, a network lifts them, and one fit makes them a body in motion."""

from dataclasses import dataclass, field, replace

from limbwise.cameras.orientation import Orientation
from limbwise.detection.networks import release_networks
from limbwise.errors import LimbwiseError
from limbwise.inputs.request import Request
from limbwise.methods.association import Subject, subject_in_views
from limbwise.methods.camera_motion import orientation_in, with_moving_views_marked
from limbwise.methods.corrections import correction_notices, with_corrections
from limbwise.methods.everyone import everyone_in
from limbwise.methods.scene_fit import fit_scene
from limbwise.methods.scene_notices import scene_notices
from limbwise.methods.shots import shots_of
from limbwise.methods.subject import people_by_view
from limbwise.methods.views import adjusted_views, joined_views
from limbwise.motion import Motion
from limbwise.optimize.settings import FitSettings
from limbwise.optimize.windows import WINDOW_KEYFRAMES
from limbwise.progress import Stages
from limbwise.tracking.keyframes import KeyframeSettings


@dataclass(frozen=True)
class Settings:
    keyframes: KeyframeSettings = field(default_factory=KeyframeSettings)
    fit: FitSettings = field(default_factory=FitSettings)


def auto(request: Request, stages: Stages, settings: Settings = Settings()) -> Motion:
    """The samplers are imported only where they are needed, since their compiler takes half a second to load."""
    if not request.has_keypoints:
        if request.options.people == "all":
            raise LimbwiseError("invalid_options", "To fit all people, set detector to true, or send keypoints.")
        from limbwise.methods.without_detector import without_detector

        return without_detector(request, stages)
    try:
        keyframes = replace(settings.keyframes, everyone=request.options.people == "all")
        first, others = people_by_view(request, keyframes, stages)
    except LimbwiseError as error:
        from limbwise.methods.without_detector import after_failed_detection

        return after_failed_detection(request, stages, error)
    subject = subject_in_views(request, first, others, sided=True)
    subject = with_corrections(request, subject, stages)
    if len(subject.people[0].frames) > WINDOW_KEYFRAMES:  # A long fit needs the memory; a short job stays warm.
        release_networks()
    return fit_everyone(request, subject, settings.fit, stages)


def fit_everyone(request: Request, subject: Subject, settings: FitSettings, stages: Stages) -> Motion:
    """From the 2D tracks on."""
    total, lead = len(request.frames), subject.people[0]
    orientation = orientation_in(request, lead, stages) if len(subject.people) == 1 else Orientation()
    if len(subject.people) > 1:
        subject = with_moving_views_marked(request, subject, stages)
    stages.report("lifting", 0, total)
    views = adjusted_views(request, joined_views(request, subject, sided=True))
    shots, figures = (
        shots_of(request, views, orientation, stages),
        everyone_in(request, views, request.limits.max_people),
    )
    motion = fit_scene(request, shots, figures, views.height_m, settings, lambda: stages.report("fitting", 0, total))
    notices = [*views.notices, *scene_notices(request, views, motion.people, orientation)]
    for each in (motion, *motion.others):
        each.notices += notices
    motion.notices += correction_notices(subject, request.frames)
    return motion
