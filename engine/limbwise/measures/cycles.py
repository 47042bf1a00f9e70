"""Sets of repetitions, from the motion's own cycle.

A repetition leaves a resting pose for a peak pose and comes back. Each pause in the motion proposes a resting pose, and
the first excursion from it a peak. Progress along the line between the two, or along its mirror image, then shows the
other repetitions, whatever else the body does meanwhile. The proposals that explain most motion win.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.frames import trunk_axes
from limbwise.geometry.rotations import unit
from limbwise.measures.signals import falls_to, runs, smoothed
from limbwise.measures.stretch import Stretch
from limbwise.missing import filled

_RATE_HZ, _SIGMA_S = 15, 0.06
# A pose is its bones' directions on the trunk, so distances are about radians. Each bone has its ends, the angle that
# is null when it is unseen, and a weight: arms gesture at will, and a short bone's direction is noisy.
_BONES = (
    ("hip", "knee", "hip_flexion", 1.0), ("knee", "ankle", "knee_flexion", 0.8),
    ("heel", "toe", "ankle_dorsiflexion", 0.5), ("shoulder", "elbow", "shoulder_flexion", 0.6),
    ("elbow", "wrist", "elbow_flexion", 0.6),
)  # fmt: skip
_HEAD_WEIGHT = 0.5
_LEAST_EXCURSION = 0.26  # one thigh through 15 degrees, or a forearm through 25
_DURATION_S = (0.5, 30.0)
_OUT, _BACK = 0.55, 0.4  # the progress that makes an excursion, and that ends it
_LONGEST_PAUSE_S = 20.0
_SAMPLES = np.linspace(0, 1, 7)[1:-1]  # of each way of a repetition, at which it is compared with the others
_ALIKE = 0.75  # the cosine between a repetition's path and the set's
# A set's least likeness, by its count. Any lively motion does some two things alike.
_COUNTS, _LIKENESS = (2, 3, 5), (0.95, 0.9, 0.85)
_QUIET = 0.6  # of a set's excursion: how far the pose may stray between repetitions
_MOST_TURN_RAD = np.radians(45)
_EDGE = 0.1  # of a repetition's excursion, at which it starts and ends, and its peak begins and ends


class Cycle(NamedTuple):
    """In the stretch's frames."""

    start: float
    arrival: float  # at the peak
    departure: float
    end: float


@dataclass(frozen=True)
class _Proposal:
    spans: Array  # [repetition, (first, peak, last)]
    progress: Array  # [frame]
    origin: int  # the frame of `progress[0]`
    scores: Array  # [repetition]


def find_sets(stretch: Stretch, free: Array) -> list[list[Cycle]]:
    """Among the frames that are `free` [frame]."""
    every = max(1, round(stretch.rate_hz / _RATE_HZ))
    poses, mirror, flips = _poses(stretch)
    search = _Search(poses[::every], mirror, flips, free[::every], stretch, every)
    taken, sets = np.zeros(len(search.poses), bool), []
    proposals = search.proposals()
    while proposals:
        best = proposals.pop(int(np.argmax([each.scores.sum() for each in proposals])))
        fits = np.array([taken[first + 1 : last].mean() < 0.25 for first, _, last in best.spans])
        if fits.all():
            taken[best.spans[0, 0] : best.spans[-1, 2]] = True
            sets.append([_cycle(best, span, every) for span in best.spans])
        elif fits.mean() > 0.5 and fits.sum() > 2:
            proposals.append(_Proposal(best.spans[fits], best.progress, best.origin, best.scores[fits]))
    return sorted(sets)


def _poses(stretch: Stretch) -> tuple[Array, Array, Array]:
    """[frame, value]; and the order and the signs of the values in a mirror."""
    xyz_m, frames = stretch.xyz_m, len(stretch.time_s)
    hips, chest = (trunk_axes(xyz_m, pair) for pair in (sk.HIPS, sk.SHOULDERS))
    vectors = [hips[:, 1], np.einsum("fi,fij->fj", chest[..., 2], hips)]  # up, and the trunk's twist
    vectors.append(_HEAD_WEIGHT * np.einsum("fi,fij->fj", unit(xyz_m[:, -1] - xyz_m[:, sk.HEAD]), chest))
    twins = [0, 1, 2]
    for near, far, angle, weight in _BONES:
        bones = (
            weight * unit(stretch.joints_m(far) - stretch.joints_m(near)) @ (chest if "elbow" in (near, far) else hips)
        )
        twins += [len(vectors) + 1, len(vectors)]
        for side, name in enumerate(("left", "right")):
            known = np.isfinite(stretch.angles_deg.get(f"{name}_{angle}", np.zeros(frames)))
            vectors.append(filled(bones[known, side], known) if known.any() else np.zeros((frames, 3)))
    order = (3 * np.array(twins)[:, None] + range(3)).ravel()
    return smoothed(np.hstack(vectors), _SIGMA_S, stretch.rate_hz), order, np.tile([-1, 1, 1], len(twins))


class _Search:
    def __init__(self, poses: Array, mirror: Array, flips: Array, free: Array, stretch: Stretch, every: int) -> None:
        self.poses, self._mirror, self._flips, self._free = poses, mirror, flips, free
        self._rate_hz = stretch.rate_hz / every
        self._left = unit(stretch.xyz_m[::every, sk.LEFT_HIP] - stretch.xyz_m[::every, sk.RIGHT_HIP])
        self._feet = stretch.joints_m("ankle")[::every] / stretch.height_m
        self._hips = stretch.xyz_m[::every, sk.PELVIS] / stretch.height_m

    def proposals(self) -> list[_Proposal]:
        speeds = np.linalg.norm(np.gradient(self.poses, axis=0), axis=1)
        padded = np.pad(speeds, 1, constant_values=np.inf)
        pauses = np.flatnonzero((speeds <= padded[:-2]) & (speeds < padded[2:]) & self._free)
        found: list[_Proposal] = []
        tried: dict[int, list[Array]] = {}  # by a peak's frame: the resting poses that have led to it
        for rest in pauses.tolist():
            if (peak := self._first_peak(rest)) is None:
                continue
            near = 0.2 * np.linalg.norm(self.poses[peak] - self.poses[rest])
            if any(np.linalg.norm(each - self.poses[rest]) < near for each in tried.get(peak, ())):
                continue
            tried.setdefault(peak, []).append(self.poses[rest])
            if proposal := self._grown(rest, peak):
                found.append(proposal)
                for first, top, _ in proposal.spans:
                    for frame in range(top - 2, top + 3):
                        tried.setdefault(frame, []).append(self.poses[first])
        return found

    def _first_peak(self, rest: int) -> int | None:
        ahead = self.poses[rest : rest + round(_DURATION_S[1] * self._rate_hz)]
        distances = np.linalg.norm(ahead - ahead[0], axis=1)
        farthest = np.maximum.accumulate(distances)
        back = (farthest > _LEAST_EXCURSION) & (distances < 0.5 * farthest)
        return rest + int(distances[: back.argmax()].argmax()) if back.any() else None

    def _grown(self, rest: int, peak: int) -> _Proposal | None:
        """Looks only as far as the set goes, so that the time grows as the video does."""
        pause = round((_LONGEST_PAUSE_S + 10) * self._rate_hz)
        first, end = max(rest - pause, 0), peak + pause
        while True:
            proposal = self._proposal(rest, peak, first, end)
            if proposal is None:
                return None
            earlier = first > 0 and proposal.spans[0, 0] - first < 0.7 * pause
            later = end < len(self.poses) and end - proposal.spans[-1, 2] < 0.7 * pause
            if not (earlier or later):
                return proposal
            first, end = max(first - earlier * (end - first), 0), end + later * (end - first)

    def _proposal(self, rest: int, peak: int, first: int, end: int) -> _Proposal | None:
        poses, resting, way = self.poses[first:end], self.poses[rest], self.poses[peak] - self.poses[rest]
        for _ in range(2):  # The second round takes the set's mean in place of one repetition.
            ways = np.array([way, self._mirrored(way)])
            both = (poses - resting) @ ways.T / (way @ way)
            # Where the two sides undo each other, as in a twist to and fro, one would fill the other's rests.
            progress = both.max(1)
            spans = self._spans(progress, first)
            if len(spans) < 2:
                return None
            mirrored = both[spans[:, 1], 1] > both[spans[:, 1], 0] + 0.25
            rests = poses[spans[:, [0, 2]]].mean(1)
            paths = self._paths(poses, spans) - rests[:, None]
            paths[mirrored] = self._mirrored(paths[mirrored])
            peaks, own = paths[:, len(_SAMPLES)], int(np.abs(spans[:, 1] + first - peak).argmin())
            shapes = unit(paths.reshape(len(spans), -1))
            sizes, astray = np.linalg.norm(peaks, axis=1), np.linalg.norm(rests - resting, axis=1)
            alike = (
                (unit(peaks) @ unit(way) > _ALIKE)
                & (astray < 0.8 * np.linalg.norm(way))
                & (sizes < 2.2 * np.linalg.norm(way))
            )
            alike &= self._in_place(spans + first)
            if not alike[own]:
                return None
            members = self._near(spans, alike, own)
            if len(members) < 2:
                return None
            resting, way = np.median(rests[members], 0), np.median(peaks[members], 0)
            if np.linalg.norm(way) < _LEAST_EXCURSION:
                return None
        spans, shapes, sizes = spans[members], shapes[members], sizes[members]
        likeness = (shapes * unit(shapes.sum(0) - shapes)).sum(1)
        strays = np.array(
            [
                np.linalg.norm(poses[a : b + 1] - resting, axis=1).max()
                for a, b in zip(spans[:-1, 2], spans[1:, 0], strict=True)
            ]
        )
        quiet = strays < _QUIET * np.linalg.norm(way)
        core = max((last - start for start, last in runs(quiet)), default=0) + 1
        if core < 2 or quiet.mean() < 0.5 or np.median(likeness) < np.interp(core, _COUNTS, _LIKENESS):
            return None
        return _Proposal(spans + first, progress, first, sizes * likeness)

    def _mirrored(self, changes: Array) -> Array:
        return changes[..., self._mirror] * self._flips

    def _spans(self, progress: Array, origin: int) -> Array:
        """[excursion, (first, peak, last)]. One that the stretch's end cuts short counts if it is mostly there."""
        away = runs(progress > _BACK)
        spans = []
        for number, (first, end) in enumerate(away):
            peak = first + int(progress[first:end].argmax())
            if progress[peak] < _OUT:
                continue
            before, after = (
                (away[number - 1, 1] if number else 0),
                (away[number + 1, 0] if number + 1 < len(away) else len(progress)),
            )
            if first == 0 or end == len(progress):
                continue
            spans.append((_foot(progress, peak, first - 1, before), peak, _foot(progress, peak, end, after - 1)))
        found = np.array(spans, int).reshape(-1, 3)
        lengths_s = (found[:, 2] - found[:, 0]) / self._rate_hz
        return found[(_DURATION_S[0] <= lengths_s) & (lengths_s <= _DURATION_S[1])]

    def _paths(self, poses: Array, spans: Array) -> Array:
        """[excursion, sample, value] on the way out, at the peak, and on the way back."""
        first, peak, last = spans.T[..., None]
        return poses[
            np.hstack([first + _SAMPLES * (peak - first), peak, peak + _SAMPLES * (last - peak)]).round().astype(int)
        ]

    def _in_place(self, spans: Array) -> Array:
        """[excursion]: it is no step, and no turn on the spot."""
        first, peak, last = spans.T
        turned = (self._left[first] * self._left[last]).sum(1) < np.cos(_MOST_TURN_RAD)
        travel = np.linalg.norm(self._feet[last] - self._feet[first], axis=-1).max(1)
        lunged = self._hips[first, 1] - self._hips[peak, 1] > 0.12
        return self._free[peak] & ~turned & ((travel < 0.2) | lunged)

    def _near(self, spans: Array, alike: Array, own: int) -> Array:
        """The like excursions that no long pause parts from one of them."""
        members = np.flatnonzero(alike)
        parted = np.flatnonzero(spans[members[1:], 0] - spans[members[:-1], 2] > _LONGEST_PAUSE_S * self._rate_hz)
        return next(part for part in np.split(members, parted + 1) if own in part)


def _foot(progress: Array, peak: int, start: int, stop: int) -> int:
    """The first frame from `start` toward `stop` in which the progress has all but reached its lowest between them."""
    step = 1 if stop > peak else -1
    ahead = progress[min(start, stop) : max(start, stop) + 1][::step]
    low = max(ahead.min(), -_EDGE)
    frame = int((ahead <= low + _EDGE * (progress[peak] - low)).argmax())
    while frame + 1 < len(ahead) and ahead[frame] - ahead[frame + 1] > 0.015:
        frame += 1
    return start + step * frame


def _cycle(proposal: _Proposal, span: Array, every: int) -> Cycle:
    first, peak, last = span - proposal.origin
    progress = proposal.progress
    places = []
    for foot, share in ((first, _EDGE / 2), (first, 1 - _EDGE / 2), (last, 1 - _EDGE / 2), (last, _EDGE / 2)):
        level = progress[foot] + share * (progress[peak] - progress[foot])
        places.append(falls_to(-progress, -level, foot, peak))
    return Cycle(*((np.array(places) + proposal.origin) * every).tolist())
