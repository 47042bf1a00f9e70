"""A statistical model of the empty scene: a Gaussian for each pixel, and the shadows that may fall on it."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.media.picture import Picture

_CHUNK_PIXELS = 1024  # Under a moving camera nearly all pixels are in question, and each has a matrix of distances.
_SAME_COLOUR = 22.0  # RGB distance within which two samples of a pixel show the same thing
_MIN_NOISE = 3.0
_JITTER_PX = 0.35  # Edges seem to move by this much, from resampling and compression.
_DARKEST_SHADOW, _SHADOW_TINT = 0.3, 0.025
_FLOOR_ROWS, _SHADOW_SHARES = (0.6, 0.75), (0.1, 0.6)  # Most shadows lie on the floor, in the lower part of a crop.


@dataclass(frozen=True)
class Background:
    layers: Picture  # float32: mean red, green and blue, and how far the mean can be trusted (0 to 1)
    occluders: Picture | None = None  # float32: 1 where the scene stands before the person

    @classmethod
    def from_picture(cls, empty: Picture, size: tuple[int, int], shown_size: tuple[int, int]) -> "Background":
        mean = empty.whole(size).astype(np.float32)
        return cls(Picture.covering(np.dstack([mean, np.ones_like(mean[..., 0])]), shown_size))

    @classmethod
    def from_video(cls, posed: Picture, person: Array, others: Iterable[Picture]) -> "Background":
        """The scene in a video, given the chance [row, column] that the person covers each pixel of one frame.

        A median keeps a person who lingers. But beside the person the posed frame is itself the scene,
        and under them the scene is the commonest colour that differs from the posed frame.
        """
        size = person.shape[1], person.shape[0]
        first = posed.whole(size).astype(np.float32)
        stack = np.array([picture.whole(size) for picture in others], np.uint8).reshape(-1, *first.shape)
        if not len(stack):
            return cls(Picture.covering(np.dstack([first, 0 * person]).astype(np.float32), posed.size))
        alike = np.array([_distance(frame, first) < _SAME_COLOUR for frame in stack])
        mean = sum((frame * same[..., None] for frame, same in zip(stack, alike, strict=True)), first)
        mean /= 1 + alike.sum(0, dtype=np.float32)[..., None]
        share = alike.mean(0) * (1 - person)

        uncertain = share < 0.4
        colours, differs = stack[:, uncertain], ~alike[:, uncertain]
        chunks = (slice(start, start + _CHUNK_PIXELS) for start in range(0, colours.shape[1] + 1, _CHUNK_PIXELS))
        support = np.hstack([_support(colours[:, chunk], differs[:, chunk]) for chunk in chunks])
        commonest = np.take_along_axis(colours, support.argmax(0)[None, :, None], 0)[0]
        replaced = support.max(0) > 3 * share[uncertain]
        mean[uncertain] = np.where(replaced[:, None], commonest, mean[uncertain])
        share[uncertain] = np.where(replaced, support.max(0), share[uncertain])
        # Where the person never leaves, the differing colours are their own, and none of them lasts.
        trust = np.clip((share - 0.12) / 0.15, 0, 1)
        return cls(Picture.covering(np.dstack([mean, trust]).astype(np.float32), posed.size))

    def density(self, pixels: Array, shown_from_crop: Array) -> tuple[Array, Array]:
        """For each pixel of a crop: its density in RGB if it shows the scene, and the trust in that figure."""
        layers = self.layers.crop(shown_from_crop, pixels.shape[1::-1])
        mean, trust = np.ascontiguousarray(layers[..., :3]), layers[..., 3]
        seen, sure = pixels.astype(np.float32), trust[::4, ::4] > 0.5
        if not sure.any():
            return trust, np.zeros_like(trust)
        # Most of a crop is scene, so medians give the drift in exposure and the noise.
        mean *= np.median((seen[::4, ::4][sure] + 8) / (mean[::4, ::4][sure] + 8), axis=0)
        difference = seen - mean
        noise = max(_MIN_NOISE, 2 * float(np.median(np.abs(difference[::4, ::4][sure]))))
        gradients = [cv2.Sobel(mean, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]
        variance = noise**2 + _JITTER_PX**2 * (_dot(gradients[0], gradients[0]) + _dot(gradients[1], gradients[1]))
        scale = 2 * np.float32(np.pi) * variance
        lit = np.exp(-np.minimum(_dot(difference, difference) / (2 * variance), 40)) / (scale * np.sqrt(scale))

        power = _dot(mean, mean) + 1
        dimming = _dot(seen, mean) / power
        off_hue = _dot(seen, seen) - dimming**2 * power
        variance += _SHADOW_TINT**2 * power
        volume = 2 * np.float32(np.pi) * variance * (1 - _DARKEST_SHADOW) * np.sqrt(power + 400)
        shaded = np.exp(-np.clip(off_hue / (2 * variance), 0, 40)) / volume
        shaded *= (dimming > _DARKEST_SHADOW) & (dimming < 1)
        shaded *= 2 * (dimming - _DARKEST_SHADOW) / (1 - _DARKEST_SHADOW)  # Faint ones are commoner.
        # A camera that has moved leaves nothing in its place.
        steady = np.clip(2 - noise / 12, 0, 1)
        share = np.interp(np.linspace(0, 1, len(pixels)), _FLOOR_ROWS, _SHADOW_SHARES).astype(np.float32)[:, None]
        return (1 - share) * lit + share * shaded, trust * np.float32(steady)


def _dot(a: Array, b: Array) -> Array:
    return (a * b) @ np.ones(3, np.float32)


def _support(colours: Array, counted: Array) -> Array:
    """[frame, pixel]: for each `counted` colour [frame, pixel, 3], the share of frames with a counted one near it."""
    own = colours.swapaxes(0, 1).astype(np.float32)
    squares, ones = (own * own).sum(-1, keepdims=True), np.ones_like(own[..., :1])
    squared_distances = np.dstack([own, squares, ones]) @ np.dstack([-2 * own, ones, squares]).mT.copy()
    close = (squared_distances < (_SAME_COLOUR / 2) ** 2) & counted.T[:, None]
    return counted * np.einsum("pij->ip", close.view(np.uint8)) / np.float32(len(colours))


def _distance(a: Array, b: Array) -> Array:
    return np.sqrt(_dot(a - b, a - b))
