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
    pixels = picture.crop(shown_from_crop, (_SIDE_PX, _SIDE_PX)).reshape(-1, 3)
    scene_mean, scene_contrast = (each[:, 0] for each in cv2.meanStdDev(picture.thumbnail))
    joints = transform(np.linalg.inv(shown_from_crop), xy_px[: len(sk.JOINTS)]).round()
    stripes = np.zeros((len(_BANDS), _SIDE_PX, _SIDE_PX), np.uint8)
    for stripe, bones in zip(stripes, _BANDS, strict=True):
        ends = joints[np.array(bones)]
        cv2.polylines(stripe, list(ends[np.isfinite(ends).all((1, 2))].astype(np.int32)), False, 1, 2)
    bands, places = np.divmod(np.flatnonzero(stripes.view(bool)), _SIDE_PX**2)
    inside = pixels[places].any(1)
    bands, pixels = bands[inside], pixels[places[inside]]
    relative = _USUAL_LEVEL + _USUAL_CONTRAST * (pixels - scene_mean) / np.maximum(scene_contrast, 1)
    # Square roots spread the dark colours that most clothes have.
    bins = (np.sqrt(np.clip([pixels, relative], 0, 255) / 256) * _LEVELS).astype(int) @ _LEVELS ** np.arange(3)
    counts = np.array([np.bincount(each + bands * _LEVELS**3, minlength=len(_BANDS) * _LEVELS**3) for each in bins])
    counts = counts.reshape(len(bins), len(_BANDS), -1)
    return counts / np.maximum(counts.sum(-1, keepdims=True), 1)


def similarity(colours: Array, other: Array) -> float:
    """The Bhattacharyya coefficient, over the bands that both show, in the light in which they are more alike."""
    weights = _BAND_WEIGHTS * np.minimum(colours[0].sum(1), other[0].sum(1))
    return float((np.sqrt(colours * other).sum(-1) @ weights).max() / max(weights.sum(), 1e-9))
