"""Finding people in a picture, and choosing the one whom the user means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.detection.augmentation import MOST_AUGMENTATIONS, augmented
from limbwise.detection.detector import Crop, Detection, Detector
from limbwise.media.picture import Picture

PRESENT = 0.5
_CHOSEN_WITHIN = 0.12  # of the crop's side, from the user's points
_KNOWN_WITHIN = 0.15  # of the side of the crop of someone who is known
_STEADY_SIDES = 0.015
_POSE_JOINTS, _SPARSE_SLACK = 4, 4


@dataclass(frozen=True)
class Choice:
    """How the user points the person out: by joints [marker, 2] (NaN where not placed), by a pixel, or not at all."""

    joints_px: Array | None = None
    point_px: tuple[float, float] | None = None

    @property
    def sparse(self) -> bool:
        """A few joints are likely corrections, which lie away from the keypoints of whoever is meant."""
        return self.joints_px is None or np.isfinite(self.joints_px[:, 0]).sum() < _POSE_JOINTS

    def distance_px(self, xy_px: Array) -> float:
        """From a person's keypoints [marker, 2], whichever way their sides are named."""
        if self.joints_px is not None and not (self.sparse and self.point_px):
            distances = np.fmin(
                *(np.linalg.norm(xy - self.joints_px, axis=1) for xy in (xy_px, xy_px[sk.MIRRORED_MARKERS]))
            )
            slack = _SPARSE_SLACK if self.sparse else 1
            return float(np.nanmedian(distances)) / slack if np.isfinite(distances).any() else np.inf
        if self.point_px is None:
            return 0.0
        along = np.linspace(0, 1, 8)[:, None, None]
        bones_px = along * xy_px[1 : len(sk.JOINTS)] + (1 - along) * xy_px[list(sk.PARENTS[1:])]
        return float(np.fmin.reduce(np.linalg.norm(bones_px - self.point_px, axis=-1), None))

    def distance(self, detection: Detection) -> float:
        """In sides of the person's crop."""
        return self.distance_px(detection.xy_px) / detection.crop.side_px

    @property
    def centre_px(self) -> Array | None:
        if self.joints_px is not None:
            return np.nanmean(self.joints_px, 0)
        return None if self.point_px is None else np.array(self.point_px)


def choose(detector: Detector, picture: Picture, choice: Choice, thorough: bool = True) -> Detection | None:
    """The person whom the user means, or else the most prominent one."""
    for regions, min_score in searches(picture.size, choice.centre_px, thorough):
        people = [
            one for one in people_in(detector, picture, regions, min_score) if choice.distance(one) < _CHOSEN_WITHIN
        ]
        if people and choice.centre_px is not None:
            return min(people, key=choice.distance)
        for one in sorted(people, key=prominence, reverse=True):
            if is_human(detector, picture, one):
                return one
    if choice.joints_px is not None and not choice.sparse:
        low, high = np.nanmin(choice.joints_px, 0), np.nanmax(choice.joints_px, 0)
        x_px, y_px = (low + high) / 2
        detection = _confirmed(detector, picture, Crop(x_px, y_px, 1.6 * float((high - low).max())))
        if detection and choice.distance(detection) < _CHOSEN_WITHIN:
            return detection
    return None


def is_human(detector: Detector, picture: Picture, detection: Detection) -> bool:
    """The landmark network takes an animal for a person, but puts its limbs elsewhere each time it is asked."""
    if detector.find(picture, detection.crop, PRESENT):
        return True
    if detection.confidence[sk.HIPS].mean() < PRESENT:  # With neither a face nor a trunk, too little is left to judge.
        return False
    consensus, scatter_px = augmented(detector, picture, detection, MOST_AUGMENTATIONS)
    weights = consensus.confidence[sk.LIMB_JOINTS]
    return bool(np.average(scatter_px[sk.LIMB_JOINTS], weights=weights) < _STEADY_SIDES * detection.crop.side_px)


def prominence(detection: Detection) -> float:
    return detection.crop.side_px * float(detection.confidence[: len(sk.JOINTS)].mean())


def searches(size: tuple[int, int], near_px: Array | None, thorough: bool) -> Iterator[tuple[list[Crop], float]]:
    """Ever closer searches: the whole picture, then tiles for small people, then turned for tilted ones."""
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


def regions_of(picture: Picture, tiled: bool, fine: bool = False) -> list[Crop]:
    """The whole picture, and if asked its large tiles, and its small ones."""
    return [region for level, _ in islice(searches(picture.size, None, tiled), 2 + fine) for region in level]


def people_in(
    detector: Detector,
    picture: Picture,
    regions: list[Crop],
    min_score: float,
    besides: Sequence[Crop] = (),
    guesses: Sequence[Crop] = (),
) -> list[Detection]:
    """Those whom the person detector finds in `regions`, or the landmark network in the crops of `guesses`."""

    def apart(crop: Crop, others: Sequence[Crop], sides: float) -> bool:
        return all(np.linalg.norm(crop.centre_px - other.centre_px) > sides * other.side_px for other in others)

    crops: list[Crop] = []
    for crop in chain(*(detector.find(picture, region, min_score) for region in regions), guesses):
        if apart(crop, besides, _KNOWN_WITHIN) and apart(crop, crops, 0.08):
            crops.append(crop)
    people = (_confirmed(detector, picture, crop) for crop in crops)
    return [one for one in people if one and apart(one.crop, besides, _KNOWN_WITHIN)]


def _confirmed(detector: Detector, picture: Picture, crop: Crop) -> Detection | None:
    """A second detection, framed by the first: a person stays a person, and a false alarm seldom does."""
    first = detector.detect(picture, crop)
    second = detector.detect(picture, first.crop) if first.presence > PRESENT / 2 else first
    return second if second.presence > PRESENT else None
