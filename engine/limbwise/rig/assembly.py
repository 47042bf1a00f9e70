"""Joining views one by one: in each, the person who moves as the subject does in a view that is already joined."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product

import numpy as np

from limbwise.body.bones import AVERAGE_LENGTHS
from limbwise.body.camera import Camera
from limbwise.body.skeleton import PELVIS
from limbwise.errors import LimbwiseError
from limbwise.inputs.shot import Shot
from limbwise.metrics.reference import best_rotation
from limbwise.rig.alignment import align_poses, align_rays
from limbwise.rig.verification import mismatch
from limbwise.trajectory.placement import placed_lifts
from limbwise.trajectory.track import Track

_MOST_PEOPLE = 4  # followed in one view, before it is given up
# The median misses, in body heights, up to which two views show one person.
_SAME_RAYS, _SAME_OUTLINES, _SAME_POSES, _SAME_MOTION = 0.025, 0.06, 0.05, 0.07


@dataclass(frozen=True)
class Member:
    """One person in one view."""

    view: int
    track: Track
    cameras: tuple[Camera, ...]  # that it may be; one, once it has been joined to another
    offset_s: float = 0.0
    timed: bool = True


def assemble(
    shots: Sequence[Shot], first: Member, people_in: Callable[[int], Iterator[Member]], height_m: float, sided: bool
) -> list[Member]:
    """The subject in each view that shows them, from `first` on. Without `sided`, the tracks are only outlines."""
    joined, calibrated, strangers = [first], bool(shots[0].cameras), []
    by_rays, by_poses = partial(_by_rays, sided=sided), partial(_by_poses, height_m=height_m)

    def join(member: Member, pairing: Callable[[Member, Member], tuple[Member, Member] | None]) -> bool:
        for index, known in enumerate(joined):
            if pair := pairing(known, member):
                joined[index] = pair[0]
                joined.append(pair[1])
                return True
        return False

    for view in (view for view in range(len(shots)) if view != first.view):
        strays = []
        for member in islice(people_in(view), _MOST_PEOPLE):
            if join(member, by_rays if calibrated else by_poses):
                break
            strays.append(member)
        else:
            # If the subject is there but off the rays, they join all the same, so that the right camera gets the blame.
            if calibrated and sided and any(join(member, _by_motion) for member in strays):
                continue
            if not calibrated:
                detail = (
                    f"Nobody in {shots[view].name} moves as the subject does in {shots[first.view].name}, so that "
                    "camera cannot be placed. Send videos of the same take, or leave that one out."
                )
                raise LimbwiseError("no_person", detail)
            strangers += [shots[view].name] * bool(strays)
    if strangers and (len(joined) == 1 or not sided):
        names = [shots[first.view].name] * (len(joined) == 1) + strangers
        raise mismatch(names, "no two rays meet on one person, or the videos are of different takes")
    return joined


def _by_rays(known: Member, other: Member, sided: bool) -> tuple[Member, Member] | None:
    for ours, theirs in product(known.cameras, other.cameras):
        found = align_rays(known.track, other.track, (ours, theirs), sided)
        if found.miss_heights < (_SAME_RAYS if sided else _SAME_OUTLINES):
            offset_s = known.offset_s + found.offset_s
            return replace(known, cameras=(ours,)), Member(other.view, other.track, (theirs,), offset_s, found.timed)
    return None


def _by_motion(known: Member, other: Member) -> tuple[Member, Member] | None:
    """Two people who stand still have much the same pose, so more is asked where the motion says nothing."""
    found = align_poses(known.track, other.track)
    if found.miss_heights > (_SAME_MOTION if found.timed else _SAME_POSES):
        return None
    return known, replace(other, offset_s=known.offset_s + found.offset_s, timed=found.timed)


def _by_poses(known: Member, other: Member, height_m: float) -> tuple[Member, Member] | None:
    """The other camera goes where it sees the poses that the known one does."""
    if not (pair := _by_motion(known, other)):
        return None
    other = pair[1]
    ours_m, theirs_m = (
        placed_lifts(one.track, 0, one.cameras[0], height_m * AVERAGE_LENGTHS) for one in (known, other)
    )
    theirs_m = other.track.between(theirs_m, known.track.time_s - known.offset_s + other.offset_s)
    both = np.isfinite(ours_m + theirs_m).all((1, 2))
    ours_m, theirs_m = ours_m[both], theirs_m[both]
    rotation = best_rotation(*((each - each[:, [PELVIS]]).reshape(-1, 3) for each in (ours_m, theirs_m))).T
    translation_m = np.median((theirs_m - ours_m @ rotation.T).mean(1), 0)
    camera = replace(other.cameras[0], rotation=rotation, translation_m=translation_m)
    return known, replace(other, cameras=(camera,))
