"""Second opinions on a hard frame: the same person, mirrored, turned and framed otherwise."""

from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import READINGS
from limbwise.detection.detector import Detector, Detection
from limbwise.media.picture import Picture

# Mirrored or not, a factor on the crop's side, and a turn. The network needs its crop nearly right, so all are mild.
_VIEWS = ((True, 1, 0), (False, 1.1, 0), (True, 1.1, 0.12), (False, 1, -0.12), (True, 1.2, -0.12), (False, 0.92, 0.12))
MOST_OPINIONS = len(_VIEWS)
_AGREEMENT_SIDES = 0.02  # Points this near each other, in sides of the crop, say the same.


def with_opinions(detector: Detector, picture: Picture, first: Detection, count: int) -> tuple[Detection, Array]:
    """The consensus of `count` more looks, and how far they scatter about each of its joints [joint], in pixels."""
    crop, looks = first.crop, [first]
    for mirrored, zoom, turn_rad in _VIEWS[:count]:
        view = crop._replace(side_px=crop.side_px * zoom, roll_rad=crop.roll_rad + turn_rad)
        look = detector.look(picture, view, mirrored)
        if look.presence > 0.5 and np.linalg.norm(look.crop.centre_px - crop.centre_px) < 0.25 * crop.side_px:
            looks.append(look)
    # The look that the others agree with most names the sides; the rest are read to match it.
    points_px = np.array([look.xy_px for look in looks])
    leader = looks[int(np.linalg.norm(points_px[:, None] - points_px, axis=-1).sum((1, 2)).argmin())]
    readings = READINGS[np.linalg.norm(points_px[:, READINGS] - leader.xy_px, axis=-1).sum(-1).argmin(1)]
    points_px, confidence, xyz_m = (
        np.array([getattr(look, name)[reading] for look, reading in zip(looks, readings, strict=True)])
        for name in ("xy_px", "confidence", "xyz_m")
    )
    centre_px = points_px.mean(0)
    for _ in range(5):
        misses_px = np.linalg.norm(points_px - centre_px, axis=-1)
        weights = (0.1 + confidence) / np.hypot(misses_px, _AGREEMENT_SIDES * crop.side_px)
        centre_px = (weights[..., None] * points_px).sum(0) / weights.sum(0)[:, None]
    as_named = (readings == READINGS[0]).all(1)
    consensus = replace(leader, xy_px=centre_px, confidence=confidence.mean(0), xyz_m=xyz_m[as_named].mean(0))
    return consensus, misses_px.mean(0)
