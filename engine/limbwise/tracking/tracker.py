"""Staying with one person. Left alone, the network follows whoever enters its crop."""

from collections import deque

import numpy as np

from limbwise.arrays import Array
from limbwise.tracking.reidentification import colours_of, likeness
from limbwise.detection.detector import Crop, Detector, Detection
from limbwise.detection.search import PRESENT, people_in, regions_of
from limbwise.media.picture import Picture

# One person's colours are some 0.85 alike or more from frame to frame; two people's seldom 0.7.
_ALIKE, _ALIKE_ELSEWHERE, _ALIKE_AFTER_LOSS, _GONE_S = 0.5, 0.65, 0.76, 0.4
_TWIN, _BENEFIT_OF_DOUBT = 0.9, 0.06  # Colours cannot tell twins apart; only their paths can.
_MEMORY_S, _MOST_BYSTANDERS, _CENSUS_EVERY_S = 5.0, 16, 1.0
_SHRINK_PER_S, _MOST_SLACK = 0.3, 1.5
_REFRAME_SIDES = 0.08  # how far the crop may be off before the network is asked again
_REACH_SIDES, _REACH_SIDES_PER_S = 0.35, 1.3
_TILES_EVERY_S, _TILED_CENSUS_EVERY = 0.5, 5

Seen = tuple[Detection, Array]
"""Someone, and the colours that they wear."""


class Tracker:
    """Follows time forwards or backwards."""

    def __init__(self, detector: Detector, picture: Picture, detection: Detection, time_s: float) -> None:
        self._detector = detector
        self._first = self._usual = colours_of(picture, detection)
        self._bystanders: deque[Array] = deque(maxlen=_MOST_BYSTANDERS)
        self._known_s, self._census_s, self._censuses = 0.1, np.inf, 0
        self._crop, self._velocity_px_s = detection.crop, np.zeros(2)
        self._seen_s = self._tiled_s = time_s
        self._lost = self._mirrored = False

    def see(self, picture: Picture, time_s: float) -> Detection | None:
        elapsed_s = time_s - self._seen_s
        x_px, y_px = self._crop.centre_px + self._velocity_px_s * np.clip(elapsed_s, -0.5, 0.5)
        expected = self._crop._replace(x_px=x_px, y_px=y_px)
        # The longer the subject is gone, the likelier someone else stands where they were.
        least = float(np.interp(abs(elapsed_s) * self._lost, (0, _GONE_S), (_ALIKE, _ALIKE_AFTER_LOSS)))
        seen = self._track(picture, expected, least) or self._search(picture, expected, time_s, least)
        self._lost = seen is None
        if seen is None:
            return None
        detection, colours = seen
        step_px, blend = detection.crop.centre_px - self._crop.centre_px, min(1.0, abs(elapsed_s) / 0.15)
        self._velocity_px_s = (1 - blend) * self._velocity_px_s + blend * step_px / (elapsed_s or np.inf)
        self._learn(colours, time_s)
        if abs(time_s - self._census_s) > _CENSUS_EVERY_S:
            self._census(picture, detection.crop, time_s)
        # The crop shrinks only slowly: one that cuts off a limb never regains it.
        least_side_px = min(
            self._crop.side_px * np.exp(-_SHRINK_PER_S * abs(elapsed_s)), _MOST_SLACK * detection.crop.side_px
        )
        self._crop = detection.crop._replace(side_px=max(detection.crop.side_px, least_side_px))
        self._seen_s = self._tiled_s = time_s
        return detection

    def _learn(self, colours: Array, time_s: float) -> None:
        """The subject's usual colours change slowly, so that a few wrong frames do not redefine them."""
        step_s = min(abs(time_s - self._seen_s), 0.1)
        self._known_s = min(self._known_s + step_s, _MEMORY_S)
        self._usual = self._usual + step_s / self._known_s * (colours - self._usual)

    def _census(self, picture: Picture, subject: Crop, time_s: float) -> None:
        """Whoever is seen beside the subject is not the subject. Those who are far and small are in no hurry."""
        regions = regions_of(picture, tiled=self._censuses % _TILED_CENSUS_EVERY == 0)
        self._census_s, self._censuses = time_s, self._censuses + 1
        for other in people_in(self._detector, picture, regions, 0.5, besides=subject):
            if likeness(colours := colours_of(picture, other), self._usual) < _TWIN:
                self._bystanders.append(colours)

    def _likeness(self, colours: Array) -> float:
        """0 for someone who is more like a bystander."""
        own = max(likeness(colours, self._first), likeness(colours, self._usual))
        return 0 if any(likeness(colours, other) > own + _BENEFIT_OF_DOUBT for other in self._bystanders) else own

    def _likest(self, picture: Picture, people: list[Detection], least: float) -> Seen | None:
        seen = [(one, colours_of(picture, one)) for one in people if one.presence > PRESENT]
        best = max(seen, key=lambda one: self._likeness(one[1]), default=None)
        return best if best and self._likeness(best[1]) > least else None

    def _track(self, picture: Picture, expected: Crop, least: float) -> Seen | None:
        self._mirrored = not self._mirrored  # Every other look is in a mirror, so that the network's biases cancel.
        detection = self._detector.look(picture, expected, self._mirrored)
        off_centre = np.linalg.norm(detection.crop.centre_px - expected.centre_px) / expected.side_px
        growth = detection.crop.side_px / expected.side_px - 1
        if detection.presence > PRESENT and max(off_centre, growth / 2) > _REFRAME_SIDES:
            crop = detection.crop._replace(side_px=max(detection.crop.side_px, expected.side_px))
            detection = self._detector.look(picture, crop, self._mirrored)
        return self._likest(picture, [detection], least)

    def _search(self, picture: Picture, expected: Crop, time_s: float, least: float) -> Seen | None:
        tiled = abs(time_s - self._tiled_s) > _TILES_EVERY_S  # A small person may come back anywhere.
        self._tiled_s = time_s if tiled else self._tiled_s
        regions = regions_of(picture, tiled)
        people = people_in(
            self._detector, picture, [Crop(expected.x_px, expected.y_px, 2 * expected.side_px), *regions], 0.4
        )
        reach_px = expected.side_px * (_REACH_SIDES + _REACH_SIDES_PER_S * abs(time_s - self._seen_s))
        near = [one for one in people if np.linalg.norm(one.crop.centre_px - expected.centre_px) < reach_px]
        return self._likest(picture, near, max(least, _ALIKE_ELSEWHERE))
