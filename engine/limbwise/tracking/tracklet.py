"""What the tracker knows of one person: where they are going, and what they wear."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import HIPS, JOINTS, LIMB_JOINTS, MIRRORED_MARKERS, SHOULDERS
from limbwise.detection.detector import HEIGHTS_PER_SIDE, Crop, Detection, Detector
from limbwise.detection.search import PRESENT
from limbwise.media.picture import Picture
from limbwise.tracking.reidentification import colours_of, similarity


@dataclass(frozen=True)
class TrackletSettings:
    """One person's colour histograms are some 0.85 similar or more from frame to frame; two people's seldom 0.7."""

    similar: float = 0.5  # is enough where the person was expected
    similar_elsewhere: float = 0.65
    similar_after_loss: float = 0.76  # is needed once they have been gone for `gone_s`
    gone_s: float = 0.4
    tentative_s: float = 0.3  # A newcomer who is lost within this time was a false alarm.
    colour_memory_s: float = 5.0
    colour_nats: float = 15  # from no similarity to a perfect one
    # The trunk's distance from where it was expected, in body heights, and the log of a change in size.
    place_sigma: float = 0.06
    place_sigma_per_s: float = 0.25
    size_sigma: float = 0.15
    reach_sides: float = 0.35  # how far from there a person is looked for
    reach_sides_per_s: float = 1.3
    # The last moments' velocity leads to the next frame, and that of a longer time through an occlusion.
    velocity_memories_s: tuple[float, float] = (0.15, 0.6)
    longest_coast_s: float = 1.2
    shrink_per_s: float = 0.3  # of the crop: one that cuts off a limb never regains it
    most_slack: float = 1.5  # of the crop over the one that the pose needs
    hiding_sides: float = 0.35  # Someone in front who comes this near the crop's centre is painted out.
    reframe_sides: float = 0.08  # how far the crop may be off before the network is run again


_SETTINGS = TrackletSettings()
_NO_PIXELS = Picture(np.zeros((1, 1)), np.eye(3), (1, 1))
_SAME_PERSON_HEIGHTS, _FLESH_HEIGHTS, SAME_MASK_SHARE = 0.07, 0.1, 0.55


def share_on(mask: Picture, xy_px: Array) -> float:
    """Of the joints among some keypoints [marker, 2]."""
    return float((mask.at(xy_px[: len(JOINTS)], -1) > 0).mean())


class Observation(NamedTuple):
    detection: Detection
    colours: Array
    picture: Picture  # that the network was shown

    @classmethod
    def of(cls, picture: Picture, detection: Detection) -> Self:
        return cls(detection, colours_of(picture, detection.xy_px, detection.crop), picture)

    @property
    def trunk_px(self) -> Array:
        return self.detection.xy_px[SHOULDERS + HIPS].mean(0)

    @property
    def height_px(self) -> float:
        return self.detection.crop.side_px / HEIGHTS_PER_SIDE

    @property
    def lowest_px(self) -> float:
        return float(self.detection.xy_px[: len(JOINTS), 1].max())

    @property
    def mean_confidence(self) -> float:
        """The mean confidence of the joints that are in the picture."""
        joints_px = self.detection.xy_px[: len(JOINTS)]
        inside = ((joints_px > 0) & (joints_px < self.picture.size)).all(1)
        return float(self.detection.confidence[: len(JOINTS)] @ inside / max(inside.sum(), len(JOINTS) / 3))

    def without_pixels(self) -> "Observation":
        """To be kept for long."""
        return Observation(replace(self.detection, mask=lambda: _NO_PIXELS), self.colours, _NO_PIXELS)

    def is_same_as(self, other: "Observation", share: float = SAME_MASK_SHARE) -> bool:
        """Or so hidden by the other that nothing is known of one of them."""
        own_px, other_px = self.detection.xy_px, other.detection.xy_px
        return self.shows(other_px) or self._covers(other_px, share) or other._covers(own_px, share)

    def _covers(self, xy_px: Array, share: float) -> bool:
        """The mask is decoded only for joints that lie within the box about this person."""
        own_px, joints_px, flesh_px = self.detection.xy_px, xy_px[: len(JOINTS)], _FLESH_HEIGHTS * self.height_px
        within = (joints_px > np.nanmin(own_px, 0) - flesh_px) & (joints_px < np.nanmax(own_px, 0) + flesh_px)
        return bool(within.all(1).mean() > share and share_on(self.detection.mask(), xy_px) > share)

    def shows(self, xy_px: Array) -> bool:
        """Whether keypoints [marker, 2] are this person's, whichever way their sides are named."""
        distances_px = [
            np.linalg.norm(each - self.detection.xy_px, axis=1) for each in (xy_px, xy_px[MIRRORED_MARKERS])
        ]
        return bool(np.median(np.minimum(*distances_px)[LIMB_JOINTS]) < _SAME_PERSON_HEIGHTS * self.height_px)


class Tracklet:
    """Follows time forwards or backwards."""

    def __init__(self, first: Observation, time_s: float, confirmed: bool = True) -> None:
        self.last, self.seen_s, self.lost = first.without_pixels(), time_s, False
        self._confirmed = confirmed
        self._first = self._usual = first.colours
        self._known_s, self._crop, self._velocities_px_s = 0.0, first.detection.crop, np.zeros((2, 2))
        self._mirrored = False
        self.lowest_px = first.lowest_px  # The lower someone reaches in the picture, the nearer they stand.

    def expected(self, time_s: float) -> Crop:
        x_px, y_px = self._crop.centre_px + self._shift_px(time_s)
        return self._crop._replace(x_px=x_px, y_px=y_px)

    def may_be_behind(self, xy_px: Array, time_s: float) -> bool:
        """Whether the person at these keypoints [marker, 2] is in this one's crop, and stands nearer."""
        crop, joints_px = self.expected(time_s), xy_px[: len(JOINTS)]
        within = np.linalg.norm(joints_px - crop.centre_px, axis=1).min() < _SETTINGS.hiding_sides * crop.side_px
        return bool(within and joints_px[:, 1].max() > self.lowest_px)

    def gone(self, time_s: float) -> bool:
        """For so long that their path says little."""
        return self.lost and (abs(time_s - self.seen_s) > _SETTINGS.longest_coast_s or not self.confirmed)

    def detect(self, detector: Detector, picture: Picture, time_s: float) -> Observation | None:
        """Whoever the network sees where this person is expected."""
        self._mirrored = not self._mirrored  # Every other crop is mirrored, so that the network's biases cancel.
        expected = self.expected(time_s)
        detection = detector.detect(picture, expected, self._mirrored)
        off_centre = np.linalg.norm(detection.crop.centre_px - expected.centre_px) / expected.side_px
        growth = detection.crop.side_px / expected.side_px - 1
        if detection.presence > PRESENT and max(off_centre, growth / 2) > _SETTINGS.reframe_sides:
            crop = detection.crop._replace(side_px=max(detection.crop.side_px, expected.side_px))
            detection = detector.detect(picture, crop, self._mirrored)
        return Observation.of(picture, detection) if detection.presence > PRESENT else None

    def similarity(self, colours: Array) -> float:
        return max(similarity(colours, self._first), similarity(colours, self._usual))

    def cost(self, seen: Observation, time_s: float, own_crop: bool, anywhere: bool) -> float:
        """In nats, that this is who was seen; infinite where it cannot be. After a cut they may be `anywhere`."""
        elapsed_s, alike = abs(time_s - self.seen_s), self.similarity(seen.colours)
        # The longer someone is gone, the likelier someone else stands where they were.
        least = np.interp(
            elapsed_s * self.lost, (0, _SETTINGS.gone_s), (_SETTINGS.similar, _SETTINGS.similar_after_loss)
        )
        off_px = np.linalg.norm(seen.trunk_px - self.last.trunk_px - self._shift_px(time_s))
        reach_px = self._crop.side_px * (_SETTINGS.reach_sides + _SETTINGS.reach_sides_per_s * elapsed_s)
        if alike < max(least, 0 if own_crop else _SETTINGS.similar_elsewhere) or (off_px > reach_px and not anywhere):
            return np.inf
        sigma = 1 if anywhere else _SETTINGS.place_sigma + _SETTINGS.place_sigma_per_s * min(elapsed_s, 4)
        growth = (
            0 if anywhere else np.log(seen.height_px / self.last.height_px) / _SETTINGS.size_sigma / (1 + elapsed_s)
        )
        place = 2 * np.log1p((off_px / self.last.height_px / sigma) ** 2) + 2 * np.log(sigma / _SETTINGS.place_sigma)
        return float(place + np.log1p(growth**2) + _SETTINGS.colour_nats * (1 - alike))

    @property
    def confirmed(self) -> bool:
        return self._confirmed or self._known_s > _SETTINGS.tentative_s

    def accepts(self, seen: Observation, time_s: float) -> bool:
        return bool(np.isfinite(self.cost(seen, time_s, own_crop=True, anywhere=False)))

    def update(self, seen: Observation, time_s: float, leapt: bool = False) -> None:
        elapsed_s, crop = time_s - self.seen_s, seen.detection.crop
        known_s = self._known_s + abs(elapsed_s) + 1e-9
        blends = np.minimum(1, abs(elapsed_s) / np.minimum(_SETTINGS.velocity_memories_s, (np.inf, known_s)))[:, None]
        velocity_px_s = (seen.trunk_px - self.last.trunk_px) / (elapsed_s or np.inf)
        self._velocities_px_s += blends * (velocity_px_s - self._velocities_px_s)
        # The usual colours change slowly, so that a few wrong frames do not redefine them.
        share = min(abs(elapsed_s), 0.1) / min(known_s + 0.1, _SETTINGS.colour_memory_s)
        self._usual = self._usual + share * (seen.colours - self._usual)
        shrunk_px = self._crop.side_px * np.exp(-_SETTINGS.shrink_per_s * abs(elapsed_s))
        self._crop = crop._replace(side_px=np.clip(shrunk_px, crop.side_px, _SETTINGS.most_slack * crop.side_px))
        self.lowest_px += blends[1, 0] * (seen.lowest_px - self.lowest_px)
        if leapt or self.gone(time_s):
            self._crop, self._velocities_px_s = crop, np.zeros((2, 2))
        self.last, self.seen_s, self.lost, self._known_s = seen.without_pixels(), time_s, False, known_s

    def miss(self) -> None:
        self.lost = True

    def _shift_px(self, time_s: float) -> Array:
        elapsed_s, longest_s = time_s - self.seen_s, _SETTINGS.longest_coast_s
        steady = self.lost or abs(elapsed_s) > 2 * _SETTINGS.velocity_memories_s[0]
        return self._velocities_px_s[int(steady)] * np.clip(elapsed_s, -longest_s, longest_s)
