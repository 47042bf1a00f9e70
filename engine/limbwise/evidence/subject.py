"""Choosing one person, and staying with them."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.evidence.detector import Crop, Detector, Sighting
from limbwise.media.picture import Picture

_PRESENT = 0.5
_ALIKE, _ALIKE_AFTER_LOSS = 0.45, 0.62
_MEMORY_S = 2.0
_SHRINK_PER_S, _MOST_SLACK = 0.3, 1.5
_CHOSEN_WITHIN = 0.12  # of the crop's side, from the user's points
# Bands of the body whose colours tell people apart, each a list of bones.
_BANDS = (
    ((sk.LEFT_SHOULDER, sk.RIGHT_HIP), (sk.RIGHT_SHOULDER, sk.LEFT_HIP), (sk.NECK, sk.PELVIS)),
    ((sk.LEFT_HIP, sk.LEFT_KNEE), (sk.RIGHT_HIP, sk.RIGHT_KNEE)),
    ((sk.LEFT_KNEE, sk.LEFT_ANKLE), (sk.RIGHT_KNEE, sk.RIGHT_ANKLE)),
)
_BAND_WEIGHTS = np.array([0.5, 0.3, 0.2])
_LOOKS_PX, _LOOKS_BINS = 64, 6


@dataclass(frozen=True)
class Choice:
    """How the user points the person out: by joints [joint, 2] (NaN where not placed), by a pixel, or not at all."""

    joints_px: Array | None = None
    point_px: tuple[float, float] | None = None

    def distance(self, sighting: Sighting) -> float:
        """In sides of the person's crop."""
        if self.joints_px is not None:
            misses = [
                np.linalg.norm(xy - self.joints_px, axis=1) for xy in (sighting.xy_px, sighting.xy_px[sk.MIRRORED])
            ]
            return float(np.nanmedian(np.minimum(*misses))) / sighting.crop.side_px
        if self.point_px is None:
            return 0.0
        along = np.linspace(0, 1, 8)[:, None, None]
        bones_px = along * sighting.xy_px[1:] + (1 - along) * sighting.xy_px[list(sk.PARENTS[1:])]
        return float(np.linalg.norm(bones_px - self.point_px, axis=-1).min()) / sighting.crop.side_px

    @property
    def centre_px(self) -> Array | None:
        if self.joints_px is not None:
            return np.nanmean(self.joints_px, 0)
        return None if self.point_px is None else np.array(self.point_px)


def choose(detector: Detector, picture: Picture, choice: Choice, thorough: bool = True) -> Sighting | None:
    """The person whom the user means, or else the most prominent one."""
    for regions, min_score in _searches(picture.size, choice.centre_px, thorough):
        people = [
            one for one in _people(detector, picture, regions, min_score) if choice.distance(one) < _CHOSEN_WITHIN
        ]
        if people:
            return max(people, key=_prominence) if choice.centre_px is None else min(people, key=choice.distance)
    if choice.joints_px is not None and np.isfinite(choice.joints_px[:, 0]).sum() > 3:
        low, high = np.nanmin(choice.joints_px, 0), np.nanmax(choice.joints_px, 0)
        x_px, y_px = (low + high) / 2
        sighting = _settled(detector, picture, Crop(x_px, y_px, 1.6 * float((high - low).max())))
        if sighting and choice.distance(sighting) < _CHOSEN_WITHIN:
            return sighting
    return None


def _prominence(sighting: Sighting) -> float:
    return sighting.crop.side_px * float(sighting.confidence.mean())


def _searches(size: tuple[int, int], near_px: Array | None, thorough: bool) -> Iterator[tuple[list[Crop], float]]:
    """Ever closer looks: the whole picture, then tiles for small people, then turned for tilted ones."""
    whole = Crop((size[0] - 1) / 2, (size[1] - 1) / 2, max(size))
    yield [whole], 0.5
    if not thorough:
        return
    for side_px in (max(size) / 2, max(size) / 4):
        if near_px is not None:
            yield [Crop(near_px[0], near_px[1], side_px)], 0.3
        elif side_px > 96:
            counts = [max(1, int(np.ceil((extent - side_px) / (0.6 * side_px))) + 1) for extent in size]
            xs, ys = (
                np.linspace(min(side_px, extent) / 2, extent - min(side_px, extent) / 2, count)
                for extent, count in zip(size, counts, strict=True)
            )
            yield [Crop(x, y, side_px) for x in xs for y in ys], 0.5
    yield [whole._replace(roll_rad=quarter * np.pi / 2) for quarter in range(4)], 0.25


def _people(detector: Detector, picture: Picture, regions: list[Crop], min_score: float) -> list[Sighting]:
    crops: list[Crop] = []
    for crop in (crop for region in regions for crop in detector.find(picture, region, min_score)):
        if all(np.linalg.norm(crop.centre_px - other.centre_px) > 0.08 * crop.side_px for other in crops):
            crops.append(crop)
    return [sighting for crop in crops if (sighting := _settled(detector, picture, crop))]


def _settled(detector: Detector, picture: Picture, crop: Crop) -> Sighting | None:
    """A second look, framed by the first: a person stays a person, and a false alarm seldom does."""
    first = detector.look(picture, crop)
    second = detector.look(picture, first.crop) if first.presence > _PRESENT / 2 else first
    return second if second.presence > _PRESENT else None


def looks_of(picture: Picture, sighting: Sighting) -> Array:
    """[band, colour bin]: the colours of trunk, thighs and shins; zeros for a band outside the picture."""
    shown_from_crop = sighting.crop.shown_from_crop(_LOOKS_PX)
    pixels = picture.crop(shown_from_crop, (_LOOKS_PX, _LOOKS_PX))
    # Square roots spread the dark colours that most clothes have.
    bins = (np.sqrt(pixels / 256) * _LOOKS_BINS).astype(int) @ _LOOKS_BINS ** np.arange(3)
    crop_from_shown = np.linalg.inv(shown_from_crop)
    joints = (sighting.xy_px @ crop_from_shown[:2, :2].T + crop_from_shown[:2, 2]).round().astype(int).tolist()
    looks = np.zeros((len(_BANDS), _LOOKS_BINS**3))
    for band, bones in enumerate(_BANDS):
        stripe = np.zeros((_LOOKS_PX, _LOOKS_PX), np.uint8)
        for start, end in bones:
            cv2.line(stripe, joints[start], joints[end], 1, 2)
        counts = np.bincount(bins[(stripe > 0) & pixels.any(2)], minlength=looks.shape[1])
        looks[band] = counts / max(counts.sum(), 1)
    return looks


def _likeness(looks: Array, other: Array) -> float:
    """The Bhattacharyya coefficient, over the bands that both show."""
    weights = _BAND_WEIGHTS * np.minimum(looks.sum(1), other.sum(1))
    return float(weights @ np.sqrt(looks * other).sum(1) / max(weights.sum(), 1e-9))


class Follower:
    """Left alone, the network follows whoever enters its crop, so each sighting must look like the subject."""

    def __init__(self, detector: Detector, picture: Picture, sighting: Sighting, time_s: float) -> None:
        self._detector = detector
        self._first_looks = self._looks = looks_of(picture, sighting)
        self._crop, self._seen_s, self._velocity_px_s = sighting.crop, time_s, np.zeros(2)
        self._least_side_px = 0.0
        self._lost = self._mirrored = False

    def see(self, picture: Picture, time_s: float) -> Sighting | None:
        elapsed_s = time_s - self._seen_s
        x_px, y_px = self._crop.centre_px + self._velocity_px_s * np.clip(elapsed_s, -0.5, 0.5)
        expected = self._crop._replace(x_px=x_px, y_px=y_px)
        sighting = self._track(picture, expected) or self._search(picture, expected, abs(elapsed_s))
        self._lost = sighting is None
        if sighting:
            step_px = sighting.crop.centre_px - self._crop.centre_px
            blend = min(1.0, abs(elapsed_s) / 0.15)
            self._velocity_px_s = (1 - blend) * self._velocity_px_s + blend * step_px / (elapsed_s or np.inf)
            fade = min(0.3, abs(elapsed_s) / _MEMORY_S)
            self._looks = (1 - fade) * self._looks + fade * looks_of(picture, sighting)
            self._least_side_px = self._crop.side_px * np.exp(-_SHRINK_PER_S * abs(elapsed_s))
            self._seen_s = time_s
            self.correct(sighting.crop)
        return sighting

    def correct(self, crop: Crop) -> None:
        """Frame the next look by this crop. It shrinks only slowly: a crop that cuts off a limb never regains it."""
        self._crop = crop._replace(side_px=max(crop.side_px, min(self._least_side_px, _MOST_SLACK * crop.side_px)))

    def _likeness(self, picture: Picture, sighting: Sighting) -> float:
        looks = looks_of(picture, sighting)
        return max(_likeness(looks, self._looks), _likeness(looks, self._first_looks))

    def _track(self, picture: Picture, expected: Crop) -> Sighting | None:
        self._mirrored = not self._mirrored  # Every other look is in a mirror, so that the network's biases cancel.
        sighting = self._detector.look(picture, expected, self._mirrored)
        off_centre = np.linalg.norm(sighting.crop.centre_px - expected.centre_px) / expected.side_px
        if sighting.presence > _PRESENT and max(off_centre, (sighting.crop.side_px / expected.side_px - 1) / 2) > 0.08:
            sighting = self._detector.look(
                picture, sighting.crop._replace(side_px=max(sighting.crop.side_px, expected.side_px)), self._mirrored
            )
        if sighting.presence < _PRESENT:
            return None
        return sighting if self._likeness(picture, sighting) > (_ALIKE_AFTER_LOSS if self._lost else _ALIKE) else None

    def _search(self, picture: Picture, expected: Crop, elapsed_s: float) -> Sighting | None:
        width, height = picture.size
        regions = [
            Crop(expected.x_px, expected.y_px, 2 * expected.side_px),
            Crop(width / 2, height / 2, max(picture.size)),
        ]
        reach_px = expected.side_px * (0.4 + 3 * elapsed_s)
        people = _people(self._detector, picture, regions, 0.3)
        near = [one for one in people if np.linalg.norm(one.crop.centre_px - expected.centre_px) < reach_px]
        best = max(near, key=lambda one: self._likeness(picture, one), default=None)
        return best if best and self._likeness(picture, best) > _ALIKE_AFTER_LOSS else None
