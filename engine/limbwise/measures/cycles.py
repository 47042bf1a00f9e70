"""Sets of repetitions, from the motion's own cycle.

A repetition leaves a resting posture for a peak and comes back. Each pause in the motion proposes a rest, and the first
excursion from it a peak. Progress from the one toward the other, or in their mirror image, then shows the other
repetitions. The proposals that explain most motion win.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.geometry.rotations import unit
from limbwise.measures.postures import mirrored, postures
from limbwise.measures.signals import falls_to, runs, turning_points
from limbwise.measures.stretch import Stretch

_RATE_HZ = 15
_LEAST_EXCURSION = 0.26  # between postures: a thigh through 15 degrees, or a forearm through 25
_DURATION_S, _LONGEST_PAUSE_S = (0.5, 30.0), 20.0
# The following are shares of a set's usual excursion. They are wide, since a repetition in bad form counts too.
_SIZES = (0.35, 3.5)
_LONGEST_RATIO = 3.5  # in time
_BACK = 0.55  # of its own peak: a repetition comes back at least this far
_MIRROR_MARGIN = 0.15  # by which a posture must lie nearer to the mirror image, to be the other side's
_ASTRAY = 1.0  # of a repetition's own rest from the set's
_QUIET = 0.7  # how far the posture may stray between repetitions
_ACROSS = 0.2  # the least cosine that progress is reckoned with: a rise from a chair sets out across its way
_LEAST_COSINE = 0.45  # between a repetition's excursion and the set's
# The cosine between a set's typical path and the most like of its neighbours, by its count. Any lively motion does some two things alike.
_COUNTS, _LEAST_LIKENESS = (2, 3, 5), (0.95, 0.9, 0.85)
_STEADY = 0.8  # the cosine between neighbours from which on they count in full
_OTHER_EXERCISE = (0.85, 0.93)  # Paths are less alike than the first across a change, and more than the second beside it.
_SAMPLES = np.linspace(0, 1, 7)[1:-1]  # of the way out, and of the way back
_MOST_TURN_RAD, _MOST_TRAVEL, _LUNGE_DEPTH = np.radians(45), 0.14, 0.12  # of a repetition; lengths in body heights
_EDGE = 0.05  # of a repetition's excursion: it starts and ends this far out, and is at its peak from this far in
_STILL = 0.015  # progress in a frame


class Cycle(NamedTuple):
    """Places between the stretch's frames."""

    start: float
    arrival: float  # at the peak
    departure: float
    end: float


@dataclass(frozen=True)
class _Proposal:
    spans: Array  # [repetition, (first, peak, last)]
    scores: Array  # [repetition]: the length of its path, less as that is unlike the others'
    shapes: Array  # [repetition, value]: its path as a unit vector
    progress: Array  # [frame], from the frame `origin`
    origin: int


def find_sets(stretch: Stretch, free: Array) -> list[list[Cycle]]:
    """Among the frames that are `free` [frame]."""
    every = max(1, round(stretch.rate_hz / _RATE_HZ))
    proposals, sets = _Search(stretch, free, every).proposals(), []
    taken = np.zeros(len(free[::every]), bool)
    while proposals:
        best = proposals.pop(int(np.argmax([each.scores.sum() for each in proposals])))
        fits = np.array([taken[first:last].mean() < 0.25 for first, _, last in best.spans])
        if fits.all():
            for first, _, last in best.spans:
                taken[first:last] = True
            sets += ([_cycle(best, span, every) for span in part] for part in np.split(best.spans, _changes(best.shapes)))
        elif fits.mean() > 0.5 and fits.sum() > 2:
            proposals.append(replace(best, spans=best.spans[fits], scores=best.scores[fits], shapes=best.shapes[fits]))
    return sorted(sets)


class _Search:
    def __init__(self, stretch: Stretch, free: Array, every: int) -> None:
        self._postures, self._free, self._rate_hz = postures(stretch)[::every], free[::every], stretch.rate_hz / every
        self._speeds = np.linalg.norm(np.gradient(self._postures, axis=0), axis=1)
        self._travelled = self._speeds.cumsum()
        self._joints = stretch.xyz_m[::every] / stretch.height_m

    def proposals(self) -> list[_Proposal]:
        speeds, padded = self._speeds, np.pad(self._speeds, 1, constant_values=np.inf)
        found: list[_Proposal] = []
        tried: dict[int, list[int]] = {}  # by a peak's frame: the rests that have led to it
        for rest in np.flatnonzero((speeds <= padded[:-2]) & (speeds < padded[2:]) & self._free).tolist():
            if (peak := self._first_peak(rest)) is None:
                continue
            rests = tried.setdefault(peak, [])
            distances = np.linalg.norm(self._postures[[peak, *rests]] - self._postures[rest], axis=1)
            if (distances[1:] < 0.2 * distances[0]).any():
                continue
            rests.append(rest)
            if proposal := self._grown(rest, peak):
                found.append(proposal)
                for first, top, _ in proposal.spans.tolist():
                    for frame in range(top - 2, top + 3):
                        tried.setdefault(frame, []).append(first)
        return found

    def _first_peak(self, rest: int) -> int | None:
        ahead = self._postures[rest : rest + round(_DURATION_S[1] * self._rate_hz)]
        distances = np.linalg.norm(ahead - ahead[0], axis=1)
        farthest = np.maximum.accumulate(distances)
        back = (farthest > _LEAST_EXCURSION) & (distances < _BACK * farthest)
        return rest + int(distances[: back.argmax()].argmax()) if back.any() else None

    def _grown(self, rest: int, peak: int) -> _Proposal | None:
        """Looks only as far as the set goes, so that the time grows as the video does."""
        pause = round(_LONGEST_PAUSE_S * self._rate_hz)
        reach = pause + 2 * (peak - rest)
        first, end = max(rest - reach, 0), peak + reach
        while proposal := self._proposal(rest, peak, first, end):
            earlier = first > 0 and proposal.spans[0, 0] - first < reach - (peak - rest)
            later = end < len(self._postures) and end - proposal.spans[-1, 2] < reach - 2 * (peak - rest)
            if not (earlier or later):
                break
            first, end = max(first - earlier * (end - first), 0), end + later * (end - first)
        return proposal

    def _proposal(self, rest: int, peak: int, first: int, end: int) -> _Proposal | None:
        window, resting = self._postures[first:end], self._postures[rest]
        way = self._postures[peak] - resting
        for _ in range(2):  # The second round has the set's middle repetition in place of its first.
            progress, other_side = _progress(window, resting, way)
            spans, size = self._spans(progress), np.linalg.norm(way)
            if len(spans) < 2:
                return None
            starts, peaks, ends = spans.T[..., None]
            frames = np.hstack(
                [starts + _SAMPLES * (peaks - starts), peaks, peaks + _SAMPLES * (ends - peaks), starts, ends]
            )
            paths = window[frames.round().astype(int)]
            paths = np.where(other_side[peaks, None], mirrored(paths), paths)
            rests, unclosed = paths[:, -2:].mean(1), np.linalg.norm(paths[:, -1] - paths[:, -2], axis=1)
            paths = paths[:, :-2] - rests[:, None]
            ways = paths[:, len(_SAMPLES)]
            sizes = np.linalg.norm(ways, axis=1)
            alike = (unit(ways) @ unit(way) > _LEAST_COSINE) & (sizes < _SIZES[1] * size) & (unclosed < sizes)
            alike &= (np.linalg.norm(rests - resting, axis=1) < _ASTRAY * size) & self._in_place(spans + first)
            lengths = spans[:, 2] - spans[:, 0]
            alike &= lengths < _LONGEST_RATIO * np.median(lengths[alike] if alike.any() else 0)
            members = self._one_set(spans, alike, int(np.abs(spans[:, 1] + first - peak).argmin()))
            if len(members) < 2:
                return None
            resting, way = np.median(rests[members], 0), np.median(ways[members], 0)
            if np.linalg.norm(way) < _LEAST_EXCURSION:
                return None
        spans, shapes = spans[members], unit(paths[members].reshape(len(members), -1))
        neighbours = np.pad((shapes[1:] * shapes[:-1]).sum(1), 1, "edge")
        next_but_one = np.pad((shapes[2:] * shapes[:-2]).sum(1), 2)[: len(shapes) + 2]
        likeness = np.max([neighbours[1:], neighbours[:-1], next_but_one[2:], next_but_one[:-2]], 0)
        strays = _from_line(window, resting, mirrored(resting) - resting) / np.linalg.norm(way)
        quiet = np.array(
            [
                strays[last : max(start, last) + 1].max() < _QUIET
                for last, start in zip(spans[:-1, 2], spans[1:, 0], strict=True)
            ]
        )
        in_a_row = np.diff(runs(quiet)).max(initial=0) + 1
        if quiet.mean() < 0.5 or np.median(likeness) < np.interp(in_a_row, _COUNTS, _LEAST_LIKENESS):
            return None
        # From a posture half way, every other excursion would be another motion.
        steadiness = (np.maximum(neighbours[1:], neighbours[:-1]) / _STEADY).clip(0, 1) ** 3
        travelled = self._travelled[spans + first]
        travelled[:-1, 2] = np.where(quiet, travelled[1:, 0], travelled[:-1, 2])
        return _Proposal(spans + first, (travelled[:, 2] - travelled[:, 0]) * steadiness, shapes, progress, first)

    def _spans(self, progress: Array) -> Array:
        """[excursion, (first, peak, last)]. Two peaks with no real return between them are one."""
        points = turning_points(progress, _SIZES[0])
        points = points[1:] if len(points) > 1 and progress[points[0]] > progress[points[1]] else points
        spans: list[list[int]] = []
        for first, peak, last in zip(points[::2], points[1::2], points[2::2], strict=False):
            if spans and progress[first] > _BACK * min(progress[peak], progress[spans[-1][1]]):
                spans[-1][1:] = max(peak, spans[-1][1], key=progress.__getitem__), last
            else:
                spans.append([first, peak, last])
        found = np.array(
            [
                (_foot(progress, peak, first), peak, _foot(progress, peak, last))
                for first, peak, last in spans
                if max(progress[first], progress[last]) < _BACK * progress[peak]
            ],
            int,
        ).reshape(-1, 3)
        lengths_s = (found[:, 2] - found[:, 0]) / self._rate_hz
        return found[(_DURATION_S[0] <= lengths_s) & (lengths_s <= _DURATION_S[1])]

    def _in_place(self, spans: Array) -> Array:
        """[excursion]: it is no step, and no turn on the spot. Lunges may travel."""
        first, peak, last = self._joints[spans.T]
        lefts = [unit(each[:, sk.LEFT_HIP] - each[:, sk.RIGHT_HIP]) for each in (first, last)]
        turned = (lefts[0] * lefts[1]).sum(1) < np.cos(_MOST_TURN_RAD)
        stayed = np.linalg.norm((last - first)[:, [sk.PELVIS, *sk.ANKLES]], axis=-1).mean(1) < _MOST_TRAVEL
        return self._free[spans[:, 1]] & ~turned & (stayed | ((first - peak)[:, sk.PELVIS, 1] > _LUNGE_DEPTH))

    def _one_set(self, spans: Array, alike: Array, own: int) -> Array:
        """The like excursions that no long pause parts from `own`."""
        members = np.flatnonzero(alike)
        parted = np.flatnonzero(spans[members[1:], 0] - spans[members[:-1], 2] > _LONGEST_PAUSE_S * self._rate_hz)
        return next((part for part in np.split(members, parted + 1) if own in part), members[:0])


def _changes(shapes: Array) -> list[int]:
    """Where one exercise gives way to another that begins from the same rest."""
    changes = []
    for place in range(2, len(shapes) - 1):
        cosines = shapes[place - 2 : place + 2] @ shapes[place - 2 : place + 2].T
        if cosines[:2, 2:].max() < _OTHER_EXERCISE[0] and min(cosines[0, 1], cosines[2, 3]) > _OTHER_EXERCISE[1]:
            changes.append(place)
    return changes


def _from_line(points: Array, start: Array, way: Array) -> Array:
    """[point]: the distance from the line that runs from `start` by `way`."""
    offsets = points - start
    along = offsets @ way
    share = (along / max(way @ way, 1e-9)).clip(0, 1)
    return np.sqrt((np.einsum("ij,ij->i", offsets, offsets) - 2 * share * along + share**2 * (way @ way)).clip(0))


def _progress(window: Array, resting: Array, way: Array) -> tuple[Array, Array]:
    """[frame]: 0 at rest and 1 at the peak; and whether that is in the mirror image.

    It is the geometric mean of the distance from rest and of its part along the way, so that an excursion in a somewhat
    different direction shows, and one across the way counts for less.
    """
    own, other = _from_line(window, resting, way), _from_line(window, mirrored(resting), mirrored(way))
    other_side = other < own - _MIRROR_MARGIN * np.linalg.norm(way)
    offsets = window - resting
    offsets[other_side] = mirrored(window[other_side]) - resting
    distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    along = np.maximum(offsets @ way / np.linalg.norm(way), _ACROSS * distances)
    return np.sqrt(along * distances / (way @ way)), other_side


def _foot(progress: Array, peak: int, trough: int) -> int:
    """Where the way down from a peak toward a trough ends. A pause may lie between that and the trough."""
    step = 1 if trough > peak else -1
    level = progress[trough] + 0.3 * (progress[peak] - progress[trough])
    frame = round(falls_to(progress, level, peak, trough))
    while frame != trough and progress[frame] - progress[frame + step] > _STILL:
        frame += step
    return frame


def _cycle(proposal: _Proposal, span: Array, every: int) -> Cycle:
    first, peak, last = span - proposal.origin
    falling, places = -proposal.progress, []
    for foot, share in ((first, _EDGE), (first, 1 - _EDGE), (last, 1 - _EDGE), (last, _EDGE)):
        places.append(falls_to(falling, falling[foot] + share * (falling[peak] - falling[foot]), foot, peak))
    return Cycle(*((np.array(places) + proposal.origin) * every).tolist())
