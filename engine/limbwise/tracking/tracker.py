"""Tracking by detection. Left alone, the network follows whoever enters its crop.

A detection joins the track if its colour histogram matches the subject's, and matches no bystander's better.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.detection.detector import Crop, Detection, Detector
from limbwise.detection.search import PRESENT, people_in, regions_of
from limbwise.media.picture import Picture
from limbwise.tracking.reidentification import colours_of, similarity


@dataclass(frozen=True)
class TrackerSettings:
    """One person's colour histograms are some 0.85 similar or more from frame to frame; two people's seldom 0.7."""

    similar: float = 0.5  # is enough where the person was expected
    similar_elsewhere: float = 0.65
    similar_after_loss: float = 0.76  # is needed once they have been gone for `gone_s`
    gone_s: float = 0.4
    dressed_alike: float = 0.9  # Colours cannot tell such people apart; only their paths can.
    bystander_margin: float = 0.06  # by which a bystander must match better to win
    colour_memory_s: float = 5.0
    most_bystanders: int = 16
    bystanders_every_s: float = 1.0
    tiled_every: int = 5  # of those searches, for people who are far and small
    tiles_every_s: float = 0.5  # while the subject is lost
    shrink_per_s: float = 0.3  # of the crop: one that cuts off a limb never regains it
    most_slack: float = 1.5  # of the crop over the one that the pose needs
    reframe_sides: float = 0.08  # how far the crop may be off before the network is run again
    reach_sides: float = 0.35  # how far from where they were expected a person is looked for
    reach_sides_per_s: float = 1.3


_SETTINGS = TrackerSettings()
Candidate = tuple[Detection, Array]
"""Someone, and the colours that they wear."""


class Tracker:
    """Follows time forwards or backwards."""

    def __init__(self, detector: Detector, picture: Picture, detection: Detection, time_s: float) -> None:
        self._detector = detector
        self._first = self._usual = colours_of(picture, detection.xy_px, detection.crop)
        self._bystanders: deque[Array] = deque(maxlen=_SETTINGS.most_bystanders)
        self._known_s, self._searched_s, self._searches = 0.1, np.inf, 0
        self._crop, self._velocity_px_s = detection.crop, np.zeros(2)
        self._seen_s = self._tiled_s = time_s
        self._lost = self._mirrored = False

    def step(self, picture: Picture, time_s: float) -> Detection | None:
        elapsed_s = time_s - self._seen_s
        x_px, y_px = self._crop.centre_px + self._velocity_px_s * np.clip(elapsed_s, -0.5, 0.5)
        expected = self._crop._replace(x_px=x_px, y_px=y_px)
        # The longer the subject is gone, the likelier someone else stands where they were.
        least = float(
            np.interp(
                abs(elapsed_s) * self._lost, (0, _SETTINGS.gone_s), (_SETTINGS.similar, _SETTINGS.similar_after_loss)
            )
        )
        found = self._track(picture, expected, least) or self._search(picture, expected, time_s, least)
        self._lost = found is None
        if found is None:
            return None
        detection, colours = found
        step_px, blend = detection.crop.centre_px - self._crop.centre_px, min(1.0, abs(elapsed_s) / 0.15)
        self._velocity_px_s = (1 - blend) * self._velocity_px_s + blend * step_px / (elapsed_s or np.inf)
        self._update_colours(colours, time_s)
        if abs(time_s - self._searched_s) > _SETTINGS.bystanders_every_s:
            self._note_bystanders(picture, detection.crop, time_s)
        least_side_px = min(
            self._crop.side_px * np.exp(-_SETTINGS.shrink_per_s * abs(elapsed_s)),
            _SETTINGS.most_slack * detection.crop.side_px,
        )
        self._crop = detection.crop._replace(side_px=max(detection.crop.side_px, least_side_px))
        self._seen_s = self._tiled_s = time_s
        return detection

    def _update_colours(self, colours: Array, time_s: float) -> None:
        """The subject's usual colours change slowly, so that a few wrong frames do not redefine them."""
        step_s = min(abs(time_s - self._seen_s), 0.1)
        self._known_s = min(self._known_s + step_s, _SETTINGS.colour_memory_s)
        self._usual = self._usual + step_s / self._known_s * (colours - self._usual)

    def _note_bystanders(self, picture: Picture, subject: Crop, time_s: float) -> None:
        """Whoever is seen beside the subject is not the subject. Those who are far and small are in no hurry."""
        regions = regions_of(picture, tiled=self._searches % _SETTINGS.tiled_every == 0)
        self._searched_s, self._searches = time_s, self._searches + 1
        for other in people_in(self._detector, picture, regions, 0.5, besides=subject):
            if (
                similarity(colours := colours_of(picture, other.xy_px, other.crop), self._usual)
                < _SETTINGS.dressed_alike
            ):
                self._bystanders.append(colours)

    def _similarity(self, colours: Array) -> float:
        """0 for someone who is more like a bystander."""
        own = max(similarity(colours, self._first), similarity(colours, self._usual))
        return (
            0
            if any(similarity(colours, other) > own + _SETTINGS.bystander_margin for other in self._bystanders)
            else own
        )

    def _most_similar(self, picture: Picture, people: list[Detection], least: float) -> Candidate | None:
        found = [(one, colours_of(picture, one.xy_px, one.crop)) for one in people if one.presence > PRESENT]
        best = max(found, key=lambda one: self._similarity(one[1]), default=None)
        return best if best and self._similarity(best[1]) > least else None

    def _track(self, picture: Picture, expected: Crop, least: float) -> Candidate | None:
        self._mirrored = not self._mirrored  # Every other crop is mirrored, so that the network's biases cancel.
        detection = self._detector.detect(picture, expected, self._mirrored)
        off_centre = np.linalg.norm(detection.crop.centre_px - expected.centre_px) / expected.side_px
        growth = detection.crop.side_px / expected.side_px - 1
        if detection.presence > PRESENT and max(off_centre, growth / 2) > _SETTINGS.reframe_sides:
            crop = detection.crop._replace(side_px=max(detection.crop.side_px, expected.side_px))
            detection = self._detector.detect(picture, crop, self._mirrored)
        return self._most_similar(picture, [detection], least)

    def _search(self, picture: Picture, expected: Crop, time_s: float, least: float) -> Candidate | None:
        tiled = abs(time_s - self._tiled_s) > _SETTINGS.tiles_every_s  # A small person may come back anywhere.
        self._tiled_s = time_s if tiled else self._tiled_s
        regions = regions_of(picture, tiled)
        people = people_in(
            self._detector, picture, [Crop(expected.x_px, expected.y_px, 2 * expected.side_px), *regions], 0.4
        )
        reach_px = expected.side_px * (_SETTINGS.reach_sides + _SETTINGS.reach_sides_per_s * abs(time_s - self._seen_s))
        near = [one for one in people if np.linalg.norm(one.crop.centre_px - expected.centre_px) < reach_px]
        return self._most_similar(picture, near, max(least, _SETTINGS.similar_elsewhere))
