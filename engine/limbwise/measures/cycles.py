"""Sets of repetitions, from the motion's own cycle.

A repetition leaves a resting posture for a peak and comes back. Each pause in the motion proposes a rest, and the first
excursion from it a displacement in posture space. The like excursions before and after make a set, and the sets that
explain most motion win.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.geometry.rotations import unit
from limbwise.measures.excursions import BACK, Excursions, from_line
from limbwise.measures.postures import lifts_limbs, mirrored, postures
from limbwise.measures.signals import falls_to, runs
from limbwise.measures.stretch import Stretch

_RATE_HZ = 15
_LEAST_DISPLACEMENT = 0.26  # between postures: a thigh through 15 degrees, or a forearm through 25
_DURATION_S, _LONGEST_PAUSE_S = (0.5, 30.0), 20.0
_MOST_TURN_RAD, _MOST_TRAVEL, _LUNGE_DEPTH = np.radians(45), 0.14, 0.12  # of a repetition; lengths in body heights
# A repetition in bad form counts too, so these limits on how one may differ from its set are wide.
_LARGEST, _LONGEST = 3.5, 3.5  # over the set's displacement, and over its usual time
# The distance of its rest from the set's, and of the postures between repetitions, over the set's displacement.
_ASTRAY, _QUIET = 1.0, 0.7
_LEAST_COSINES = (0.5, 0.3)  # of its displacement with the set's: the second if it takes about the usual time
_SAME_TIME = 1.7  # as a ratio
# The least cosine between a typical path and the most like of its neighbours, by the count. Any lively motion does some
# two things alike.
_COUNTS, _LEAST_LIKENESS = (2, 3, 5), (0.95, 0.9, 0.85)
_NEIGHBOURS = 3  # on each side
_STEADY = 0.8  # the cosine between neighbours from which on a set explains its motion in full
_OTHER_EXERCISE = (
    0.85,
    0.93,
)  # Paths are less alike than the first across a change, and more than the second beside it.
_TIE = 0.6  # of a repetition
_EDGE = 0.05  # of the displacement: a repetition starts and ends this far out, and is at its peak from this far in


class Cycle(NamedTuple):
    """Places between the stretch's frames."""

    start: float
    arrival: float  # at the peak
    departure: float
    end: float


@dataclass(frozen=True)
class _Proposal:
    found: Excursions
    origin: int  # the frame that is its frame 0
    scores: Array  # [repetition]: how much motion it explains

    @property
    def spans(self) -> Array:
        return self.found.spans + self.origin


def find_sets(stretch: Stretch, free: Array) -> list[list[Cycle]]:
    """Among the frames that are `free` [frame]."""
    every = max(1, round(stretch.rate_hz / _RATE_HZ))
    if len(free[::every]) < 2:
        return []
    search, sets = _Search(stretch, free, every), []
    proposals, unexplained = search.proposals(), search.speeds.copy()
    while proposals:
        best = proposals.pop(int(np.argmax([each.scores.sum() for each in proposals])))
        spans = [slice(first, last) for first, _, last in best.spans]
        fits = np.array([unexplained[span].sum() > 0.75 * search.speeds[span].sum() for span in spans])
        if fits.all():
            for span in spans:
                unexplained[span] = 0
            parts = np.split(best.found.spans, _changes(_shapes(best.found)))
            sets += [[_cycle(best, span, every) for span in part] for part in parts]
        elif fits.mean() > 0.5 and fits.sum() > 2:
            proposals.append(_Proposal(best.found.only(fits), best.origin, best.scores[fits]))
    return sorted(sets)


class _Search:
    def __init__(self, stretch: Stretch, free: Array, every: int) -> None:
        self._postures, self._free, self._rate_hz = postures(stretch)[::every], free[::every], stretch.rate_hz / every
        self._joints = stretch.xyz_m[::every] / stretch.height_m
        self.speeds = np.linalg.norm(np.gradient(self._postures, axis=0), axis=1)
        self._travelled = self.speeds.cumsum()

    def proposals(self) -> list[_Proposal]:
        padded = np.pad(self.speeds, 1, constant_values=np.inf)
        found: list[_Proposal] = []
        tried: dict[int, list[int]] = {}  # by a peak's frame: the rests that have led to it
        for rest in np.flatnonzero((self.speeds <= padded[:-2]) & (self.speeds < padded[2:]) & self._free).tolist():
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
        back = (farthest > _LEAST_DISPLACEMENT) & (distances < BACK * farthest)
        return rest + int(distances[: back.argmax()].argmax()) if back.any() else None

    def _grown(self, rest: int, peak: int) -> _Proposal | None:
        """Looks only as far as the set goes, so that the time grows as the video does."""
        pause = round(_LONGEST_PAUSE_S * self._rate_hz)
        first, end = max(rest - pause - 2 * (peak - rest), 0), peak + pause + 3 * (peak - rest)
        while proposal := self._proposal(rest, peak, slice(first, end)):
            earlier = first > 0 and proposal.spans[0, 0] - first < pause
            later = end < len(self._postures) and end - proposal.spans[-1, 2] < pause
            if not (earlier or later):
                break
            first, end = max(first - earlier * (end - first), 0), end + later * (end - first)
        return proposal

    def _proposal(self, rest: int, peak: int, frames: slice) -> _Proposal | None:
        window, resting, displacement = (
            self._postures[frames],
            self._postures[rest],
            self._postures[peak] - self._postures[rest],
        )
        for _ in range(2):  # The second round has the set's middle repetition in place of the one that proposed it.
            found = Excursions.of(window, resting, displacement)
            possible = self._possible(found.spans + frames.start)
            if possible.sum() < 2:
                return None
            own = int(np.abs(found.spans[:, 1] + frames.start - peak).argmin())
            found = found.only(self._one_set(found.spans, _alike(found, possible, resting, displacement), own))
            if len(found.spans) < 2:
                return None
            resting, displacement = np.median(found.rests, 0), np.median(found.displacements, 0)
            if np.linalg.norm(displacement) < _LEAST_DISPLACEMENT:
                return None
        strays = from_line(window, resting, mirrored(resting) - resting) / np.linalg.norm(displacement)
        pauses = zip(found.spans[:-1, 2], found.spans[1:, 0], strict=True)
        quiet = np.array([strays[last : max(first, last) + 1].max() < _QUIET for last, first in pauses])
        with_next, with_any = _similarities(_shapes(found))
        in_a_row = np.diff(runs(quiet)).max(initial=0) + 1
        if quiet.mean() < 0.5 or np.median(with_any) < np.interp(in_a_row, _COUNTS, _LEAST_LIKENESS):
            return None
        start, _, end = self._travelled[found.spans.T + frames.start]
        end[:-1] = np.where(quiet, start[1:], end[:-1])
        # Seen from half way, every other excursion is another motion. Seen from the peak, pauses make some last long.
        lengths = found.spans[:, 2] - found.spans[:, 0]
        steadiness = np.clip(np.median(with_next) / _STEADY, 0, 1) ** 3 * np.minimum(
            _SAME_TIME * np.percentile(lengths, 25) / lengths, 1
        )
        # Where a clip ends half way, the rest and the peak could trade places. The straighter one is then the rest.
        return _Proposal(
            found, frames.start, (end - start) * steadiness * (1 + _TIE * lifts_limbs(displacement) / len(start))
        )

    def _possible(self, spans: Array) -> Array:
        """[excursion]: it is no twitch, no step and no turn on the spot. Lunges may travel."""
        first, peak, last = self._joints[spans.T]
        lefts = [unit(each[:, sk.LEFT_HIP] - each[:, sk.RIGHT_HIP]) for each in (first, last)]
        turned = (lefts[0] * lefts[1]).sum(1) < np.cos(_MOST_TURN_RAD)
        stayed = np.linalg.norm((last - first)[:, [sk.PELVIS, *sk.ANKLES]], axis=-1).mean(1) < _MOST_TRAVEL
        lunged, lengths_s = (first - peak)[:, sk.PELVIS, 1] > _LUNGE_DEPTH, (spans[:, 2] - spans[:, 0]) / self._rate_hz
        return self._free[spans[:, 1]] & ~turned & (stayed | lunged) & (lengths_s == lengths_s.clip(*_DURATION_S))

    def _one_set(self, spans: Array, alike: Array, own: int) -> Array:
        """The like excursions that no long pause parts from `own`."""
        members = np.flatnonzero(alike)
        parted = np.flatnonzero(spans[members[1:], 0] - spans[members[:-1], 2] > _LONGEST_PAUSE_S * self._rate_hz)
        return next((part for part in np.split(members, parted + 1) if own in part), members[:0])


def _alike(found: Excursions, possible: Array, resting: Array, displacement: Array) -> Array:
    """[excursion]."""
    size, sizes, lengths = (
        np.linalg.norm(displacement),
        np.linalg.norm(found.displacements, axis=1),
        found.spans[:, 2] - found.spans[:, 0],
    )
    sound = possible & (sizes < _LARGEST * size) & (np.linalg.norm(found.ends[:, 1] - found.ends[:, 0], axis=1) < sizes)
    sound &= np.linalg.norm(found.rests - resting, axis=1) < _ASTRAY * size
    cosines = unit(found.displacements) @ unit(displacement)
    same_way = sound & (cosines > _LEAST_COSINES[0])
    if not same_way.any():
        return same_way
    ratios = lengths / np.median(lengths[same_way])
    in_time = np.abs(np.log(ratios)) < np.log(_SAME_TIME)
    return same_way & (ratios < _LONGEST) | sound & in_time & (cosines > _LEAST_COSINES[1])


def _shapes(found: Excursions) -> Array:
    return unit(found.paths.reshape(len(found.paths), -1))


def _similarities(shapes: Array) -> tuple[Array, Array]:
    """[repetition]: the cosine with the more like of the two beside it, and with the most like of its neighbours."""
    by_distance = []
    for apart in range(1, min(_NEIGHBOURS + 1, len(shapes))):
        cosines = np.pad((shapes[apart:] * shapes[:-apart]).sum(1), apart)
        by_distance.append(np.maximum(cosines[apart:], cosines[:-apart]))
    return by_distance[0], np.max(by_distance, 0)


def _changes(shapes: Array) -> list[int]:
    """Where one exercise gives way to another that begins from the same rest."""
    changes = []
    for place in range(2, len(shapes) - 1):
        cosines = shapes[place - 2 : place + 2] @ shapes[place - 2 : place + 2].T
        if cosines[:2, 2:].max() < _OTHER_EXERCISE[0] and min(cosines[0, 1], cosines[2, 3]) > _OTHER_EXERCISE[1]:
            changes.append(place)
    return changes


def _cycle(proposal: _Proposal, span: Array, every: int) -> Cycle:
    (first, peak, last), falling, places = span, -proposal.found.progress, []
    for foot, share in ((first, _EDGE), (first, 1 - _EDGE), (last, 1 - _EDGE), (last, _EDGE)):
        places.append(falls_to(falling, falling[foot] + share * (falling[peak] - falling[foot]), foot, peak))
    return Cycle(*((np.array(places) + proposal.origin) * every).tolist())
