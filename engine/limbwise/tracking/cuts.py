"""Where one frame does not follow on from the one before: a spike in the difference between frames."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS
from limbwise.media.picture import Picture
from limbwise.media.source import Source
from limbwise.missing import known_mean

_NEIGHBOURS = 2  # on either side, since a video may repeat every other frame
_SPIKE_FACTOR = 1.8
# A pixel has changed where it differs by this many standard deviations of the picture, and a spike needs this share.
_CHANGED_DEVIATIONS, _LEAST_SHARE = 0.5, 0.004
_SAME_SCENE_SHARE = 0.3
_SHAKEN_SHARE = 0.08  # Where less has changed, a shift of the picture is not the cause.
_LEAST_CONTRAST = 4  # in levels; a black or a white frame has less
_MOST_SKIPPED = 16
_LEAP_HEIGHTS, _FASTEST_HEIGHTS_S = 0.1, 4  # the keypoints' own scatter, and a sprint


class Step(NamedTuple):
    frame: int
    picture: Picture
    abrupt: bool = False  # something leaps from the frame before
    new_scene: bool = False  # most of the picture does
    before_abrupt: bool = False
    last_lit: Picture | None = None  # where this picture is black or white, and so is no cut by itself


def steps_of(source: Source, first: Step, run: Iterator[tuple[int, Picture]]) -> Iterator[Step]:
    """The run's frames, and those on both sides of each leap where the run skips them."""
    held, shares = deque([first]), deque([0.0] * _NEIGHBOURS, 2 * _NEIGHBOURS + 1)
    for entry in chain(run, [None] * _NEIGHBOURS):
        lit = held[-1].last_lit or held[-1].picture
        shares.append(_changed_share(lit, entry[1]) if entry else 0)
        held += [Step(*entry, last_lit=lit if _standardised(entry[1]) is None else None)] if entry else []
        if len(shares) <= 2 * _NEIGHBOURS or len(held) < 2:
            continue
        before, (*_, third, second, _), share = held.popleft(), sorted(shares), shares[_NEIGHBOURS]
        steps = [before]
        # A new scene may have another close by, around a very short shot.
        if share > _SPIKE_FACTOR * (third if share > _SAME_SCENE_SHARE else second) + _LEAST_SHARE:
            *steps, after = _at_the_leap(source, before, held.popleft())
            held.appendleft(after)
        yield from (step for step in steps if step.frame != first.frame)
    yield from (step for step in held if step.frame != first.frame)


def leaps(before_px: Array, after_px: Array, height_px: float, elapsed_s: float) -> bool:
    """Whether keypoints [marker, 2] went farther than a body can. With an abrupt step, that is a jump cut."""
    step_px = known_mean(np.linalg.norm(after_px - before_px, axis=1)[LIMB_JOINTS])
    return bool(step_px / height_px > _LEAP_HEIGHTS + _FASTEST_HEIGHTS_S * elapsed_s)


def _at_the_leap(source: Source, before: Step, after: Step) -> list[Step]:
    skipped = np.arange(min(before.frame, after.frame) + 1, max(before.frame, after.frame))
    between = (
        [Step(*each) for each in source.read(skipped)]
        if 0 < len(skipped) <= _MOST_SKIPPED and not before.last_lit
        else []
    )
    steps = [before, *between[:: 1 if after.frame > before.frame else -1], after]
    shares = [_changed_share(one.last_lit or one.picture, other.picture) for one, other in pairwise(steps)]
    at = int(np.argmax(shares))
    steps[at] = steps[at]._replace(before_abrupt=True)
    steps[at + 1] = steps[at + 1]._replace(abrupt=True, new_scene=shares[at] > _SAME_SCENE_SHARE)
    return [steps[place] for place in sorted({0, at, at + 1, len(steps) - 1})]


def _changed_share(one: Picture, other: Picture) -> float:
    """Each is standardised first, so that a change of light is none. Nor is a shake, which shifts the picture."""
    before, after = _standardised(one), _standardised(other)
    if before is None or after is None:
        return 0
    share = float((np.abs(before - after) > _CHANGED_DEVIATIONS).mean())
    if share < _SHAKEN_SHARE:
        return share
    shift = np.column_stack([np.eye(2), cv2.phaseCorrelate(before, after)[0]])
    shifted = cv2.warpAffine(before, shift, before.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return min(share, float((np.abs(shifted - after) > _CHANGED_DEVIATIONS).mean()))


def _standardised(picture: Picture) -> Array | None:
    """None for a black or a white frame."""
    grey = picture.grey_thumbnail
    mean, contrast = (each.item() for each in cv2.meanStdDev(grey))
    return (grey - np.float32(mean)) / np.float32(contrast) if contrast > _LEAST_CONTRAST else None
