"""Skin of any tone: a broad range of chroma to start from, then Gaussian mixtures of this person's own pixels."""

from itertools import islice

import cv2
import numpy as np
from scipy.special import logsumexp

from limbwise.arrays import Array
from limbwise.priors.em import em, first_guess
from limbwise.priors.mixture import Mixture
from limbwise.silhouettes.colours import bin_centres, colour_bins

_CR_RANGE, _CB_RANGE = (133, 173), (77, 127)  # the range that face detection commonly starts from
_FACE_ROWS, _TRUNK_ROWS = (0.04, 0.17), (0.22, 0.9)  # shares of the silhouette's height
_PIXELS_EACH, _MIN_PIXELS = 400, 20
_LEARN_EVERY, _MOST_LESSONS = 15, 8
_BLUR = np.array([10.0, 1.5, 1.5])  # Y, Cr, Cb: shading changes brightness far more than chroma.
_SKIN_ODDS = 1.0  # Bare arms and legs are among the rest too, so the face's mixture wins ties and near ties.


def _ycrcb(rgb: Array) -> Array:
    return cv2.cvtColor(rgb.reshape(-1, 1, 3), cv2.COLOR_RGB2YCrCb)[:, 0].astype(float)


def _in_range(ycrcb: Array) -> Array:
    _, red, blue = ycrcb.T
    return (red >= _CR_RANGE[0]) & (red <= _CR_RANGE[1]) & (blue >= _CB_RANGE[0]) & (blue <= _CB_RANGE[1])


class SkinModel:
    """Learns from some of the first frames that it is shown."""

    def __init__(self) -> None:
        self._colours = _ycrcb(bin_centres().astype(np.uint8))
        self._table = _in_range(self._colours)
        self._faces: list[Array] = []
        self._rests: list[Array] = []
        self._frames = 0
        self._random = np.random.default_rng(0)

    def find(self, pixels: Array, silhouette: Array) -> Array:
        """[row, column] bool."""
        if self._frames % _LEARN_EVERY == 0 and len(self._faces) < _MOST_LESSONS:
            self._learn(pixels, silhouette)
        self._frames += 1
        skin = (self._table[colour_bins(pixels)] & silhouette).view(np.uint8)
        return cv2.medianBlur(skin, 3) > 0

    def _learn(self, pixels: Array, silhouette: Array) -> None:
        core = cv2.erode(silhouette.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        if not core.any():
            return
        rows, colours = np.nonzero(core)[0], _ycrcb(pixels[core])
        down = (rows - rows.min()) / max(np.ptp(rows), 1)
        face = colours[(down > _FACE_ROWS[0]) & (down < _FACE_ROWS[1]) & _in_range(colours)]
        rest = colours[((down > _TRUNK_ROWS[0]) & (down < _TRUNK_ROWS[1])) | ~_in_range(colours)]
        if min(len(face), len(rest)) < _MIN_PIXELS:
            return
        self._faces.append(self._random.choice(face, _PIXELS_EACH))
        self._rests.append(self._random.choice(rest, _PIXELS_EACH))
        candidates = np.flatnonzero(_in_range(self._colours))
        skin, other = (
            logsumexp(self._fit(np.concatenate(lessons), classes).log_joint(self._colours[candidates]), axis=1)
            for lessons, classes in ((self._faces, 2), (self._rests, 5))
        )
        self._table[candidates] = skin + _SKIN_ODDS > other

    def _fit(self, colours: Array, classes: int) -> Mixture:
        start = first_guess(colours, colours, classes, None, self._random)[0]
        return next(islice(em(colours, start, None, _BLUR), 5, None))[0]
