"""Tracking everyone by detection. Left alone, the network follows whoever enters its crop.

So each detection goes to the person whose path, size and colours it fits best, by the Hungarian algorithm.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from limbwise.assignment import cheapest_pairs
from limbwise.detection.detector import Crop, Detection, Detector
from limbwise.detection.search import people_in, prominence, regions_of
from limbwise.media.picture import Picture
from limbwise.tracking.erasing import without
from limbwise.tracking.motion_proposals import MotionProposals
from limbwise.tracking.tracklet import Observation, Tracklet


@dataclass(frozen=True)
class TrackerSettings:
    close_sides: float = 0.45  # People this near each other may be mistaken, and are detected together.
    close_every_s: float = 0.09
    tiled_every_s: float = 5.0  # A search in tiles finds those who are far and small.
    tiled_if_lost_s: float = 0.5
    least_score: float = 0.4  # of the person detector
    newcomer_presence: float = 0.9
    newcomer_confidence: float = 0.62
    newcomer_overlap: float = 0.25  # With more of its joints on someone, a detection is likely a second one of them.
    unmatched_nats: float = 40
    most_people: int = 24  # in view at once
    most_remembered: int = 32  # of those who have gone


_SETTINGS = TrackerSettings()


class Tracker:
    """People are known by their places in `tracklets`."""

    def __init__(
        self, detector: Detector, first: list[Observation], time_s: float, search_every_s: float, thorough: bool
    ) -> None:
        """`first` is everyone at `time_s`. If `thorough`, each search for newcomers is tiled, and some finely."""
        self.tracklets, self._detector = [Tracklet(seen, time_s) for seen in first], detector
        self._search_every_s, self._thorough, self._fine_s = search_every_s, thorough, time_s
        self._tiled_every_s = search_every_s if thorough else _SETTINGS.tiled_every_s
        self._searched_s = self._tiled_s = time_s
        self._moving = MotionProposals()
        self._moving.crops(first[0].picture, [one.detection.xy_px for one in first])
        self._tried_s: dict[int, float] = {}
        self._present, self._gone = list(range(len(first))), list[int]()

    def step(
        self, picture: Picture, time_s: float, due: Collection[int], anywhere: bool = False
    ) -> dict[int, Observation | None]:
        """Those who are `due`, those close to them, and whoever a search finds. Person 0 is never given up."""
        present = [index for index in self._present if index == 0 or not self.tracklets[index].gone(time_s)]
        self._gone += [index for index in self._present if index not in present and self.tracklets[index].confirmed]
        del self._gone[: -_SETTINGS.most_remembered]
        tried = [index for index in present if index in due or self._close_to(index, due, time_s)]
        self._tried_s |= dict.fromkeys(tried, time_s)
        own: dict[int, Observation] = {}
        for index in sorted(tried, key=lambda index: -self.tracklets[index].lowest_px):
            tracklet, sure = (
                self.tracklets[index],
                [
                    one
                    for at, one in own.items()
                    if self.tracklets[at].confirmed and self.tracklets[at].accepts(one, time_s)
                ],
            )
            masks = (one.detection.mask() for one in sure if tracklet.may_be_behind(one.detection.xy_px, time_s))
            if seen := tracklet.detect(self._detector, without(picture, masks), time_s):
                own[index] = seen
        found = self._assigned(own, [], present, time_s, anywhere)
        missed, others = 0 in tried and 0 not in found, []
        if missed or anywhere or abs(time_s - self._searched_s) > self._search_every_s:
            others = self._search(
                picture, time_s, found, [index for index in present if index not in tried], missed, anywhere
            )
            found = self._assigned(own, others, present + self._gone, time_s, anywhere)
        for seen in others:
            if len(present) < _SETTINGS.most_people and _is_new(seen, found.values()):
                found[len(self.tracklets)] = seen
                self.tracklets.append(Tracklet(seen, time_s, confirmed=False))
        for index, seen in found.items():
            self.tracklets[index].update(seen, time_s, anywhere)
        for index in set(tried) - set(found):
            self.tracklets[index].miss()
        self._present, self._gone = sorted({*present, *found}), [index for index in self._gone if index not in found]
        return dict.fromkeys(tried) | found

    def _close_to(self, index: int, due: Collection[int], time_s: float) -> bool:
        """In front of someone who is due, they are detected each time, to be painted out."""
        xy_px = self.tracklets[index].last.detection.xy_px
        if not self.tracklets[index].lost and any(self.tracklets[each].may_be_behind(xy_px, time_s) for each in due):
            return True
        if abs(time_s - self._tried_s.get(index, np.inf)) < _SETTINGS.close_every_s:
            return False
        own, crops = self.tracklets[index].expected(time_s), (self.tracklets[each].expected(time_s) for each in due)
        return any(
            np.linalg.norm(own.centre_px - crop.centre_px) < _SETTINGS.close_sides * max(own.side_px, crop.side_px)
            for crop in crops
        )

    def _assigned(
        self, own: dict[int, Observation], others: list[Observation], people: list[int], time_s: float, anywhere: bool
    ) -> dict[int, Observation]:
        """`own` were seen in each person's own crop. Several may show one person, who is given out only once."""
        groups: list[dict[int, Observation]] = []
        for index, seen in [*own.items(), *enumerate(others, len(self.tracklets))]:
            group = next((each for each in groups if any(seen.is_same_as(one) for one in each.values())), {})
            groups += [] if group else [group]
            group[index] = seen
        choices = [[group.get(index) or next(iter(group.values())) for group in groups] for index in people]
        costs = np.array([
            [self.tracklets[index].cost(seen, time_s, seen is own.get(index), anywhere) for seen in row]
            for index, row in zip(people, choices, strict=True)
        ])  # fmt: skip
        pairs = cheapest_pairs(costs, _SETTINGS.unmatched_nats)
        return {people[row]: choices[row][at] for row, at in pairs}

    def _search(
        self,
        picture: Picture,
        time_s: float,
        found: dict[int, Observation],
        resting: list[int],
        missed: bool,
        anywhere: bool,
    ) -> list[Observation]:
        tiled = anywhere or abs(time_s - self._tiled_s) > (_SETTINGS.tiled_if_lost_s if missed else self._tiled_every_s)
        self._searched_s, self._tiled_s = time_s, time_s if tiled else self._tiled_s
        fine = self._thorough and abs(time_s - self._fine_s) > _SETTINGS.tiled_every_s
        self._fine_s, expected = time_s if fine else self._fine_s, self.tracklets[0].expected(time_s)
        regions = [Crop(expected.x_px, expected.y_px, 2 * expected.side_px)] * missed + regions_of(picture, tiled, fine)
        known = [seen.detection.crop for seen in found.values()]
        known += [self.tracklets[index].expected(time_s) for index in resting if not self.tracklets[index].lost]
        people = [self.tracklets[index].last for index in resting] + list(found.values())
        moving = self._moving.crops(picture, [one.detection.xy_px for one in people])
        detections = people_in(self._detector, picture, regions, _SETTINGS.least_score, known, moving)
        return [Observation.of(picture, one) for one in detections]


def everyone_beside(detector: Detector, picture: Picture, detection: Detection, fine: bool) -> list[Observation]:
    """Someone, and whoever else a search in tiles finds."""
    people, regions = [Observation.of(picture, detection)], regions_of(picture, True, fine)
    found = people_in(detector, picture, regions, _SETTINGS.least_score, [detection.crop])
    for one in sorted(found, key=prominence, reverse=True):
        if _is_new(seen := Observation.of(picture, one), people):
            people.append(seen)
    return people[: _SETTINGS.most_people]


def _is_new(seen: Observation, known: Iterable[Observation]) -> bool:
    sure = seen.mean_confidence > _SETTINGS.newcomer_confidence
    return bool(sure and seen.detection.presence > _SETTINGS.newcomer_presence) and not any(
        one.is_same_as(seen, _SETTINGS.newcomer_overlap) for one in known
    )
