"""What a result should say of its footage: cuts, other people, and a picture that may lie on its side."""

import numpy as np

from limbwise.cameras.orientation import Orientation
from limbwise.inputs.request import Request
from limbwise.methods.views import Views
from limbwise.result import Notice, SeenPerson


def scene_notices(request: Request, views: Views, people: list[SeenPerson], orientation: Orientation) -> list[Notice]:
    notices, rows = [], np.searchsorted(request.time_s, views.cuts_s(request) - 1e-6)
    if cuts := np.unique(rows[(rows > 0) & (rows < len(request.time_s))]).tolist():
        notices.append(
            Notice("scene_cut", "A new shot begins at these frames. No motion is carried across a cut.", tuple(cuts))
        )
    if unfitted := sum(not each.fitted for each in people):
        remedy = (
            f"A job fits the {len(people) - unfitted} most prominent (LIMBWISE_MAX_PEOPLE)."
            if request.options.people == "all"
            else 'Set subject to choose another, or people to "all".'
        )
        notices.append(
            Notice("several_people", f"{len(people)} people were seen, and {len(people) - unfitted} fitted. {remedy}")
        )
    if not orientation.sure:
        turn_deg = (request.options.rotate_deg + 90 * orientation.quarter_turns) % 360
        message = "The person is taken to be lying down or upside down. If the picture is turned instead, set"
        notices.append(Notice("maybe_turned", f"{message} rotate_deg to {turn_deg}."))
    return notices
