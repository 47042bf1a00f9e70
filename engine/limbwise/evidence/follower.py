"""Staying with one person. Left alone, the network follows whoever enters its crop."""

from collections import deque

import numpy as np

from limbwise.arrays import Array
from limbwise.evidence.clothing import colours_of, likeness
from limbwise.evidence.detector import Crop, Detector, Sighting
from limbwise.evidence.subject import PRESENT, people_in, regions_of
from limbwise.media.picture import Picture

# One person's colours are some 0.85 alike or more from frame to frame; two people's seldom 0.7.
_ALIKE, _ALIKE_ELSEWHERE, _ALIKE_AFTER_LOSS, _GONE_S = 0.5, 0.65, 0.76, 0.4
_TWIN, _BENEFIT_OF_DOUBT = 0.9, 0.06  # Colours cannot tell twins apart; only their paths can.
_MEMORY_S, _MOST_BYSTANDERS, _CENSUS_EVERY_S = 5.0, 16, 1.0
_SHRINK_PER_S, _MOST_SLACK = 0.3, 1.5
_REFRAME_SIDES = 0.08  # how far the crop may be off before the network is asked again
_REACH_SIDES, _REACH_SIDES_PER_S = 0.35, 1.3
_TILES_EVERY_S = 0.5


class Follower:
    """Follows time forwards or backwards."""

    def __init__(self, detector: Detector, picture: Picture, sighting: Sighting, time_s: float) -> None:
        self._detector = detector
        self._first = self._usual = colours_of(picture, sighting)
        self._bystanders: deque[Array] = deque(maxlen=_MOST_BYSTANDERS)
        self._known_s, self._census_s = 0.1, np.inf
        self._crop, self._least_side_px, self._velocity_px_s = sighting.crop, 0.0, np.zeros(2)
        self._seen_s = self._tiled_s = time_s
        self._lost = self._mirrored = False

    def see(self, picture: Picture, time_s: float) -> Sighting | None:
        elapsed_s = time_s - self._seen_s
        x_px, y_px = self._crop.centre_px + self._velocity_px_s * np.clip(elapsed_s, -0.5, 0.5)
        expected = self._crop._replace(x_px=x_px, y_px=y_px)
        # The longer the subject is gone, the likelier someone else stands where they were.
        least = float(np.interp(abs(elapsed_s) * self._lost, (0, _GONE_S), (_ALIKE, _ALIKE_AFTER_LOSS)))
        sighting = self._track(picture, expected, least) or self._search(picture, expected, time_s, least)
        self._lost = sighting is None
        if sighting:
            step_px, blend = sighting.crop.centre_px - self._crop.centre_px, min(1.0, abs(elapsed_s) / 0.15)
            self._velocity_px_s = (1 - blend) * self._velocity_px_s + blend * step_px / (elapsed_s or np.inf)
            self._learn(picture, sighting, time_s)
            self._least_side_px = self._crop.side_px * np.exp(-_SHRINK_PER_S * abs(elapsed_s))
            self._seen_s = self._tiled_s = time_s
            self.correct(sighting.crop)
        return sighting

    def correct(self, crop: Crop) -> None:
        """Frame the next look by this crop. It shrinks only slowly: a crop that cuts off a limb never regains it."""
        self._crop = crop._replace(side_px=max(crop.side_px, min(self._least_side_px, _MOST_SLACK * crop.side_px)))

    def _learn(self, picture: Picture, sighting: Sighting, time_s: float) -> None:
        """The subject's usual colours change slowly, so that a few wrong frames do not redefine them."""
        step_s = min(abs(time_s - self._seen_s), 0.1)
        self._known_s = min(self._known_s + step_s, _MEMORY_S)
        self._usual = self._usual + step_s / self._known_s * (colours_of(picture, sighting) - self._usual)
        if abs(time_s - self._census_s) > _CENSUS_EVERY_S:  # Whoever is seen beside the subject is not the subject.
            self._census_s = time_s
            for other in people_in(
                self._detector, picture, regions_of(picture, tiled=True), 0.5, besides=sighting.crop
            ):
                if likeness(colours := colours_of(picture, other), self._usual) < _TWIN:
                    self._bystanders.append(colours)

    def _likeness(self, picture: Picture, sighting: Sighting) -> float:
        """0 for someone who is more like a bystander."""
        colours = colours_of(picture, sighting)
        own = max(likeness(colours, self._first), likeness(colours, self._usual))
        return 0 if any(likeness(colours, other) > own + _BENEFIT_OF_DOUBT for other in self._bystanders) else own

    def _track(self, picture: Picture, expected: Crop, least: float) -> Sighting | None:
        self._mirrored = not self._mirrored  # Every other look is in a mirror, so that the network's biases cancel.
        sighting = self._detector.look(picture, expected, self._mirrored)
        off_centre = np.linalg.norm(sighting.crop.centre_px - expected.centre_px) / expected.side_px
        growth = sighting.crop.side_px / expected.side_px - 1
        if sighting.presence > PRESENT and max(off_centre, growth / 2) > _REFRAME_SIDES:
            crop = sighting.crop._replace(side_px=max(sighting.crop.side_px, expected.side_px))
            sighting = self._detector.look(picture, crop, self._mirrored)
        return sighting if sighting.presence > PRESENT and self._likeness(picture, sighting) > least else None

    def _search(self, picture: Picture, expected: Crop, time_s: float, least: float) -> Sighting | None:
        tiled = abs(time_s - self._tiled_s) > _TILES_EVERY_S  # A small person may come back anywhere.
        self._tiled_s = time_s if tiled else self._tiled_s
        regions = regions_of(picture, tiled)
        people = people_in(
            self._detector, picture, [Crop(expected.x_px, expected.y_px, 2 * expected.side_px), *regions], 0.4
        )
        reach_px = expected.side_px * (_REACH_SIDES + _REACH_SIDES_PER_S * abs(time_s - self._seen_s))
        near = [one for one in people if np.linalg.norm(one.crop.centre_px - expected.centre_px) < reach_px]
        best = max(near, key=lambda one: self._likeness(picture, one), default=None)
        return best if best and self._likeness(picture, best) > max(least, _ALIKE_ELSEWHERE) else None
