"""Association across views: in each, the person who moves as the subject does in a view that is already joined."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS, PELVIS
from limbwise.cameras.camera_set import Drift
from limbwise.cameras.checks import mismatch
from limbwise.cameras.clock_drift import offsets_through_time, steadied
from limbwise.cameras.synchronisation import Comparison, align, by_poses, by_rays
from limbwise.errors import LimbwiseError
from limbwise.geometry.camera import Camera
from limbwise.geometry.placement import translation_onto
from limbwise.geometry.procrustes import best_rotation
from limbwise.tracking.reidentification import similarity
from limbwise.tracking.track import Track

# The median residuals, in body heights, up to which two views show one person.
_SAME_RAYS, _SAME_OUTLINES, _SAME_POSES, _SAME_MOTION = 0.025, 0.06, 0.05, 0.07
# Any two walks look alike from some pair of cameras. So the clothes must match too, unless the motion leaves no doubt.
_DRESSED_ALIKE, _CLEAR_SCORE = 0.65, 1.5
# Rays may meet on a bystander by chance. Where motion joined one view, another needs this share of a clear score.
_LEAST_SCORE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Candidate:
    """Someone in one view who may be the subject."""

    view: int
    person: int  # among those of that view
    track: Track
    poses: Array  # [keyframe, joint, 3] lifted, from the pelvis along the view's axes, in body heights
    cameras: tuple[Camera, ...]  # that it may be; one, once it has been joined to another
    colours: Array | None = None  # of their clothes, where no calibration will tell who is who
    offset_s: float = 0.0
    sure: bool = True  # of the offset
    drift: Drift | None = None
    score: float = 0.0  # of the motion's evidence that they are the subject

    @property
    def beyond_doubt(self) -> bool:
        return self.sure and self.score > _CLEAR_SCORE and not self.drift


class Association(NamedTuple):
    joined: tuple[Candidate, ...]  # the subject, first in the view in which they were chosen
    unmatched: tuple[Candidate, ...] = ()

    @property
    def views(self) -> list[int]:
        return [each.view for each in self.joined]


class _Link(NamedTuple):
    score: float
    known: Candidate
    joining: Candidate


_Linker = Callable[[Candidate, Candidate], _Link | None]


def associate(
    state: Association, more: Sequence[Candidate], calibrated: bool, sided: bool, height_m: float
) -> Association:
    """With `more` people tried. Without `sided`, the tracks are only outlines."""
    linker = partial(_by_rays, sided=sided) if calibrated else partial(_by_poses, height_m=height_m)
    return _strongest_first(Association(state.joined, (*state.unmatched, *more)), linker, state.unmatched)


def concluded(state: Association, names: Sequence[str], calibrated: bool, sided: bool) -> list[Candidate]:
    """The subject in each view that shows them. Raises where a view cannot be placed."""
    if calibrated and sided:  # A subject who is off the rays joins all the same, so that the right camera is blamed.
        least_score = _CLEAR_SCORE if len(state.joined) > 1 else -np.inf  # A spare view may show only a bystander.

        def by_clear_motion(known: Candidate, other: Candidate) -> _Link | None:
            return link if (link := _by_motion(known, other)) and link.score > least_score else None

        state = _strongest_first(state, by_clear_motion)
    first, *others = state.joined
    if not calibrated and (left_out := [view for view in range(len(names)) if view not in state.views]):
        raise not_one_take(names[left_out[0]], names[first.view])
    if state.unmatched and not (others and sided):
        views = sorted({one.view for one in (*state.unmatched, *[first] * (not others))})
        raise mismatch([names[view] for view in views], "no rays meet on one person at any offset in time")
    return [first, *sorted(others, key=lambda each: each.view)]


def not_one_take(name: str, first_name: str) -> LimbwiseError:
    detail = (
        f"Nobody in {name} looks and moves as the subject does in {first_name}, so that camera cannot be placed. "
        "Send videos of the same take, or leave that one out."
    )
    return LimbwiseError("no_person", detail)


def _strongest_first(state: Association, linker: _Linker, tried: Sequence[Candidate] = ()) -> Association:
    """So the order of the files does not matter, and a view may be reached by way of another."""
    joined, unmatched = {each.view: each for each in state.joined}, list(state.unmatched)
    links = [linker(*pair) for pair in product(joined.values(), (one for one in unmatched if one not in tried))]
    while open_links := [link for link in links if link and link.joining.view not in joined]:
        score, known, joining = max(open_links, key=lambda link: link.score)
        if score < _LEAST_SCORE_SHARE * _CLEAR_SCORE and any(one.score > _CLEAR_SCORE for one in joined.values()):
            break
        if len(joined[known.view].cameras) > 1:
            joined[known.view] = known
        joined[joining.view] = joining
        unmatched = [one for one in unmatched if one.view != joining.view]
        links += [linker(joining, one) for one in unmatched]
    return Association(tuple(joined.values()), tuple(unmatched))


def _link(
    known: Candidate, other: Candidate, compare: Callable[[Candidate, Candidate], Comparison], most: tuple[float, float]
) -> _Link | None:
    """`most` is one person's largest residual: where they stand still, and where the motion tells the offset."""
    found = align(compare(known, other))
    if found.residual_heights < 2 * max(most) and found.score:
        offsets_s = offsets_through_time(compare(other, known), -found.offset_s)
        if offsets_s is not None:
            track, rows, drift = steadied(other.track, other.track.time_s + offsets_s - offsets_s[0])
            other = replace(other, track=track, poses=other.poses[rows], drift=drift)
            found = align(compare(known, other))
    if not found.residual_heights < most[bool(found.score)]:
        return None
    offset_s, sure = known.offset_s + found.offset_s, known.sure and found.sure
    return _Link(found.score, known, replace(other, offset_s=offset_s, sure=sure, score=found.score))


def _by_rays(known: Candidate, other: Candidate, sided: bool) -> _Link | None:
    def compare(first: Candidate, second: Candidate) -> Comparison:
        return by_rays(first.track, second.track, (first.cameras[0], second.cameras[0]), sided)

    most = _SAME_RAYS if sided else _SAME_OUTLINES
    pairs = product(*([replace(one, cameras=(camera,)) for camera in one.cameras] for one in (known, other)))
    return next(filter(None, (_link(ours, theirs, compare, (most, most)) for ours, theirs in pairs)), None)


def _by_motion(known: Candidate, other: Candidate) -> _Link | None:
    """Two people who stand still have much the same pose, so more is asked where the motion says nothing."""

    def compare(first: Candidate, second: Candidate) -> Comparison:
        return by_poses(first.track, second.track, (first.poses, second.poses))

    return _link(known, other, compare, (_SAME_POSES, _SAME_MOTION))


def _by_poses(known: Candidate, other: Candidate, height_m: float) -> _Link | None:
    """The other camera goes where it sees the poses that the known one does."""
    if not (link := _by_motion(known, other)):
        return None
    if known.colours is not None and other.colours is not None:
        alike = similarity(known.colours, other.colours) > _DRESSED_ALIKE
        if not (alike or link.score > _CLEAR_SCORE):
            return None
    other = link.joining
    ours_m, theirs_m = (_placed_m(one, height_m) for one in (known, other))
    theirs_m = other.track.between(theirs_m, known.track.time_s - known.offset_s + other.offset_s)
    both = np.isfinite(ours_m + theirs_m).all((1, 2))
    if not both.any():
        return None
    ours_m, theirs_m = ours_m[both], theirs_m[both]
    rotation = best_rotation(*((each - each[:, [PELVIS]]).reshape(-1, 3) for each in (ours_m, theirs_m))).T
    translation_m = np.median((theirs_m - ours_m @ rotation.T).mean(1), 0)
    camera = replace(other.cameras[0], rotation=rotation, translation_m=translation_m)
    return link._replace(joining=replace(other, cameras=(camera,)))


def _placed_m(one: Candidate, height_m: float) -> Array:
    """[keyframe, joint, 3] in the world: the lifted poses, set down where their keypoints are."""
    joints, camera = [PELVIS, *LIMB_JOINTS], one.cameras[0]
    poses_m = height_m * one.poses[:, joints]
    return camera.to_world(poses_m + translation_onto(poses_m, one.track.keypoints_px[:, 0, joints], camera)[:, None])
