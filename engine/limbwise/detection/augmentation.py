"""Test-time augmentation: the same person mirrored, turned and framed otherwise, and the geometric median of it all."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS, SIDE_SWAPS
from limbwise.detection.detector import Detection, Detector
from limbwise.media.picture import Picture

# Mirrored or not, a factor on the crop's side, and a turn. The network needs its crop nearly right, so all are mild.
_CROPS = ((True, 1, 0), (False, 1.1, 0), (True, 1.1, 0.12), (False, 1, -0.12), (True, 1.2, -0.12), (False, 0.92, 0.12))
MOST_AUGMENTATIONS = len(_CROPS)
_AGREEMENT_SIDES = 0.02  # Points this near each other, in sides of the crop, say the same.
_CONFIRMING_SIDES = 0.03  # for all limb joints but one
_SAME_PERSON_SIDES, _WEISZFELD_STEPS = 0.25, 5


def augmented(detector: Detector, picture: Picture, first: Detection, count: int) -> tuple[Detection, Array]:
    """The consensus of up to `count` more detections, and how far they scatter about each keypoint [marker].

    It stops once a third of them are in, if they all confirm the first.
    """
    crop, detections = first.crop, [first]
    for tried, (mirrored, zoom, turn_rad) in enumerate(_CROPS[:count], 1):
        other = crop._replace(side_px=crop.side_px * zoom, roll_rad=crop.roll_rad + turn_rad)
        found = detector.detect(picture, other, mirrored)
        if (
            found.presence > 0.5
            and np.linalg.norm(found.crop.centre_px - crop.centre_px) < _SAME_PERSON_SIDES * crop.side_px
        ):
            detections.append(found)
        if len(detections) > tried >= count / 3 and all(_confirms(each, first) for each in detections[1:]):
            break
    # The medoid names the sides; the rest are swapped to match it.
    joints_px = np.array([each.xy_px[: len(JOINTS)] for each in detections])
    medoid = int(np.linalg.norm(joints_px[:, None] - joints_px, axis=-1).sum((1, 2)).argmin())
    swaps = np.linalg.norm(joints_px[:, SIDE_SWAPS[:, : len(JOINTS)]] - joints_px[medoid], axis=-1).sum(-1).argmin(1)
    points_px, confidence, xyz_m = (
        np.array([getattr(each, name)[SIDE_SWAPS[swap]] for each, swap in zip(detections, swaps, strict=True)])
        for name in ("xy_px", "confidence", "xyz_m")
    )
    centre_px = points_px.mean(0)
    for _ in range(_WEISZFELD_STEPS):
        distances_px = np.linalg.norm(points_px - centre_px, axis=-1)
        weights = (0.1 + confidence) / np.hypot(distances_px, _AGREEMENT_SIDES * crop.side_px)
        centre_px = (weights[..., None] * points_px).sum(0) / weights.sum(0)[:, None]
    consensus = replace(
        detections[medoid],
        mask=first.mask,
        xy_px=centre_px,
        confidence=confidence.mean(0),
        xyz_m=xyz_m[swaps == 0].mean(0),
    )
    return consensus, distances_px.mean(0)


def _confirms(other: Detection, first: Detection) -> bool:
    distances_px = np.linalg.norm(other.xy_px - first.xy_px, axis=1)[LIMB_JOINTS]
    return bool((distances_px > _CONFIRMING_SIDES * first.crop.side_px).sum() < 2)
