"""From tracklets to people: fragments joined, false alarms and posters dropped, and the rest ranked."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS, PELVIS
from limbwise.detection.detector import Crop
from limbwise.detection.search import Choice
from limbwise.media.picture import Picture
from limbwise.missing import known_mean
from limbwise.resampling import interpolate
from limbwise.tracking.keyframes import Keyframe
from limbwise.tracking.reidentification import similarity
from limbwise.tracking.track import LONGEST_GAP_S
from limbwise.tracking.tracklet import Observation

_SAME_COLOURS = 0.72  # between the means of two fragments
_FLEETING_S, _LEAST_CONFIDENCE = 0.4, 0.72
_DUPLICATE_S, _DUPLICATE_HEIGHTS = 1.5, 0.25
_LONGEST_STEP_S = 0.6  # that counts as time in view
# Someone whose joints keep this close to one shape, in body heights, counts for this share of one who moves.
_RIGID_HEIGHTS, _RIGID_SHARE = 0.025, 0.05
# A picture of a person changes by less than this many levels in this time, under a still camera.
_PATCH_PX, _POSTER_LEVELS, _POSTER_S = 48, 6, 1.5


@dataclass(eq=False)
class TrackRecord:
    """One tracklet's record, by frame."""

    keyframes: dict[int, Keyframe] = field(default_factory=dict)
    xy_px: dict[int, Array] = field(default_factory=dict)
    colours: Array = field(default_factory=lambda: np.zeros(1))  # their sum
    best: tuple[float, int, Crop] | None = None  # the clearest detection, with its prominence and its frame
    patch: tuple[Crop, Array] | None = None  # the pixels where they were first seen, until those change
    changed: bool = False
    mean_confidence: list[float] = field(default_factory=list)
    at_start: bool = False

    def note(self, frame: int, picture: Picture, seen: Observation) -> None:
        detection = seen.detection
        self.mean_confidence.append(seen.mean_confidence)
        self.xy_px[frame], self.colours = detection.xy_px, self.colours + seen.colours
        prominence = detection.crop.side_px * float(detection.confidence[: len(JOINTS)].mean()) ** 4
        if not self.best or prominence > self.best[0]:
            self.best = prominence, frame, detection.crop
        if not self.changed:
            crop = self.patch[0] if self.patch else detection.crop._replace(side_px=detection.crop.side_px / 3)
            pixels = picture.crop(crop.shown_from_crop(_PATCH_PX), (_PATCH_PX, _PATCH_PX)).mean(2)
            self.patch = self.patch or (crop, pixels)
            self.changed = bool(np.percentile(np.abs(pixels - self.patch[1]), 95) > _POSTER_LEVELS)

    def beside(self, other: "TrackRecord") -> bool:
        """They were seen at one time, so they are two people."""
        return not self.xy_px.keys().isdisjoint(other.xy_px)


@dataclass(frozen=True, eq=False)
class Identity:
    keyframes: list[Keyframe]  # in the order of time
    time_s: Array  # [keyframe]
    best: tuple[int, Crop] | None = None  # a frame that shows them well, and where
    poster: bool = False
    mean_confidence: float = 1.0

    @cached_property
    def seen(self) -> Array:
        return np.isfinite([each.height_px for each in self.keyframes])

    @cached_property
    def seen_s(self) -> Array:
        return self.time_s[self.seen]

    @cached_property
    def prominence(self) -> float:
        """Area in the picture, as far as it is seen, times the time in view; far less for one who never moves."""
        xy_px, confidence, height_px = (
            np.array([getattr(each, name) for each in self.keyframes])[self.seen]
            for name in ("xy_px", "confidence", "height_px")
        )
        steps_s = np.minimum(np.diff(self.seen_s, append=self.seen_s[-1] + 0.03), _LONGEST_STEP_S)
        mean_confidence = np.nan_to_num(confidence[:, LIMB_JOINTS]).mean(1)
        shapes = (xy_px - known_mean(xy_px[:, LIMB_JOINTS], 1)[:, None])[:, LIMB_JOINTS] / height_px[:, None, None]
        changes = np.sqrt(known_mean(((shapes - known_mean(shapes, 0)) ** 2).sum(-1), 0))
        rigid = self.poster or np.nanmax(changes) < _RIGID_HEIGHTS
        return float(steps_s @ (height_px * mean_confidence) ** 2) * (_RIGID_SHARE ** (1 + self.poster) if rigid else 1)

    def is_lasting(self, clip_s: float) -> bool:
        steps_s = np.diff(self.time_s)[self.seen[1:] & self.seen[:-1]]
        return bool(steps_s[steps_s < _LONGEST_STEP_S].sum() >= min(_FLEETING_S, clip_s / 2))

    def is_credible(self, clip_s: float) -> bool:
        return self.is_lasting(clip_s) and self.mean_confidence > _LEAST_CONFIDENCE

    def is_duplicate_of(self, other: "Identity") -> bool:
        """A brief track that never leaves someone else is a second detection of them."""
        own_s, other_s = self.seen_s, other.seen_s
        brief = own_s[-1] - own_s[0] <= min(_DUPLICATE_S, (other_s[-1] - other_s[0]) / 2)
        return bool(brief and other_s[0] - LONGEST_GAP_S < own_s[0] < other_s[-1] + LONGEST_GAP_S) and all(
            other.distance(Choice(point_px=tuple(self.keyframes[row].xy_px[PELVIS])), self.time_s[row])
            < _DUPLICATE_HEIGHTS
            for row in np.flatnonzero(self.seen)
        )

    def distance(self, choice: Choice, time_s: float) -> float:
        """In body heights, at a time that may lie in a gap."""
        rows = np.flatnonzero(self.seen)
        place = np.searchsorted(self.time_s[rows], time_s)
        rows = rows[max(place - 1, 0) : place + 1]
        if np.abs(self.time_s[rows] - time_s).min() > LONGEST_GAP_S:
            return np.inf
        [xy_px] = interpolate(
            np.array([time_s]), self.time_s[rows], np.array([self.keyframes[row].xy_px for row in rows])
        )
        return choice.distance_px(xy_px) / self.keyframes[rows[0]].height_px


@dataclass(frozen=True)
class TrackedPeople:
    people: list[Identity]  # first the one of the start
    cuts: tuple[int, ...]  # the first frame of each later shot
    camera_may_move: bool


def identities_of(records: list[TrackRecord], clock_s: Array) -> list[Identity]:
    """The first tracklet's person, and then the others as they appear."""
    groups: list[list[TrackRecord]] = []
    for one in (each for each in records if len(each.xy_px) > 2 or each.at_start):
        alike = [
            0 if any(map(one.beside, group)) else max(_similarity(one, each) for each in group) for group in groups
        ]
        if max(alike, default=0) > _SAME_COLOURS:
            groups[int(np.argmax(alike))].append(one)
        else:
            groups.append([one])
    first, *others = (_identity(group, clock_s) for group in groups)
    others = [one for one in others if one.is_credible(np.ptp(first.time_s)) and (first.poster or not one.poster)]
    others = [
        one for one in others if not any(one.is_duplicate_of(each) for each in (first, *others) if each is not one)
    ]
    return [first, *sorted(others, key=lambda one: one.seen_s[0])]


def _similarity(one: TrackRecord, other: TrackRecord) -> float:
    return similarity(one.colours / len(one.xy_px), other.colours / len(other.xy_px))


def _identity(group: list[TrackRecord], clock_s: Array) -> Identity:
    by_frame = {frame: one for one in group for frame in one.keyframes}
    by_frame |= {frame: one for one in group for frame in one.xy_px}
    keyframes = [by_frame[frame].keyframes[frame] for frame in sorted(by_frame)]
    best = max((one.best for one in group if one.best), key=lambda each: each[0])
    poster = not any(one.changed for one in group) and np.ptp(clock_s[[*group[0].xy_px]]) > _POSTER_S
    return Identity(
        keyframes,
        clock_s[sorted(by_frame)],
        best[1:],
        bool(poster),
        float(np.median(np.concatenate([one.mean_confidence for one in group]))),
    )
