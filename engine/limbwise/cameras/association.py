"""Joining views one by one: in each, the person who moves as the subject does in a view that is already joined."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from limbwise.body.bones import AVERAGE_LENGTHS
from limbwise.geometry.camera import Camera
from limbwise.body.skeleton import PELVIS
from limbwise.errors import LimbwiseError
from limbwise.inputs.shot import Shot
from limbwise.metrics.reference import best_rotation
from limbwise.cameras.synchronisation import Alignment, align_poses, align_rays
from limbwise.geometry.placement import placed_lifts
from limbwise.tracking.track import Track
from limbwise.cameras.checks import mismatch

_MOST_PEOPLE = 4  # followed in one view, before it is given up
# The median misses, in body heights, up to which two views show one person.
_SAME_RAYS, _SAME_OUTLINES, _SAME_POSES, _SAME_MOTION = 0.025, 0.06, 0.05, 0.07


@dataclass(frozen=True, eq=False)
class Member:
    """One person in one view."""

    view: int
    track: Track
    cameras: tuple[Camera, ...]  # that it may be; one, once it has been joined to another
    offset_s: float = 0.0
    sure: bool = True  # of the offset


class _Link(NamedTuple):
    score: float
    known: Member
    joining: Member


_Linker = Callable[[Member, Member], _Link | None]


def assemble(
    shots: Sequence[Shot], first: Member, people_in: Callable[[int], Iterator[Member]], height_m: float, sided: bool
) -> list[Member]:
    """The subject in each view that shows them, from `first` on. Without `sided`, the tracks are only outlines."""
    joined, calibrated = {first.view: first}, bool(shots[0].cameras)
    unseen = {view: islice(people_in(view), _MOST_PEOPLE) for view in range(len(shots)) if view != first.view}
    strays: list[Member] = []

    def join_strongest_first(linker: _Linker) -> None:
        """So the order of the files does not matter, and a view may be reached by way of another."""
        while links := [link for pair in product(joined.values(), strays) if (link := linker(*pair))]:
            _, known, joining = max(links, key=lambda link: link.score)
            if len(joined[known.view].cameras) > 1:
                joined[known.view] = known
            joined[joining.view] = joining
            strays[:] = [stray for stray in strays if stray.view != joining.view]

    linker = cache(partial(_by_rays, sided=sided) if calibrated else partial(_by_poses, height_m=height_m))
    while found := [one for view, people in unseen.items() if view not in joined for one in islice(people, 1)]:
        strays += found
        join_strongest_first(linker)
    if calibrated and sided:  # A subject who is off the rays joins all the same, so that the right camera is blamed.
        join_strongest_first(_by_motion)
    if not calibrated and (left_out := [view for view in unseen if view not in joined]):
        detail = (
            f"Nobody in {shots[left_out[0]].name} moves as the subject does in {shots[first.view].name}, so that "
            "camera cannot be placed. Send videos of the same take, or leave that one out."
        )
        raise LimbwiseError("no_person", detail)
    if strays and (len(joined) == 1 or not sided):
        views = sorted({one.view for one in strays + [first] * (len(joined) == 1)})
        raise mismatch([shots[view].name for view in views], "no rays meet on one person at any offset in time")
    return [joined.pop(first.view), *(joined[view] for view in sorted(joined))]


def _linked(known: Member, other: Member, found: Alignment) -> _Link:
    return _Link(found.score, known, replace(other, offset_s=known.offset_s + found.offset_s, sure=found.sure))


def _by_rays(known: Member, other: Member, sided: bool) -> _Link | None:
    for ours, theirs in product(known.cameras, other.cameras):
        found = align_rays(known.track, other.track, (ours, theirs), sided)
        if found.miss_heights < (_SAME_RAYS if sided else _SAME_OUTLINES):
            return _linked(replace(known, cameras=(ours,)), replace(other, cameras=(theirs,)), found)
    return None


def _by_motion(known: Member, other: Member) -> _Link | None:
    """Two people who stand still have much the same pose, so more is asked where the motion says nothing."""
    found = align_poses(known.track, other.track)
    return _linked(known, other, found) if found.miss_heights < (_SAME_MOTION if found.score else _SAME_POSES) else None


def _by_poses(known: Member, other: Member, height_m: float) -> _Link | None:
    """The other camera goes where it sees the poses that the known one does."""
    if not (link := _by_motion(known, other)):
        return None
    ours_m, theirs_m = (
        placed_lifts(one.track, 0, one.cameras[0], height_m * AVERAGE_LENGTHS) for one in (known, other)
    )
    theirs_m = other.track.between(theirs_m, known.track.time_s - known.offset_s + link.joining.offset_s)
    both = np.isfinite(ours_m + theirs_m).all((1, 2))
    ours_m, theirs_m = ours_m[both], theirs_m[both]
    rotation = best_rotation(*((each - each[:, [PELVIS]]).reshape(-1, 3) for each in (ours_m, theirs_m))).T
    translation_m = np.median((theirs_m - ours_m @ rotation.T).mean(1), 0)
    camera = replace(other.cameras[0], rotation=rotation, translation_m=translation_m)
    return link._replace(joining=replace(link.joining, cameras=(camera,)))
