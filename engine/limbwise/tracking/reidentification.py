"""Re-identification: telling people apart by colour histograms of their clothes."""

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.detection.detector import Crop
from limbwise.media.picture import Picture, transform

# Bands of the body whose colours tell people apart, each a list of bones.
_BANDS = (
    ((sk.LEFT_SHOULDER, sk.RIGHT_HIP), (sk.RIGHT_SHOULDER, sk.LEFT_HIP), (sk.NECK, sk.PELVIS)),
    ((sk.LEFT_HIP, sk.LEFT_KNEE), (sk.RIGHT_HIP, sk.RIGHT_KNEE)),
    ((sk.LEFT_KNEE, sk.LEFT_ANKLE), (sk.RIGHT_KNEE, sk.RIGHT_ANKLE)),
    ((sk.LEFT_SHOULDER, sk.RIGHT_SHOULDER),),  # for a person who is seen from the chest up
)
_BAND_WEIGHTS = np.array([0.5, 0.3, 0.2, 0.01])
_SIDE_PX, _LEVELS = 64, 6
_USUAL_LEVEL, _USUAL_CONTRAST = 135, 45


def colours_of(picture: Picture, xy_px: Array, crop: Crop) -> Array:
    """[light, band, colour bin]: of trunk, thighs, shins and shoulders; zeros for a band outside the picture.

    They are given as filmed, and relative to the whole picture's, which cancels a change of exposure or of tint.
    """
    shown_from_crop = crop.shown_from_crop(_SIDE_PX)
    pixels = picture.crop(shown_from_crop, (_SIDE_PX, _SIDE_PX))
    scene = picture.thumbnail.reshape(-1, 3)
    relative = _USUAL_LEVEL + _USUAL_CONTRAST * (pixels - scene.mean(0)) / np.maximum(scene.std(0), 1)
    # Square roots spread the dark colours that most clothes have.
    bins = (np.sqrt(np.clip([pixels, relative], 0, 255) / 256) * _LEVELS).astype(int) @ _LEVELS ** np.arange(3)
    joints = transform(np.linalg.inv(shown_from_crop), xy_px[: len(sk.JOINTS)]).round()
    colours = np.zeros((len(bins), len(_BANDS), _LEVELS**3))
    for band, bones in enumerate(_BANDS):
        stripe = np.zeros((_SIDE_PX, _SIDE_PX), np.uint8)
        for ends in joints[np.array(bones)]:
            if np.isfinite(ends).all():
                cv2.polylines(stripe, [ends.astype(np.int32)], False, 1, 2)
        for light, own in enumerate(bins[:, (stripe > 0) & pixels.any(2)]):
            colours[light, band] = np.bincount(own, minlength=_LEVELS**3) / max(len(own), 1)
    return colours


def similarity(colours: Array, other: Array) -> float:
    """The Bhattacharyya coefficient, over the bands that both show, in the light in which they are more alike."""
    weights = _BAND_WEIGHTS * np.minimum(colours[0].sum(1), other[0].sum(1))
    return float((np.sqrt(colours * other).sum(-1) @ weights).max() / max(weights.sum(), 1e-9))
